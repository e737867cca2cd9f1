import Basics

/// The packets that transport-cc has yet to report on, and the congestion window that they fill.
struct SentPackets {
  struct Packet {
    let time: Instant
    let bits: Int32
    let video: (ssrc: UInt32, sequence: UInt16)?
  }

  private static let capacity = 8192
  /// What may be in flight beyond a round trip. It is the queue that libwebrtc's congestion window accepts.
  private static let acceptedQueue = Duration.milliseconds(350)
  /// How much of each shorter wait for feedback goes into the usual one.
  private static let fading = 1.0 / 16
  /// The far end's clock may step back by 10 s, or on by 100 s, between two packets.
  private static let arrivalSteps: ClosedRange<Int64> = -40_000...400_000

  private(set) var nextSequence: UInt16 = 1
  private var unreported = Queue<Packet>()
  private var bitsInFlight = 0
  private var lastArrival: (ticks: Int64, time: Instant)?
  /// The longest that a packet has lately waited for its report.
  private var feedbackDelay = Duration.zero
  /// Nil for a far end that sends none.
  private(set) var lastFeedback: Instant?

  mutating func add(_ packet: Packet) {
    if unreported.count == Self.capacity { removeOldest() }
    unreported.append(packet)
    bitsInFlight += Int(packet.bits)
    nextSequence &+= 1
  }

  /// Whether feedback is overdue for more than `rate` would have in flight.
  func isWindowFull(rate: Int, at now: Instant) -> Bool {
    let window = feedbackDelay + Self.acceptedQueue
    guard lastFeedback != nil, let oldest = unreported.first, now - oldest.time > window else { return false }
    return Double(bitsInFlight) > Double(rate) * window.inSeconds
  }

  /// For a new path, or a far end that has stopped its feedback. The numbers run on.
  mutating func forget() {
    let sequence = nextSequence
    self = SentPackets()
    nextSequence = sequence
  }

  /// Each packet that is reported on, with its arrival on the far end's clock, or nil if it was lost.
  mutating func match(_ feedback: TransportFeedback, at now: Instant) -> [(packet: Packet, arrival: Instant?)] {
    lastFeedback = now
    var results: [(packet: Packet, arrival: Instant?)] = []
    results.reserveCapacity(feedback.arrivals.count)
    for (offset, ticks) in feedback.arrivals.enumerated() {
      let sequence = feedback.firstSequence &+ UInt16(offset)
      let index = Int(Int16(truncatingIfNeeded: sequence &- nextSequence)) + unreported.count
      guard (0..<unreported.count).contains(index) else { continue }
      for _ in 0..<index { removeOldest() }  // Their report was lost, which says nothing about them.
      guard let packet = removeOldest() else { break }
      results.append((packet, ticks.map { arrivalTime(of: $0, at: now) }))
    }
    if let oldest = results.first(where: { $0.arrival != nil }) {
      let wait = now - oldest.packet.time
      feedbackDelay = max(wait, feedbackDelay + (wait - feedbackDelay) * Self.fading)
    }
    return results
  }

  @discardableResult
  private mutating func removeOldest() -> Packet? {
    let packet = unreported.popFirst()
    bitsInFlight -= Int(packet?.bits ?? 0)
    return packet
  }

  private mutating func arrivalTime(of ticks: Int64, at now: Instant) -> Instant {
    let step = lastArrival.map { Int64(Int32(truncatingIfNeeded: ticks &- $0.ticks)).clamped(to: Self.arrivalSteps) }
    let time = (lastArrival?.time ?? now) + .ticks(step ?? 0, rate: TransportFeedback.ticksPerSecond)
    lastArrival = (ticks, time)
    return time
  }
}
