#include <malloc.h>
#include <systemd/sd-daemon.h>
#include <systemd/sd-journal.h>
#include <yaml.h>

// Variadic, so Swift cannot call it. Without a job, the list ends early.
static inline int shim_journal_send(int priority, const char *job, const char *message) {
  return (sd_journal_send)("MESSAGE=%s", message, "PRIORITY=%d", priority, job ? "PEERD_JOB=%s" : NULL, job, NULL);
}
