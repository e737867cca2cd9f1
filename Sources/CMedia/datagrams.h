// A UDP socket on every address, which says where each datagram arrived and answers from there.
//
// glibc declares recvmmsg, sendmmsg and in6_pktinfo only under _GNU_SOURCE, which a Swift module cannot set.
#pragma once

#include <errno.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

// Both ends of a path to a shared port. An IPv4 address is in its IPv6 form (RFC 4291 §2.5.5.2).
typedef struct {
  uint64_t remote_high, remote_low, local_high, local_low;
  uint32_t scope;
  uint16_t remote_port;
} ShimTuple;

// `segment_size` is 0, or the size of the datagrams that the kernel is to cut the bytes into.
typedef struct {
  ShimTuple tuple;
  uint32_t offset, count;
  uint16_t segment_size;
} ShimDatagram;

enum { SHIM_DATAGRAM_BATCH = 64 };

typedef struct {
  struct msghdr header;
  unsigned int count;
} ShimMessage;

typedef struct {
  struct in6_addr address;
  unsigned int interface;
} ShimPacketInfo6;

typedef union {
  struct sockaddr_in v4;
  struct sockaddr_in6 v6;
} ShimAddress;

typedef union {
  char bytes[CMSG_SPACE(sizeof(ShimPacketInfo6)) + CMSG_SPACE(sizeof(uint16_t))];
  struct cmsghdr alignment;
} ShimControl;

static inline struct in6_addr shim_mapped(struct in_addr address) {
  struct in6_addr mapped = {.s6_addr = {[10] = 0xFF, [11] = 0xFF}};
  memcpy(mapped.s6_addr + 12, &address, sizeof address);
  return mapped;
}

static inline struct in6_addr shim_host_of(const ShimAddress *address) {
  return address->v4.sin_family == AF_INET ? shim_mapped(address->v4.sin_addr) : address->v6.sin6_addr;
}

static inline ShimTuple shim_make_tuple(const ShimAddress *remote, struct in6_addr local) {
  ShimTuple tuple = {.remote_port = ntohs(remote->v4.sin_port)};
  struct in6_addr host = shim_host_of(remote);
  memcpy(&tuple.remote_high, &host, sizeof host);
  memcpy(&tuple.local_high, &local, sizeof local);
  if (remote->v4.sin_family == AF_INET6) tuple.scope = remote->v6.sin6_scope_id;
  return tuple;
}

static inline ShimTuple shim_tuple_of_connection(int socket) {
  ShimAddress local = {}, remote = {};
  getsockname(socket, (struct sockaddr *)&local, &(socklen_t){sizeof local});
  getpeername(socket, (struct sockaddr *)&remote, &(socklen_t){sizeof remote});
  return shim_make_tuple(&remote, shim_host_of(&local));
}

// In IPv4's own form, if `as_ipv4` and it is one.
static inline ShimAddress shim_remote_of(const ShimTuple *tuple, bool as_ipv4) {
  ShimAddress address = {.v6 = {AF_INET6, htons(tuple->remote_port), .sin6_scope_id = tuple->scope}};
  memcpy(&address.v6.sin6_addr, &tuple->remote_high, sizeof address.v6.sin6_addr);
  if (!as_ipv4 || !IN6_IS_ADDR_V4MAPPED(&address.v6.sin6_addr)) return address;
  ShimAddress plain = {.v4 = {AF_INET, htons(tuple->remote_port)}};
  memcpy(&plain.v4.sin_addr, address.v6.sin6_addr.s6_addr + 12, sizeof plain.v4.sin_addr);
  return plain;
}

// For both families, or for IPv4 alone on a kernel without IPv6. Only root's buffers may exceed the system's limit.
static inline int shim_open_shared_udp(uint16_t port, bool reuses_port, int buffer_bytes, bool *is_ipv6) {
  int descriptor = socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), on = 1, off = 0;
  ShimAddress any = {.v6 = {AF_INET6, htons(port)}};
  if ((*is_ipv6 = descriptor >= 0)) {
    setsockopt(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
    setsockopt(descriptor, IPPROTO_IPV6, IPV6_RECVPKTINFO, &on, sizeof on);
  } else {
    descriptor = socket(any.v4.sin_family = AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (descriptor < 0) return -1;
    setsockopt(descriptor, IPPROTO_IP, IP_PKTINFO, &on, sizeof on);
  }
  setsockopt(descriptor, SOL_SOCKET, SO_REUSEPORT, reuses_port ? &on : &off, sizeof on);
  int options[][2] = {{SO_RCVBUFFORCE, SO_RCVBUF}, {SO_SNDBUFFORCE, SO_SNDBUF}};
  for (int index = 0; index < 2; index++) {
    if (setsockopt(descriptor, SOL_SOCKET, options[index][0], &buffer_bytes, sizeof buffer_bytes) == 0) continue;
    setsockopt(descriptor, SOL_SOCKET, options[index][1], &buffer_bytes, sizeof buffer_bytes);
  }
  if (bind(descriptor, (struct sockaddr *)&any, sizeof any) == 0) return descriptor;
  int cause = errno;
  close(descriptor);
  errno = cause;
  return -1;
}

// Reads up to `count` datagrams, each into its own slot of `buffer`. One that does not fit has the length 0.
static inline int shim_receive_datagrams(int socket, void *buffer, uint32_t slot_size, ShimDatagram *out, int count) {
  ShimMessage messages[SHIM_DATAGRAM_BATCH];
  ShimAddress addresses[SHIM_DATAGRAM_BATCH];
  ShimControl controls[SHIM_DATAGRAM_BATCH];
  struct iovec slots[SHIM_DATAGRAM_BATCH];
  for (int index = 0; index < count; index++) {
    slots[index] = (struct iovec){(char *)buffer + index * slot_size, slot_size};
    messages[index].header = (struct msghdr){.msg_name = &addresses[index], .msg_namelen = sizeof *addresses,
                                             .msg_iov = &slots[index], .msg_iovlen = 1,
                                             .msg_control = &controls[index], .msg_controllen = sizeof *controls};
  }
  int received = syscall(SYS_recvmmsg, socket, messages, count, MSG_DONTWAIT, NULL);
  for (int index = 0; index < received; index++) {
    struct msghdr *header = &messages[index].header;
    struct cmsghdr *info = CMSG_FIRSTHDR(header);
    struct in6_addr local = {};
    if (info && info->cmsg_level == IPPROTO_IPV6) local = ((ShimPacketInfo6 *)CMSG_DATA(info))->address;
    if (info && info->cmsg_level == IPPROTO_IP) local = shim_mapped(((struct in_pktinfo *)CMSG_DATA(info))->ipi_spec_dst);
    out[index] = (ShimDatagram){shim_make_tuple(&addresses[index], local), index * slot_size,
                                header->msg_flags & MSG_TRUNC ? 0 : messages[index].count};
  }
  return received;
}

static inline void shim_add_control(struct msghdr *header, int level, int type, const void *value, size_t size) {
  struct cmsghdr *control = (struct cmsghdr *)((char *)header->msg_control + header->msg_controllen);
  *control = (struct cmsghdr){.cmsg_len = CMSG_LEN(size), .cmsg_level = level, .cmsg_type = type};
  memcpy(CMSG_DATA(control), value, size);
  header->msg_controllen += CMSG_SPACE(size);
}

// Returns how many have left, or -1 if the first could not. `count` is at most SHIM_DATAGRAM_BATCH.
static inline int shim_send_datagrams(int socket, bool is_ipv6, const void *buffer, const ShimDatagram *all, int count) {
  ShimMessage messages[SHIM_DATAGRAM_BATCH];
  ShimAddress addresses[SHIM_DATAGRAM_BATCH];
  ShimControl controls[SHIM_DATAGRAM_BATCH];
  struct iovec parts[SHIM_DATAGRAM_BATCH];
  for (int index = 0; index < count; index++) {
    const ShimDatagram *datagram = &all[index];
    struct msghdr *header = &messages[index].header;
    addresses[index] = shim_remote_of(&datagram->tuple, !is_ipv6);
    parts[index] = (struct iovec){(char *)buffer + datagram->offset, datagram->count};
    controls[index] = (ShimControl){};
    *header = (struct msghdr){.msg_name = &addresses[index], .msg_namelen = sizeof *addresses,
                              .msg_iov = &parts[index], .msg_iovlen = 1, .msg_control = &controls[index]};
    ShimPacketInfo6 source = {};
    memcpy(&source.address, &datagram->tuple.local_high, sizeof source.address);
    if (is_ipv6) {
      shim_add_control(header, IPPROTO_IPV6, IPV6_PKTINFO, &source, sizeof source);
    } else {
      struct in_pktinfo plain = {};
      memcpy(&plain.ipi_spec_dst, source.address.s6_addr + 12, sizeof plain.ipi_spec_dst);
      shim_add_control(header, IPPROTO_IP, IP_PKTINFO, &plain, sizeof plain);
    }
    if (datagram->segment_size) shim_add_control(header, SOL_UDP, UDP_SEGMENT, &datagram->segment_size, sizeof(uint16_t));
  }
  return syscall(SYS_sendmmsg, socket, messages, count, MSG_DONTWAIT);
}
