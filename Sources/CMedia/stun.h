// libnice's STUN library, and what it takes to speak STUN on the sockets of an ICE agent.
#pragma once

#include "datagrams.h"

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

// The length of a message's USERNAME, or 0 if it is malformed or has none.
static inline long shim_stun_find_username(const uint8_t *bytes, long count, long *offset) {
  if (stun_message_validate_buffer_length(bytes, count, true) != count) return 0;
  StunMessage message = {.buffer = (uint8_t *)bytes, .buffer_len = count};
  uint16_t length = 0;
  const uint8_t *name = stun_message_find(&message, STUN_ATTRIBUTE_USERNAME, &length);
  if (name) *offset = name - bytes;
  return name ? length : 0;
}

static inline bool shim_stun_give_password(StunAgent *agent, StunMessage *message, uint8_t *username, uint16_t count,
                                           uint8_t **password, size_t *length, void *text) {
  *password = text;
  *length = strlen(text);
  return true;
}

typedef struct {
  long length;
  bool is_success, is_nomination;
} ShimSTUNAnswer;

// Answers a connectivity check as the controlled side. Against the lowest tie-breaker, a client takes the other role.
static inline ShimSTUNAnswer shim_stun_answer(const uint8_t *bytes, long count, const char *password,
                                              const ShimTuple *tuple, uint8_t *response, long capacity) {
  StunAgent agent;
  StunMessage request, reply;
  stun_agent_init(&agent, STUN_ALL_KNOWN_ATTRIBUTES, STUN_COMPATIBILITY_RFC5389,
                  STUN_AGENT_USAGE_SHORT_TERM_CREDENTIALS | STUN_AGENT_USAGE_USE_FINGERPRINT);
  if (stun_agent_validate(&agent, &request, bytes, count, shim_stun_give_password, (void *)password) !=
      STUN_VALIDATION_SUCCESS) {
    return (ShimSTUNAnswer){};
  }
  struct sockaddr_storage source = {};
  ShimAddress remote = shim_remote_of(tuple, true);
  memcpy(&source, &remote, sizeof remote);
  size_t length = capacity;
  bool is_controlling = false;
  stun_usage_ice_conncheck_create_reply(&agent, &request, &reply, response, &length, &source, sizeof source,
                                        &is_controlling, 0, STUN_USAGE_ICE_COMPATIBILITY_RFC5245);
  return (ShimSTUNAnswer){length, length > 0 && stun_message_get_class(&reply) == STUN_RESPONSE,
                          stun_usage_ice_conncheck_use_candidate(&request)};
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
