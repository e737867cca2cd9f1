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
  typealias VideoPacket = (ssrc: UInt32, sequence: UInt16)

  /// IP, UDP and SRTP.
  static let overhead = 44
  private static let maxUnreported = 8192

  /// For a far end whose REMB dips without cause.
  var dipFilter: DipFilter?
  private var estimator = BandwidthEstimator()
  private var unreported = Queue<(time: Instant, bytes: Int32, video: VideoPacket?)>()
  private var nextSequence: UInt16 = 1
  private var lastArrival: (ticks: Int64, time: Instant)?
  private var hasTransportFeedback = false
  private var lastReport: (block: ReportBlock, time: Instant)?
  private var remoteEstimate: Int?
  private var sending = RateMeter()
  private var sendingBesidesVideo = RateMeter()

  var transportSequence: UInt16 { nextSequence }
  var estimate: Int? { estimator.estimate.map { Int($0) } }

  /// What the path is known or believed to carry.
  func pathRate(at now: Instant) -> Int { estimate ?? sending.perSecond(at: now) ?? 1_000_000 }

  /// `videoBytes` is the new video in the packet. The rest is audio, repairs and headers, which all come first.
  mutating func sent(bytes: Int, videoBytes: Int, video: VideoPacket?, isNumbered: Bool, at now: Instant) {
    sending.add(8 * (bytes + Self.overhead), at: now)
    sendingBesidesVideo.add(8 * (bytes + Self.overhead - videoBytes), at: now)
    guard isNumbered else { return }
    if unreported.count == Self.maxUnreported { unreported.popFirst() }
    unreported.append((now, Int32(clamping: bytes + Self.overhead), video))
    nextSequence &+= 1
  }

  /// Returns the video that it reports lost.
  mutating func receive(_ feedback: TransportFeedback, at now: Instant) -> [SentVideo] {
    hasTransportFeedback = true
    var lost: [SentVideo] = []
    for (offset, arrival) in feedback.arrivals.enumerated() {
      let index =
        Int(Int16(truncatingIfNeeded: feedback.firstSequence &+ UInt16(offset) &- nextSequence)) + unreported.count
      guard (0..<unreported.count).contains(index) else { continue }
      for _ in 0..<index { unreported.popFirst() }  // Their report was lost, which says nothing about them.
      guard let packet = unreported.popFirst() else { break }
      guard let arrival else {
        estimator.lost(1)
        if let (ssrc, sequence) = packet.video {
          lost.append(SentVideo(ssrc: ssrc, sequence: sequence, time: packet.time))
        }
        continue
      }
      let step =
        lastArrival.map { Int64(Int32(truncatingIfNeeded: arrival &- $0.ticks)).clamped(to: -40_000...400_000) } ?? 0
      let time = (lastArrival?.time ?? now) + .ticks(step, rate: TransportFeedback.ticksPerSecond)
      lastArrival = (arrival, time)
      estimator.received(bytes: Int(packet.bytes), delay: (time - packet.time).inSeconds, arrival: time)
    }
    if let lastArrival { estimator.update(arrival: lastArrival.time, at: now) }
    return lost
  }

  mutating func receive(remoteEstimate: Int) { self.remoteEstimate = remoteEstimate }

  /// Reports can come many times a second, so loss is taken from their running totals.
  mutating func receive(_ block: ReportBlock, at now: Instant) {
    guard !hasTransportFeedback else { return }
    guard let (earlier, time) = lastReport, earlier.ssrc == block.ssrc else {
      lastReport = (block, now)
      return
    }
    let expected = Int(Int32(truncatingIfNeeded: block.highestSequence &- earlier.highestSequence))
    guard now - time > .milliseconds(700), expected >= 20 || expected < 0, let rate = sending.perSecond(at: now) else {
      return
    }
    lastReport = (block, now)
    let loss = Double(Int(block.packetsLost) - Int(earlier.packetsLost)) / Double(expected)
    if expected > 0 { estimator.reported(loss: loss.clamped(to: 0...1), sending: rate, at: now) }
  }

  /// For all video together. Nil if nothing limits it.
  func videoLimit(at now: Instant) -> VideoLimit? { videoLimit(remoteEstimate: remoteEstimate, at: now) }

  /// `videoLimit` without the dips of the far end's REMB. `loss` is the video's.
  mutating func lastingVideoLimit(loss: Double, at now: Instant) -> Int? {
    let lasting = dipFilter == nil ? remoteEstimate : dipFilter?.lasting(remoteEstimate, loss: loss, at: now)
    return videoLimit(remoteEstimate: lasting, at: now)?.rate
  }

  private func videoLimit(remoteEstimate: Int?, at now: Instant) -> VideoLimit? {
    var least: VideoLimit? = estimate.map { ($0 - (sendingBesidesVideo.perSecond(at: now) ?? 0), .network) }
    if let remoteEstimate, remoteEstimate < least?.rate ?? .max { least = (remoteEstimate, .server) }
    return least.map { (max($0.rate, 0), $0.reason) }
  }
}
