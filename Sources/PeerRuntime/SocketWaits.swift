import Basics
import CMedia
import Glibc

/// Lets the control thread wait for input on many sockets through one epoll descriptor.
///
/// GLib would poll each of them on every wake-up, so a thousand idle clients would slow every request.
@ControlActor
package final class SocketWaits {
  package static let shared = SocketWaits()

  private let epoll = epoll_create1(Int32(EPOLL_CLOEXEC))
  private var waiting: [Int32: Promise<Void>] = [:]
  private var ready = [ShimReadiness](repeating: ShimReadiness(), count: Int(SHIM_EPOLL_BATCH))

  private init() {
    precondition(epoll >= 0, "No event loop could be made. Raise the limit on open files.")
    let source = g_unix_fd_source_new(epoll, G_IO_IN)
    let onReady: GUnixFDSourceFunc = { _, _, _ in
      ControlActor.assumeIsolated { SocketWaits.shared.wake() }
      return 1
    }
    g_source_set_callback(source, unsafeBitCast(onReady, to: GSourceFunc.self), nil, nil)
    g_source_attach(source, g_main_context_get_thread_default())
  }

  /// Returns when the socket has input or has ended. It takes one task for each socket, which must stay open meanwhile.
  package func untilReadable(_ descriptor: Int32) async throws {
    let events = EPOLLIN.rawValue | EPOLLONESHOT.rawValue
    guard
      shim_epoll_watch(epoll, EPOLL_CTL_MOD, descriptor, events) == 0
        || shim_epoll_watch(epoll, EPOLL_CTL_ADD, descriptor, events) == 0
    else { throw CannotWait(code: errno) }
    let readable = Promise<Void>()
    waiting[descriptor] = readable
    defer { waiting[descriptor] = nil }
    try await readable.value
  }

  private func wake() {
    let count = shim_epoll_wait(epoll, &ready, 0)
    for event in ready.prefix(max(0, Int(count))) { waiting[event.descriptor]?.succeed(()) }
  }
}

private struct CannotWait: DescribedError {
  let code: Int32

  var description: String { "its socket cannot be watched (\(String(cString: strerror(code))))" }
}
