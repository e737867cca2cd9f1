import CMedia
import Glibc

/// What a media loop tells of a descriptor that is ready.
protocol LoopWatcher: AnyObject {
  /// Returns true for the first event since the last `dispatch`.
  func record(_ event: ShimReadiness) -> Bool
  func dispatch()
}

/// Calls a closure whenever a descriptor is ready. It is used only on its loop, and is cancelled before the descriptor
/// is closed.
package final class DescriptorWatch: LoopWatcher {
  private let descriptor: Int32
  private let loop: MediaLoop
  private var onReady: (() -> Void)?

  package init(_ descriptor: Int32, on loop: MediaLoop, onReady: @escaping () -> Void) {
    self.descriptor = descriptor
    self.loop = loop
    self.onReady = onReady
    loop.watch(descriptor, events: EPOLLIN.rawValue, for: self)
  }

  /// Whether room to write counts as ready too.
  package var awaitsRoom = false {
    didSet {
      guard awaitsRoom != oldValue, onReady != nil else { return }
      loop.watch(descriptor, events: EPOLLIN.rawValue | (awaitsRoom ? EPOLLOUT.rawValue : 0), for: self)
    }
  }

  package func cancel() {
    onReady = nil
    loop.unwatch(descriptor, for: self)
  }

  func record(_ event: ShimReadiness) -> Bool { true }
  func dispatch() { onReady?() }
}
