import Basics

/// Maps the far end's NTP time onto the local clock. A connection's tracks share one, which keeps them aligned.
struct SenderTimeline {
  private var offset: Duration?
  /// Whether the reports on any track have been borne out.
  var isConfirmed = false
  /// See `ArrivalClock`.
  var soundLead = Duration.zero

  mutating func localTime(ofNTP time: UInt64, receivedAt now: Instant) -> Instant {
    let stated = NTPClock.span(ofNTP: time)
    let sample = (now - .zero) - stated
    var followed = sample
    // Drift is followed in steps too small to hear. A large difference means that the sender's clock was set.
    if let offset, (sample - offset).magnitude < .seconds(3) {
      followed = offset + ((sample - offset) / 16).clamped(to: .milliseconds(-2) ... .microseconds(500))
    }
    offset = followed
    return .zero + stated + followed
  }
}

/// Gives one track's RTP timestamps their capture times: by sender reports while those are credible, else by arrival.
///
/// Kurento's reports state an RTP time that is hours off, or that runs at twice the packets' rate. So a report is
/// believed only if it agrees with when the packets arrive. One that claims a long way must also continue the last.
struct RemoteClock {
  private typealias Packet = (timestamp: UInt32, arrival: Instant)

  /// A packet that is this much early, or this much later than the one before, shows a break in the timestamps.
  private static let maxJump = Duration.milliseconds(700)
  /// A clock by which media is older than this has fallen behind.
  private static let maxAge = Duration.seconds(15)
  private static let maxBacklogAge = Duration.seconds(600)
  /// The longest way from capture to arrival that a report may claim.
  private static let maxReportedDelay = Duration.milliseconds(1500)
  /// The longest that it may claim before a second one bears it out.
  private static let maxUnconfirmedDelay = Duration.milliseconds(200)
  /// Two honest reports differ by no more than this, and a hundredth of the time between them.
  private static let maxReportJitter = Duration.milliseconds(30)
  /// Reports that are closer together say nothing about the rate.
  private static let minReportSpacing = Duration.milliseconds(200)
  /// Nor do those with less media between them. While a track pauses, Kurento's run at the right rate.
  private static let minMediaBetweenReports = Duration.milliseconds(100)

  /// That of the connection's sound, if this track is video.
  var soundLead: Duration?

  private let rate: Int
  private let isTrusted: Bool
  private var byArrival: ArrivalClock?
  private var byReport: ClockReference?
  private(set) var isConfirmed = false
  private var lastReport: ClockReference?
  private var lastPacket: Packet?
  /// Of the last packet before `lastReport`, or else of the first one.
  private var timestampAtLastReport: UInt32?
  /// The latest timestamp so far, and the clock that it was given.
  private var latest: (timestamp: UInt32, clock: ClockReference)?

  /// With `isTrusted` the far end is peerd. Its reports need no second one, and may say that the first packets are old.
  init(rate: Int, isTrusted: Bool) {
    self.rate = rate
    self.isTrusted = isTrusted
  }

  /// How far ahead it is, while it goes by arrival.
  var lead: Duration { byReport == nil ? byArrival?.lead ?? .zero : .zero }

  /// Browsers report on sound only every 5 s. So with `isVouchedFor` by another track, the first needs no second.
  mutating func senderReported(timestamp: UInt32, at time: Instant, isVouchedFor: Bool) {
    if let lastReport, (time - lastReport.time).magnitude < Self.minReportSpacing { return }
    let report = ClockReference(timestamp: timestamp, time: time, rate: rate)
    defer {
      lastReport = report
      timestampAtLastReport = lastPacket?.timestamp
    }
    guard let lastPacket, let current = byReport ?? byArrival?.reference else {
      byReport = report  // The first packet will test it.
      return
    }
    let delay = lastPacket.arrival - report.time(of: lastPacket.timestamp)
    let currentDelay = lastPacket.arrival - current.time(of: lastPacket.timestamp)
    // A sender that stutters states a new relation in each report, which brings the clock nearer to the arrivals.
    let isNear = delay <= max(Self.maxUnconfirmedDelay, currentDelay)
    let isPlausible = delay >= .zero - Self.maxJump && delay <= Self.maxReportedDelay
    if isPlausible, isTrusted || continuesLastReport(report) {
      byReport = report
      isConfirmed = true
    } else if isPlausible, isNear || (isVouchedFor && lastReport == nil) {
      byReport = report
    } else if !isConfirmed && !isTrusted {
      byReport = nil
    }
  }

  mutating func packetArrived(timestamp: UInt32, at now: Instant) -> ClockReference {
    let packet = (timestamp: timestamp, arrival: now)
    var arrivals = byArrival ?? ArrivalClock(timestamp: timestamp, at: now, rate: rate)
    if !fits(packet, arrivals.reference, maxAge: Self.maxAge) {
      arrivals = ArrivalClock(timestamp: timestamp, at: now, rate: rate)
    }
    arrivals.packetArrived(timestamp: timestamp, at: now, soundLead: soundLead)
    byArrival = arrivals

    if let report = byReport {
      let maxAge = isTrusted ? Self.maxBacklogAge : lastPacket == nil ? Self.maxJump : Self.maxAge
      if !fits(packet, report, maxAge: maxAge) {
        byReport = nil
      } else if now - report.time > .seconds(3600) {  // Stay well inside half the timestamp's range.
        byReport = ClockReference(timestamp: timestamp, time: report.time(of: timestamp), rate: rate)
      }
    }
    lastPacket = packet
    timestampAtLastReport = timestampAtLastReport ?? timestamp
    return keepingOrder(byReport ?? arrivals.reference, for: timestamp)
  }

  private func continuesLastReport(_ report: ClockReference) -> Bool {
    guard let lastReport, let lastPacket, let timestampAtLastReport else { return false }
    let mediaBetween = report.time(of: lastPacket.timestamp) - report.time(of: timestampAtLastReport)
    guard mediaBetween >= Self.minMediaBetweenReports else { return false }
    let disagreement = (lastReport.time(of: report.timestamp) - report.time).magnitude
    return disagreement <= Self.maxReportJitter + (report.time - lastReport.time) / 100
  }

  /// B-frames follow a picture that is shown after them. They take its clock, so that a step cannot reorder them.
  private mutating func keepingOrder(_ clock: ClockReference, for timestamp: UInt32) -> ClockReference {
    if let latest, Int32(truncatingIfNeeded: timestamp &- latest.timestamp) < 0,
      latest.clock.time(of: latest.timestamp) - latest.clock.time(of: timestamp) <= Self.maxJump
    {
      return latest.clock
    }
    latest = (timestamp, clock)
    return clock
  }

  /// A sender that stalls may carry on as if no time had passed, and one that restarts may jump ahead.
  private func fits(_ packet: Packet, _ clock: ClockReference, maxAge: Duration) -> Bool {
    let age = packet.arrival - clock.time(of: packet.timestamp)
    guard age >= .zero - Self.maxJump, age <= maxAge else { return false }
    guard age > Self.maxJump, let lastPacket else { return true }
    return age - (lastPacket.arrival - clock.time(of: lastPacket.timestamp)) <= Self.maxJump
  }
}
