import Basics
import RTP

@testable import PeerTracks

/// An encoder at 30 fps with 64 kbit/s of sound, over a seeded impaired path.
final class Broadcast {
  enum FarEnd {
    /// RTX, RED and transport-cc.
    case browser
    /// Resends on the same SSRC, and REMB.
    case kurento
  }

  /// Pictures and sound both fall on these steps.
  static let ticksPerSecond = 150

  let call: SimulatedCall
  var forward: ImpairedLink
  var backward: ImpairedLink
  var fullRate = 1_000_000
  /// The encoder goes no lower, as when other viewers share it.
  var floor = 0
  /// How far a frame's size may stray from its share of the bitrate.
  var unevenness = 0.0
  var hasAudio = true
  var isPaused = false
  private var adapter = RateAdapter()
  private var throttle = KeyFrameThrottle()
  private var seenRequests = 0
  private var tick = 0
  private var random: SeededRandom
  private(set) var sent: [(time: Instant, bytes: Int, scale: Double)] = []
  private(set) var wireBytes = 0
  private var mediaPackets: [(time: Instant, bytes: Int)] = []

  /// Its packets cross `bottleneck` first, and its feedback `returnBottleneck`.
  init(
    _ farEnd: FarEnd, _ impairment: Impairment, bottleneck: Bottleneck? = nil, returnBottleneck: Bottleneck? = nil,
    configure: (inout StreamParameters) -> Void = { _ in }
  ) {
    call = SimulatedCall { stream in
      configure(&stream)
      stream.extensions = HeaderExtensions(sendTime: 3, transportSequence: farEnd == .browser ? 5 : nil)
      if stream.format.codec == .opus, farEnd == .browser { stream.format.redPayloadType = 63 }
      guard stream.format.codec == .vp8 else { return }
      (stream.hasNACK, stream.hasREMB, stream.firstSequence) = (true, true, 65_000)
      if farEnd == .browser { (stream.format.rtxPayloadType, stream.rtxSSRC) = (97, stream.localSSRC + 100) }
    }
    random = SeededRandom(seed: impairment.seed)
    (forward, backward) = (ImpairedLink(impairment, direction: 0), ImpairedLink(impairment, direction: 1))
    call.path = { [unowned self] packet in
      wireBytes += packet.count + 44
      if packet.rtp.map({ $0.payloadType != 97 }) == true { mediaPackets.append((call.now, packet.count + 44)) }
      let departure = bottleneck.map { $0.departure(ofBytes: packet.count + 44, at: call.now) } ?? call.now
      return departure.flatMap { forward.arrival(ofPacketWith: packet.count + 16, sentAt: $0) }.map { $0 - call.now }
    }
    call.returnPath = { [unowned self] packet in
      let departure = returnBottleneck.map { $0.departure(ofBytes: packet.count + 44, at: call.now) } ?? call.now
      return departure.flatMap { backward.arrival(ofPacketWith: packet.count, sentAt: $0) }.map { $0 - call.now }
    }
  }

  func run(to second: Int) {
    while tick < second * Self.ticksPerSecond { step() }
  }

  func step() {
    if tick % 3 == 0, hasAudio, !isPaused {
      let data = [0xFC] + [UInt8](repeating: UInt8(truncatingIfNeeded: tick / 3), count: 159)
      call.send(EncodedFrame(codec: .opus, data: data, isKeyFrame: true, captureTime: call.now))
    }
    if tick % 5 == 0, !isPaused { sendPicture() }
    tick += 1
    call.run(until: at(0) + .ticks(Int64(tick), rate: Self.ticksPerSecond))
  }

  private func sendPicture() {
    if call.keyFrameRequests > seenRequests { throttle.request() }
    seenRequests = call.keyFrameRequests
    var path = PathReport(videoLimit: call.report.videoLimit.map { max($0, floor) })
    path.lastingVideoLimit = call.report.lastingVideoLimit.map { max($0, floor) }
    guard let plan = adapter.plan(fullRate: fullRate, frameRate: 30, path: path, at: call.now) else { return }
    let isKey = throttle.poll(at: call.now) || plan.scale != sent.last?.scale
    let share = isKey ? 5 : 1 + unevenness * Double.random(in: -1...1, using: &random)
    let data =
      (isKey ? Self.keyHeader : Self.header) + Array(repeating: 0, count: Int(Double(plan.bitrate) / 240 * share))
    call.send(EncodedFrame(codec: .vp8, data: data, isKeyFrame: isKey, captureTime: call.now), wantedRate: fullRate)
    adapter.encoded(bytes: data.count, at: call.now)
    sent.append((call.now, data.count, plan.scale))
  }

  private static let keyHeader = bytes("10 02 00 9d012a 8002 e001")
  private static let header = bytes("11 02 00")

  func arrivals(_ kind: MediaKind, in seconds: Range<Int>) -> [(frame: EncodedFrame, arrival: Instant)] {
    let span = at(seconds.lowerBound * 1000)..<at(seconds.upperBound * 1000)
    return call.frames[kind, default: []].filter { span.contains($0.arrival) }
  }

  /// Of the frames that came whole, so padding, repairs and headers do not count.
  func bitrate(of kind: MediaKind = .video, in seconds: Range<Int>) -> Int {
    arrivals(kind, in: seconds).reduce(0) { $0 + 8 * $1.frame.data.count } / seconds.count
  }

  /// What it takes of the link, with headers, and without padding and repairs.
  func share(in seconds: Range<Int>) -> Int {
    let span = at(seconds.lowerBound * 1000)..<at(seconds.upperBound * 1000)
    return mediaPackets.reduce(0) { $0 + (span.contains($1.time) ? 8 * $1.bytes : 0) } / seconds.count
  }

  var decodedShare: Double { Double(call.frames[.video, default: []].count) / Double(sent.count) }

  var longestFreeze: Duration { longestFreeze(in: 0..<1_000_000) }

  func longestFreeze(in seconds: Range<Int>) -> Duration {
    let times = arrivals(.video, in: seconds).map(\.arrival)
    return zip(times, times.dropFirst()).map { $1 - $0 }.max() ?? .zero
  }

  func sizeChanges(from second: Int) -> Int {
    zip(sent, sent.dropFirst()).count { $1.time >= at(1000 * second) && $0.scale != $1.scale }
  }
}

func path(loss: Double = 0, delay: Int = 10, jitter: Int = 0, seed: UInt64 = 1) -> Impairment {
  var impairment = Impairment()
  (impairment.loss, impairment.delay, impairment.jitter, impairment.seed) = (
    loss, .milliseconds(delay), .milliseconds(jitter), seed
  )
  return impairment
}
