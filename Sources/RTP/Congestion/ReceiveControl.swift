import Basics

/// The receiving side of congestion control: transport-cc reports, and REMB for a sender that has nothing else.
struct ReceiveControl {
  /// What REMB says when nothing limits the sender.
  private static let unlimited = 100_000_000
  private static let interval = Duration.milliseconds(500)
  private static let updateInterval = Duration.milliseconds(100)

  /// The most that whoever gets the video from here can take.
  var onwardLimit: Int?
  private var log = ArrivalLog()
  private var estimator = BandwidthEstimator()
  private var sendClock: (stamp: UInt32, time: Instant)?
  private var nextUpdate = Instant.zero
  private var nextEstimate: Instant?

  /// REMB goes to a sender that this side knows nothing of. A queue that stays may be that sender's own.
  init() {
    estimator.reactionTime = Self.interval
    estimator.mayCompete = false
  }

  var deadline: Instant? { earliest(log.due, nextEstimate).map { $0 + RTPSession.reportLeeway } }

  mutating func arrived(_ stamp: HeaderExtensions.Stamp, from ssrc: UInt32, at now: Instant) {
    if let sequence = stamp.transportSequence { log.arrived(sequence, from: ssrc, at: now) }
  }

  /// `newlyLost` is negative when a packet that was missing has come after all.
  mutating func videoArrived(
    _ stamp: HeaderExtensions.Stamp, bytes: Int, newlyLost: Int, ntp: NTPClock, at now: Instant
  ) {
    nextEstimate = nextEstimate ?? now + Self.interval
    guard stamp.transportSequence == nil else { return }
    estimator.lost(newlyLost)
    // With no time of sending there is no queue to see, and only loss tells.
    estimator.received(
      bits: 8 * bytes, sent: stamp.sendTime.map { localTime(ofSending: $0, at: now) } ?? now, arrival: now)
    guard now >= nextUpdate else { return }
    nextUpdate = now + Self.updateInterval
    let limitBefore = estimator.limit
    estimator.update(wantedRate: nil, wallTime: ntp.wallTime(at: now), at: now)
    if estimator.limit ?? .infinity < limitBefore ?? .infinity { nextEstimate = now }
  }

  mutating func takeTransportFeedback(at now: Instant) -> TransportFeedback? { log.takeFeedback(at: now) }

  mutating func takeEstimate(at now: Instant) -> Int? {
    guard let due = nextEstimate, now >= due else { return nil }
    nextEstimate = nil
    return min(estimator.target.map { Int($0) } ?? Self.unlimited, onwardLimit ?? Self.unlimited)
  }

  /// The sender's 24-bit clock, set so that the first packet took no time.
  private mutating func localTime(ofSending stamp: UInt32, at now: Instant) -> Instant {
    let step = sendClock.map { Int64(Int32(truncatingIfNeeded: (stamp &- $0.stamp) << 8) >> 8) } ?? 0
    let time = (sendClock?.time ?? now) + .ticks(step, rate: HeaderExtensions.Stamp.sendTimeRate)
    sendClock = (stamp, time)
    return time
  }
}
