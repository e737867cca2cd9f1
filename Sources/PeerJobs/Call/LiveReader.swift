import Basics
import Synchronization

/// What a call brings, for one reader. A reader that is slow misses the oldest, and holds up nobody.
///
/// It ends when the call does, with the call's error if there is one. Cancelling its task ends it too. Let it go
/// to stop the work behind it.
public final class LiveReader<Element: Sendable>: AsyncSequence, Sendable {
  /// Reads one item after another.
  public struct AsyncIterator: AsyncIteratorProtocol {
    fileprivate let reader: LiveReader

    /// Waits for the next item. Nil at the end.
    public mutating func next() async throws -> Element? {
      let queue = reader.queue
      while true {
        if let next = queue.take() { return try next.get() }
        await withTaskCancellationHandler(
          operation: { await withCheckedContinuation { waiter in queue.whenReady { waiter.resume() } } },
          onCancel: queue.close)
      }
    }
  }

  package let queue: LiveQueue<Element>
  private let stop: @Sendable () -> Void

  init(of queue: LiveQueue<Element>, stop: @escaping @Sendable () -> Void) {
    self.queue = queue
    self.stop = stop
  }

  deinit { stop() }

  /// How many elements were dropped before the one that was read last.
  public var missed: Int { queue.missed }

  /// Starts reading.
  public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(reader: self) }
}

/// The elements that wait for a `LiveReader`.
package final class LiveQueue<Element: Sendable>: Sendable {
  private struct State {
    var waiting = Queue<(element: Element, bytes: Int, since: Instant)>()
    var bytes = 0
    var dropped = 0
    var missed = 0
    var ending: Result<Void, any Error>?
    var waiters: [@Sendable () -> Void] = []
  }

  private static var maxBytes: Int { 32 << 20 }

  private let maxWait: Duration
  private let state = Mutex(State())

  /// An element is dropped once it is `maxWait` older than the newest.
  init(maxWait: Duration) { self.maxWait = maxWait }

  var missed: Int { state.withLock { $0.missed } }

  func add(_ element: Element, bytes: Int, at now: Instant = .now) {
    change { state in
      guard state.ending == nil else { return }
      while let oldest = state.waiting.first, now - oldest.since > maxWait || state.bytes + bytes > Self.maxBytes {
        _ = state.waiting.popFirst()
        state.bytes -= oldest.bytes
        state.dropped += 1
      }
      state.waiting.append((element, bytes, now))
      state.bytes += bytes
    }
  }

  /// What waits can still be taken.
  func end(_ ending: Result<Void, any Error>) { change { $0.ending = $0.ending ?? ending } }

  @Sendable package func close() {
    change { state in
      state.waiting.removeAll()
      state.ending = .success(())
    }
  }

  /// Nil if it has to be waited for. Nil inside is the end.
  package func take() -> Result<Element?, any Error>? {
    state.withLock { state in
      guard let next = state.waiting.popFirst() else { return state.ending?.map { nil } }
      state.bytes -= next.bytes
      state.missed = state.dropped
      return .success(next.element)
    }
  }

  /// Once, as soon as `take` has something.
  package func whenReady(call waiter: @escaping @Sendable () -> Void) { change { $0.waiters.append(waiter) } }

  private func change(_ body: (inout State) -> Void) {
    let waiters = state.withLock { state -> [@Sendable () -> Void] in
      body(&state)
      guard !state.waiting.isEmpty || state.ending != nil else { return [] }
      defer { state.waiters = [] }
      return state.waiters
    }
    for waiter in waiters { waiter() }
  }
}
