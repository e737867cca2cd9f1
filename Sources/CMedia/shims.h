// The engine's C libraries, and wrappers for the macros and variadic functions that Swift cannot call.
#pragma once

#include <gio/gio.h>
#include <glib-unix.h>
#include <ifaddrs.h>
#include <libsoup/soup.h>
#include <libyuv/scale.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netinet/udp.h>
#include <nice/agent.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <opus/opus.h>
#include <srtp2/auth.h>
#include <srtp2/cipher.h>
#include <srtp2/srtp.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <stdbool.h>
#include <unistd.h>
#include <vpx/vp8cx.h>
#include <vpx/vp8dx.h>
#include <vpx/vpx_decoder.h>
#include <vpx/vpx_encoder.h>

// GLib and libsoup

static inline void shim_object_set_int(gpointer object, const char *name, int value) {
  g_object_set(object, name, value, NULL);
}

static inline void shim_object_set_string(gpointer object, const char *name, const char *value) {
  g_object_set(object, name, value, NULL);
}

static inline SoupServer *shim_soup_server_new(void) { return soup_server_new("server-header", "peerd", NULL); }

// The processors that this thread may run on, or 0 if the kernel does not say. glibc's wrapper needs _GNU_SOURCE.

static inline int shim_affinity_count(void) {
  unsigned long mask[128] = {0};
  long bytes = syscall(SYS_sched_getaffinity, 0, sizeof mask, mask);
  int count = 0;
  for (long word = 0; word < bytes / (long)sizeof *mask; word++) count += __builtin_popcountl(mask[word]);
  return count;
}

// epoll_event is a packed struct around a union on some architectures.

static inline int shim_epoll_watch(int epoll, int operation, int descriptor, uint32_t events) {
  struct epoll_event event = {.events = events, .data.fd = descriptor};
  return epoll_ctl(epoll, operation, descriptor, &event);
}

typedef struct {
  int descriptor;
  uint32_t events;
} ShimReadiness;

enum { SHIM_EPOLL_BATCH = 128 };

static inline int shim_epoll_wait(int epoll, ShimReadiness *ready, int timeout) {
  struct epoll_event events[SHIM_EPOLL_BATCH];
  int count = epoll_wait(epoll, events, SHIM_EPOLL_BATCH, timeout);
  for (int index = 0; index < count; index++) {
    ready[index] = (ShimReadiness){events[index].data.fd, events[index].events};
  }
  return count;
}

// Control messages are laid out by macros. A segment size of 0 sends one datagram.

static inline ssize_t shim_send_segments(int socket, struct sockaddr_storage *to, void *bytes, size_t count,
                                         uint16_t segment_size) {
  union {
    char bytes[CMSG_SPACE(sizeof segment_size)];
    struct cmsghdr header;
  } control = {.header = {.cmsg_len = CMSG_LEN(sizeof segment_size), .cmsg_level = SOL_UDP, .cmsg_type = UDP_SEGMENT}};
  memcpy(CMSG_DATA(&control.header), &segment_size, sizeof segment_size);
  struct iovec data = {bytes, count};
  struct msghdr message = {.msg_name = to, .msg_namelen = sizeof *to, .msg_iov = &data, .msg_iovlen = 1,
                           .msg_control = &control, .msg_controllen = segment_size ? sizeof control : 0};
  return sendmsg(socket, &message, MSG_DONTWAIT);
}

// The kinds of socket address overlay each other.

static inline ssize_t shim_peek(int socket, uint8_t *first_byte, struct sockaddr_storage *from) {
  socklen_t length = sizeof *from;
  return recvfrom(socket, first_byte, 1, MSG_PEEK | MSG_DONTWAIT, (struct sockaddr *)from, &length);
}

static inline bool shim_is_same_address(const struct sockaddr_storage *one, const struct sockaddr_storage *other) {
  const struct sockaddr_in *a = (const void *)one, *b = (const void *)other;
  const struct sockaddr_in6 *a6 = (const void *)one, *b6 = (const void *)other;
  if (one->ss_family != other->ss_family) return false;
  if (one->ss_family == AF_INET) return a->sin_port == b->sin_port && a->sin_addr.s_addr == b->sin_addr.s_addr;
  return a6->sin6_port == b6->sin6_port && IN6_ARE_ADDR_EQUAL(&a6->sin6_addr, &b6->sin6_addr);
}

static inline int shim_own_address(int socket, struct sockaddr_storage *address) {
  return getsockname(socket, (struct sockaddr *)address, &(socklen_t){sizeof *address});
}

static inline int shim_peer_address(int socket, struct sockaddr_storage *address) {
  return getpeername(socket, (struct sockaddr *)address, &(socklen_t){sizeof *address});
}

static inline int shim_bind(int socket, const struct sockaddr_storage *address) {
  return bind(socket, (const struct sockaddr *)address, sizeof *address);
}

static inline int shim_connect(int socket, const struct sockaddr_storage *address) {
  return connect(socket, (const struct sockaddr *)address, sizeof *address);
}

// The port is in the same place for IPv4 and IPv6.
static inline void shim_set_port(struct sockaddr_storage *address, uint16_t port) {
  ((struct sockaddr_in *)address)->sin_port = htons(port);
}

static inline int shim_open_route_announcements(void) {
  struct sockaddr_nl groups = {.nl_family = AF_NETLINK,
                               .nl_groups = RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR | RTMGRP_IPV4_ROUTE | RTMGRP_IPV6_ROUTE};
  int descriptor = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
  if (descriptor < 0 || bind(descriptor, (struct sockaddr *)&groups, sizeof groups) == 0) return descriptor;
  close(descriptor);
  return -1;
}

// On the calling thread's context, for good.
static inline void shim_watch_descriptor(int descriptor, GUnixFDSourceFunc on_readable) {
  GSource *source = g_unix_fd_source_new(descriptor, G_IO_IN);
  g_source_set_callback(source, G_SOURCE_FUNC(on_readable), NULL, NULL);
  g_source_attach(source, g_main_context_get_thread_default());
  g_source_unref(source);
}

// libsrtp exports these, and installs no header for them.

const srtp_cipher_type_t *srtp_crypto_kernel_get_cipher_type(srtp_cipher_type_id_t id);
const srtp_auth_type_t *srtp_crypto_kernel_get_auth_type(srtp_auth_type_id_t id);

// OpenSSL

static inline int shim_start_hmac_sha1(EVP_MAC_CTX *context, const uint8_t *key, size_t length) {
  OSSL_PARAM digest[] = {OSSL_PARAM_construct_utf8_string("digest", "SHA1", 0), OSSL_PARAM_construct_end()};
  return EVP_MAC_init(context, key, length, digest);
}

static inline EVP_PKEY *shim_generate_p256_key(void) { return EVP_EC_gen("P-256"); }

static inline void shim_configure_dtls(SSL_CTX *context) {
  SSL_CTX_set_min_proto_version(context, DTLS1_2_VERSION);
  SSL_CTX_set_options(context, SSL_OP_NO_QUERY_MTU | SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_read_ahead(context, 1);
}

// DTLS 1.0 signs with MD5 and SHA-1, which only the lowest security level allows.
static inline void shim_dtls_allow_version_1(SSL *ssl) {
  SSL_set_security_level(ssl, 0);
  SSL_set_min_proto_version(ssl, DTLS1_VERSION);
}

static inline void shim_dtls_set_mtu(SSL *ssl, long bytes) { SSL_set_mtu(ssl, bytes); }
static inline long shim_dtls_get_timeout(SSL *ssl, struct timeval *left) { return DTLSv1_get_timeout(ssl, left); }
static inline long shim_dtls_handle_timeout(SSL *ssl) { return DTLSv1_handle_timeout(ssl); }
static inline void shim_bio_retry_read(BIO *bio) { BIO_set_retry_read(bio); }
static inline void shim_bio_clear_retry(BIO *bio) { BIO_clear_retry_flags(bio); }
static inline int shim_bio_new_type(void) { return BIO_get_new_index() | BIO_TYPE_SOURCE_SINK; }

// Opus and libvpx

static inline int shim_opus_encoder_set(OpusEncoder *encoder, int request, opus_int32 value) {
  return opus_encoder_ctl(encoder, request, value);
}

static inline opus_int32 shim_opus_lookahead(OpusEncoder *encoder) {
  opus_int32 samples = 0;
  opus_encoder_ctl(encoder, OPUS_GET_LOOKAHEAD(&samples));
  return samples;
}

static inline vpx_codec_err_t shim_vpx_encoder_init(vpx_codec_ctx_t *codec, vpx_codec_iface_t *interface,
                                                    const vpx_codec_enc_cfg_t *settings) {
  return vpx_codec_enc_init(codec, interface, settings, 0);
}

static inline vpx_codec_err_t shim_vp8_decoder_init(vpx_codec_ctx_t *codec) {
  return vpx_codec_dec_init(codec, vpx_codec_vp8_dx(), NULL, 0);
}

static inline vpx_codec_err_t shim_vpx_set(vpx_codec_ctx_t *codec, enum vp8e_enc_control_id control, int value) {
  return vpx_codec_control_(codec, control, value);
}
