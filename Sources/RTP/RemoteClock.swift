import Basics

/// Maps the far end's NTP time onto the local clock. A connection's tracks share one, which keeps them aligned.
struct SenderTimeline {
  private var offset: Duration?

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

/// Gives one track's RTP timestamps their capture times: by sender reports, and by arrival until there is one.
struct RemoteClock {
  private static let tolerance = Duration.milliseconds(700)

  /// Media that seems older than this has a sender report that is wrong.
  private static let greatestAge = Duration.seconds(15)

  /// The clocks of an honest sender drift by far less than this between two reports.
  private static let greatestDrift = Duration.milliseconds(200)

  private let rate: Int
  private var followsReport = false
  private(set) var reference: ClockReference?
  private var lastPacket: (timestamp: UInt32, arrival: Instant)?

  init(rate: Int) { self.rate = rate }

  mutating func senderReported(timestamp: UInt32, at time: Instant) {
    let reported = ClockReference(timestamp: timestamp, time: time, rate: rate)
    // GStreamer can state timestamps that run ahead of its packets', further in each report. Believing them would
    // turn time back again and again.
    if followsReport, let reference, let lastPacket, case let captured = reported.time(of: lastPacket.timestamp),
      reference.time(of: lastPacket.timestamp) - captured > Self.greatestDrift,
      lastPacket.arrival - captured > Self.tolerance
    {
      return
    }
    (reference, followsReport) = (reported, true)
  }

  mutating func packetArrived(timestamp: UInt32, at now: Instant) -> ClockReference {
    defer { lastPacket = (timestamp, now) }
    var clock = reference ?? ClockReference(timestamp: timestamp, time: now, rate: rate)
    let age = now - clock.time(of: timestamp)
    // A sender that stalls may carry on as if no time had passed, and one that restarts may jump ahead.
    let grewOld = lastPacket.map {
      age > Self.tolerance && age - ($0.arrival - clock.time(of: $0.timestamp)) > Self.tolerance
    }
    if grewOld == true || age < .zero - Self.tolerance || age > Self.greatestAge {
      (clock, followsReport) = (ClockReference(timestamp: timestamp, time: now, rate: rate), false)
    } else if now - clock.time > .seconds(3600) {  // Stay well inside half the timestamp's range.
      clock = ClockReference(timestamp: timestamp, time: clock.time(of: timestamp), rate: rate)
    }
    reference = clock
    return clock
  }
}
