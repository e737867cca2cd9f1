import Basics

/// What holds a connection's video below its target.
public enum BitrateLimit: String, Sendable {
  /// This side's estimate of the path.
  case network
  /// The far end's REMB, which is its own estimate or a server's policy.
  case server
  /// `b=AS` or `b=TIAS` in the far end's description.
  case description
}

/// The most video payload that may be sent, in bits per second, and why.
typealias VideoLimit = (rate: Int, reason: BitrateLimit)

/// The sending side of congestion control: learns from the far end's feedback how much may be sent.
struct SendControl {
  /// What a packet is for.
  enum Content {
    case audio
    /// `newBytes` is 0 for a repair.
    case video(ssrc: UInt32, sequence: UInt16, newBytes: Int)
    case padding
  }

  /// IP, UDP and SRTP.
  static let overhead = 44
  /// The least that an encoder sends, with a margin.
  private static let minVideoRate = 50_000
  /// What repairs are budgeted from before anything has been measured.
  private static let assumedRate = 1_000_000
  /// A far end whose receiver reports go on for this long without transport-cc has given that up.
  private static let maxFeedbackSilence = Duration.seconds(2)
  /// Loss is taken from receiver reports that are this far apart, in time and in packets.
  private static let minReportSpan = (time: Duration.milliseconds(700), packets: 20)
  private static let roundTripSmoothing = 1.0 / 8
  private static let minRoundTrip = Duration.milliseconds(20)

  // What each packet needs comes first, so that it shares the processor's cache lines.
  private var sentPackets = SentPackets()
  private var sendingVideo = RateMeter()
  /// Audio, and the video's headers.
  private var sendingBesidesVideo = RateMeter()
  private(set) var prober = Prober()

  /// For a far end whose REMB dips without cause.
  var dipFilter: DipFilter?
  /// The video payload that would be sent with no limit.
  var wantedVideoRate = 0
  var canPad = false { didSet { if !canPad { prober = Prober() } } }
  private var estimator = BandwidthEstimator()
  private var remoteEstimate = RemoteEstimate()
  private var lastReport: (block: ReportBlock, time: Instant)?

  var transportSequence: UInt16 { sentPackets.nextSequence }
  var limit: Int? { estimator.limit.map { Int($0) } }
  var target: Int? { estimator.target.map { Int($0) } }
  var estimate: Int { Int(estimator.estimate) }
  /// The share of packets that are lost for another cause than a full queue.
  var randomLoss: Double { estimator.losses.randomLoss }
  /// Whether the rate has been lowered to find out if it causes the loss.
  var isInLossTrial: Bool { estimator.isInLossTrial }

  /// What the path is known or believed to carry.
  func pathRate(at now: Instant) -> Int { limit ?? sendingRate(at: now) ?? Self.assumedRate }

  func isWindowFull(at now: Instant) -> Bool { sentPackets.isWindowFull(rate: pathRate(at: now), at: now) }

  /// Nothing that was learned of the old path holds for the new one.
  mutating func changePath() {
    estimator = BandwidthEstimator()
    prober = Prober()
    sentPackets.forget()
    lastReport = nil
  }

  mutating func sent(bytes: Int, _ content: Content, isNumbered: Bool, at now: Instant) {
    let bits = 8 * (bytes + Self.overhead)
    var video: (ssrc: UInt32, sequence: UInt16)?
    switch content {
    case .audio:
      sendingBesidesVideo.add(bits, at: now)
    case .video(let ssrc, let sequence, let newBytes):
      video = (ssrc, sequence)
      sendingVideo.add(8 * newBytes, at: now)
      if newBytes > 0 { sendingBesidesVideo.add(bits - 8 * newBytes, at: now) }
    case .padding:
      break
    }
    prober.sent(bits: bits)
    if isNumbered { sentPackets.add(SentPackets.Packet(time: now, bits: Int32(clamping: bits), video: video)) }
  }

  mutating func wantsPadding(at now: Instant) -> Bool { prober.wantsPadding(at: now) }

  /// Returns the video that it reports lost.
  mutating func receive(_ feedback: TransportFeedback, wallTime: Duration, at now: Instant) -> [SentVideo] {
    var lost: [SentVideo] = []
    let results = sentPackets.match(feedback, at: now)
    var roundTrip: Duration?
    for (packet, arrival) in results {
      guard let arrival else {
        estimator.lost(1)
        prober.lost(sent: packet.time)
        if let (ssrc, sequence) = packet.video {
          lost.append(SentVideo(ssrc: ssrc, sequence: sequence, bits: Int(packet.bits), time: packet.time))
        }
        continue
      }
      let queue = received(packet, arrival: arrival, at: now)
      roundTrip = roundTrip ?? max(now - packet.time - .seconds(queue), Self.minRoundTrip)
    }
    if let roundTrip { estimator.roundTrip += (roundTrip - estimator.roundTrip) * Self.roundTripSmoothing }
    let wantedRate = wantedRate(at: now)
    estimator.neededRate = Double((sendingBesidesVideo.perSecond(at: now) ?? 0) + Self.minVideoRate)
    estimator.update(wantedRate: wantedRate, wallTime: wallTime, at: now)
    if canPad { prober.startIfDue(on: estimator, wantedRate: wantedRate, at: now) }
    return lost
  }

  mutating func receive(remoteEstimate rate: Int, at now: Instant) {
    let mayTrail = sentPackets.lastFeedback == nil
    remoteEstimate.receive(rate, sending: mayTrail ? sendingVideo.perSecond(at: now) : nil, at: now)
  }

  /// Reports can come many times a second, so loss is taken from their running totals.
  mutating func receive(_ block: ReportBlock, at now: Instant) {
    guard let (earlier, time) = lastReport, earlier.ssrc == block.ssrc else {
      lastReport = (block, now)
      return
    }
    let expected = Int(Int32(truncatingIfNeeded: block.highestSequence &- earlier.highestSequence))
    guard now - time > Self.minReportSpan.time else { return }
    if let lastFeedback = sentPackets.lastFeedback {
      lastReport = (block, now)
      let isHeard = expected > 0 || block.lastSenderReport != earlier.lastSenderReport
      if isHeard, time - lastFeedback > Self.maxFeedbackSilence { sentPackets.forget() }
    } else if expected < 0 {
      lastReport = (block, now)
    } else if expected >= Self.minReportSpan.packets, let rate = sendingRate(at: now) {
      lastReport = (block, now)
      let loss = Double(Int(block.packetsLost) - Int(earlier.packetsLost)) / Double(expected)
      estimator.reported(
        loss: loss.clamped(to: 0...1), among: expected, sending: rate, wantedRate: wantedRate(at: now), at: now)
    }
  }

  /// For all video together. Nil if nothing limits it.
  func videoLimit(at now: Instant) -> VideoLimit? {
    videoLimit(within: estimator.target, remoteEstimate: remoteEstimate.limit, at: now)
  }

  /// `videoLimit` without the dips that will pass. `loss` is the video's.
  mutating func lastingVideoLimit(loss: Double, at now: Instant) -> Int? {
    let remote = remoteEstimate.limit
    let lasting = dipFilter == nil ? remote : dipFilter?.lasting(remote, loss: loss, at: now)
    return videoLimit(within: estimator.lastingLimit, remoteEstimate: lasting, at: now)?.rate
  }

  /// Returns how long the packet was queued.
  private mutating func received(_ packet: SentPackets.Packet, arrival: Instant, at now: Instant) -> Double {
    let bits = Int(packet.bits)
    let queue = estimator.received(bits: bits, sent: packet.time, arrival: arrival)
    let inherentLoss = estimator.losses.inherent
    let result = prober.received(
      bits: bits, sent: packet.time, arrival: arrival, queue: queue, inherentLoss: inherentLoss)
    if let result { estimator.probed(result, at: now) }
    return queue
  }

  private func sendingRate(at now: Instant) -> Int? {
    sendingBesidesVideo.perSecond(at: now).map { $0 + (sendingVideo.perSecond(at: now) ?? 0) }
  }

  private func wantedRate(at now: Instant) -> Double {
    Double(min(wantedVideoRate, remoteEstimate.limit ?? .max) + (sendingBesidesVideo.perSecond(at: now) ?? 0))
  }

  /// Audio and headers come first, and room is left to repair the loss that is to be expected.
  private func videoLimit(within total: Double?, remoteEstimate: Int?, at now: Instant) -> VideoLimit? {
    let others = Double(sendingBesidesVideo.perSecond(at: now) ?? 0)
    var least: VideoLimit? = total.map { (Int(($0 - others) * (1 - min(randomLoss, SendHistory.share))), .network) }
    if let remoteEstimate, remoteEstimate < least?.rate ?? .max { least = (remoteEstimate, .server) }
    return least.map { (max($0.rate, 0), $0.reason) }
  }
}
