// usrsctp, and wrappers for what Swift cannot spell: a variadic callback and flexible arrays.
#pragma once

#include <stddef.h>
#include <usrsctp.h>

static inline void shim_sctp_start(int (*output)(void *, void *, size_t, uint8_t, uint8_t)) {
  usrsctp_init_nothreads(0, output, NULL);
}

static inline int shim_sctp_reset_stream(struct socket *socket, uint16_t stream) {
  union {
    struct sctp_reset_streams request;
    char room[sizeof(struct sctp_reset_streams) + sizeof(uint16_t)];
  } reset = {.room = {0}};
  reset.request.srs_flags = SCTP_STREAM_RESET_OUTGOING;
  reset.request.srs_number_streams = 1;
  reset.request.srs_stream_list[0] = stream;
  return usrsctp_setsockopt(socket, IPPROTO_SCTP, SCTP_RESET_STREAMS, &reset, sizeof reset.room);
}

enum { SHIM_SCTP_RESET_LIST_OFFSET = offsetof(struct sctp_stream_reset_event, strreset_stream_list) };
