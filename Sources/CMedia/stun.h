// libnice's STUN library, and what it takes to speak STUN on the sockets of an ICE agent.
#pragma once

#include <glib.h>
#include <stun/usages/bind.h>
#include <stun/usages/ice.h>

// The agent keeps a pointer to the list of attributes, which Swift would import as a copy.

static inline StunAgent *shim_stun_agent_new(bool has_credentials) {
  StunAgent *agent = g_new0(StunAgent, 1);
  stun_agent_init(agent, STUN_ALL_KNOWN_ATTRIBUTES, STUN_COMPATIBILITY_RFC5389,
                  has_credentials ? STUN_AGENT_USAGE_SHORT_TERM_CREDENTIALS | STUN_AGENT_USAGE_USE_FINGERPRINT : 0);
  return agent;
}

// A source that is never ready. GLib checks every source before it dispatches any, so the hook runs ahead of them all.

typedef struct {
  GSource source;
  void (*hook)(gpointer);
  gpointer data;
} ShimHookSource;

static inline gboolean shim_hook_source_check(GSource *source) {
  ShimHookSource *self = (ShimHookSource *)source;
  self->hook(self->data);
  return FALSE;
}

static inline GSource *shim_hook_source_new(void (*hook)(gpointer), gpointer data) {
  static GSourceFuncs functions = {.check = shim_hook_source_check};
  ShimHookSource *self = (ShimHookSource *)g_source_new(&functions, sizeof *self);
  self->hook = hook;
  self->data = data;
  g_source_set_priority(&self->source, G_PRIORITY_HIGH);
  return &self->source;
}
