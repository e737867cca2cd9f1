import Basics

/// The receiving side of congestion control: transport-cc reports, and REMB for a sender that has nothing else.
struct ReceiveControl {
  /// What REMB says when nothing limits the sender.
  private static let unlimited = 100_000_000
  private static let interval = Duration.milliseconds(500)

  /// The most that whoever gets the video from here can take.
  var onwardLimit: Int?
  private var log = ArrivalLog()
  private var estimator = BandwidthEstimator()
  private var sendClock: (stamp: UInt32, seconds: Double)?
  private var nextEstimate: Instant?

  var deadline: Instant? { earliest(log.due, nextEstimate).map { $0 + RTPSession.reportLeeway } }

  mutating func arrived(_ stamp: HeaderExtensions.Stamp, from ssrc: UInt32, at now: Instant) {
    if let sequence = stamp.transportSequence { log.arrived(sequence, from: ssrc, at: now) }
  }

  /// `newlyLost` is negative when a packet that was missing has come after all.
  mutating func videoArrived(_ stamp: HeaderExtensions.Stamp, bytes: Int, newlyLost: Int, at now: Instant) {
    nextEstimate = nextEstimate ?? now + Self.interval
    guard stamp.transportSequence == nil else { return }
    let sent = stamp.sendTime.map { time in
      let step =
        sendClock.map { Double(Int32(truncatingIfNeeded: (time &- $0.stamp) << 8) >> 8) / Double(1 << 18) } ?? 0
      return (stamp: time, seconds: (sendClock?.seconds ?? 0) + step)
    }
    sendClock = sent ?? sendClock
    estimator.received(bytes: bytes, delay: sent.map { (now - .zero).inSeconds - $0.seconds }, arrival: now)
    estimator.lost(newlyLost)
    estimator.update(arrival: now, at: now)
  }

  mutating func takeTransportFeedback(at now: Instant) -> TransportFeedback? { log.takeFeedback(at: now) }

  mutating func takeEstimate(at now: Instant) -> Int? {
    guard let due = nextEstimate, now >= due else { return nil }
    nextEstimate = nil
    return min(estimator.estimate.map { Int($0) } ?? Self.unlimited, onwardLimit ?? Self.unlimited)
  }
}
