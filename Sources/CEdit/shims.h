#include <histedit.h>
#include <locale.h>
#include <stdio.h>

// Swift cannot call variadic functions, and libedit is set up through them.

extern int wcwidth(wchar_t);

/// libedit takes its character set from the locale, and the console always speaks UTF-8.
static inline void edit_use_utf8(void) {
  if (!setlocale(LC_CTYPE, "C.UTF-8")) setlocale(LC_CTYPE, "");
}

static inline int edit_width(unsigned scalar) { return wcwidth((wchar_t)scalar); }

static inline EditLine *edit_open(void *owner, History *past, char *(*prompt)(EditLine *),
                                  int (*next_key)(EditLine *, wchar_t *),
                                  unsigned char (*complete)(EditLine *, int)) {
  EditLine *editor = el_init("peerd", stdin, stdout, stderr);
  if (!editor) return NULL;
  el_set(editor, EL_CLIENTDATA, owner);
  el_set(editor, EL_EDITOR, "emacs");
  el_set(editor, EL_PROMPT, prompt);
  el_set(editor, EL_HIST, history, past);
  el_set(editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
  el_set(editor, EL_BIND, "^W", "ed-delete-prev-word", NULL);
  el_set(editor, EL_BIND, "\\e[3~", "ed-delete-next-char", NULL);
  el_source(editor, NULL);
  el_set(editor, EL_ADDFN, "complete", "Complete the word", complete);
  el_set(editor, EL_BIND, "^I", "complete", NULL);
  el_wset(editor, EL_GETCFN, next_key);
  // Between lines too, keys come one at a time and unechoed, and Ctrl-C is one of them.
  el_set(editor, EL_SETTY, "-d", "-isig", NULL);
  el_set(editor, EL_SETTY, "-x", "-isig", "-icanon", "-echo", NULL);
  return editor;
}

static inline void *edit_owner(EditLine *editor) {
  void *owner = NULL;
  el_get(editor, EL_CLIENTDATA, &owner);
  return owner;
}

/// Draws the prompt and the line afresh, from where the cursor is.
static inline void edit_redraw(EditLine *editor) { el_set(editor, EL_REFRESH); }

static inline History *edit_open_history(int size) {
  HistEvent event;
  History *past = history_init();
  if (!past) return NULL;
  history(past, &event, H_SETSIZE, size);
  history(past, &event, H_SETUNIQUE, 1);
  return past;
}

static inline void edit_remember(History *past, const char *line) {
  HistEvent event;
  history(past, &event, H_ENTER, line);
}
