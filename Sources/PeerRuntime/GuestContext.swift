import Basics
import CMedia

/// A `GMainContext` that a media loop runs as its guest.
///
/// GLib walks every source of a context on each wake-up. With a context for each ICE agent, the cost of a packet does
/// not grow with the number of connections.
package final class GuestContext: LoopWatcher {
  package let context: OpaquePointer
  /// Runs after the context's sources have, outside any of their callbacks.
  package var afterDispatch: (() -> Void)?

  /// A socket of the context's whose input goes to `onBypass`, without waking GLib.
  package var bypassed: Int32?
  package var onBypass: (() -> Void)?

  private let loop: MediaLoop
  private var timer: LoopTimer?
  private var polled: [GPollFD] = []
  private var watched: [GPollFD] = []
  private var wakeUpDescriptor: Int32 = -1
  private var priority: gint = 0
  private var due = (glib: false, bypass: false)
  private var skipsBypass = false
  private var sourcesChanged = true

  package init(on loop: MediaLoop) {
    self.loop = loop
    context = g_main_context_new_with_flags(G_MAIN_CONTEXT_FLAGS_OWNERLESS_POLLING)
    g_main_context_acquire(context)
    timer = LoopTimer(on: loop) { [unowned self] in runSources() }
    arm()
    wakeUpDescriptor = polled.first?.fd ?? -1
  }

  deinit { assert(timer == nil, "A guest context was not closed") }

  /// For GLib calls that look for the thread's default context.
  package func whileDefault(_ body: () -> Void) {
    g_main_context_push_thread_default(context)
    body()
    g_main_context_pop_thread_default(context)
  }

  /// Never call this from one of the context's own callbacks.
  package func close() {
    guard let timer = timer.take() else { return }
    timer.cancel()
    afterDispatch = nil
    onBypass = nil
    for entry in watched { loop.unwatch(entry.fd, for: self) }
    g_main_context_release(context)
    g_main_context_unref(context)
  }

  /// Leaves what is waiting on the bypassed socket to GLib.
  package func skipBypassOnce() { skipsBypass = true }

  func record(_ event: ShimReadiness) -> Bool {
    let isFirst = !due.glib && !due.bypass
    if event.descriptor == bypassed {
      due.bypass = event.events == EPOLLIN.rawValue && !skipsBypass
      skipsBypass = false
      if due.bypass { return isFirst }
    }
    if event.descriptor == wakeUpDescriptor { sourcesChanged = true }
    for index in polled.indices where polled[index].fd == event.descriptor {
      polled[index].revents = gushort(truncatingIfNeeded: event.events)  // epoll and poll use the same bits.
    }
    due.glib = true
    return isFirst
  }

  func dispatch() {
    let (glib, bypass) = due
    due = (false, false)
    if glib { runSources() }
    if bypass { onBypass?() }
  }

  private func runSources() {
    guard timer != nil else { return }
    if g_main_context_check(context, priority, &polled, gint(polled.count)) != 0 {
      whileDefault { g_main_context_dispatch(context) }
    }
    arm()
    afterDispatch?()
  }

  private func arm() {
    g_main_context_prepare(context, &priority)
    var timeout: gint = -1
    while true {
      let count = Int(g_main_context_query(context, priority, &timeout, &polled, gint(polled.count)))
      if count <= polled.count {
        polled.removeLast(polled.count - count)
        break
      }
      polled = [GPollFD](repeating: GPollFD(), count: count)
    }
    timer?.set(to: timeout < 0 ? nil : .now + .milliseconds(timeout))

    // A socket can be closed and its number reused between two polls. GLib signals its wake-up descriptor whenever a
    // source comes or goes, so that is when every watch is renewed.
    guard sourcesChanged || !polled.elementsEqual(watched, by: { $0.fd == $1.fd && $0.events == $1.events }) else {
      return
    }
    for old in watched where !polled.contains(where: { $0.fd == old.fd }) { loop.unwatch(old.fd, for: self) }
    for entry in polled { loop.watch(entry.fd, events: UInt32(entry.events), for: self) }
    watched = polled
    sourcesChanged = false
  }
}
