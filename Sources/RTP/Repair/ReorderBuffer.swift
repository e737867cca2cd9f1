import Basics

/// Holds packets that came ahead of a gap, until the gap fills or is given up.
struct ReorderBuffer {
  struct Held {
    var header: RTPHeader
    var payload: [UInt8]
    var arrival: Instant
  }

  /// The most packets that wait. Beyond it the oldest gap is given up at once.
  static let capacity = 1024

  private var next: Int64?
  /// Sorted by sequence number.
  private var held: [(sequence: Int64, packet: Held)] = []
  private var oldestArrival: Instant?

  var isEmpty: Bool { held.isEmpty }

  func deadline(waiting maxWait: Duration) -> Instant? { oldestArrival.map { $0 + maxWait } }

  /// Whether the packet is the next in order, in which case the caller uses it in place.
  mutating func takeIfNext(_ sequence: Int64) -> Bool {
    guard next == nil || next == sequence else { return false }
    next = sequence + 1
    return true
  }

  /// Keeps a packet that is early. Late ones and repeats are dropped.
  mutating func hold(_ packet: @autoclosure () -> Held, sequence: Int64) {
    guard let next, sequence > next else { return }
    let index = held.lastIndex { $0.sequence <= sequence }
    guard index.map({ held[$0].sequence }) != sequence else { return }
    let packet = packet()
    held.insert((sequence, packet), at: index.map { $0 + 1 } ?? 0)
    oldestArrival = oldestArrival ?? packet.arrival
  }

  mutating func release(at now: Instant, waiting maxWait: Duration) -> (packet: Held, lostBefore: Int)? {
    guard let first = held.first, let next, let deadline = deadline(waiting: maxWait),
      first.sequence == next || now >= deadline || held.count > Self.capacity
    else { return nil }
    held.removeFirst()
    if first.packet.arrival == oldestArrival { oldestArrival = held.lazy.map(\.packet.arrival).min() }
    self.next = first.sequence + 1
    return (first.packet, Int(clamping: first.sequence - next))
  }
}
