import Basics
import Glibc

/// A link with a tail-drop queue, and perhaps a shaper's token bucket.
final class Bottleneck {
  /// In bits per second.
  var rate: Int
  var isDead = false
  private let bufferTime: Duration
  private let burstBytes: Int
  private var busyUntil = Instant.zero
  private var waits: [(time: Instant, wait: Duration)] = []

  init(rate: Int, buffer milliseconds: Int = 300, burstBytes: Int = 0) {
    self.rate = rate
    bufferTime = .milliseconds(milliseconds)
    self.burstBytes = burstBytes
  }

  /// Nil if the packet is dropped.
  func departure(ofBytes bytes: Int, at now: Instant) -> Instant? {
    guard !isDead, busyUntil - now < bufferTime else { return nil }
    busyUntil = max(busyUntil, now - time(of: burstBytes)) + time(of: bytes)
    return max(busyUntil, now)
  }

  func sampleQueue(at now: Instant) { waits.append((now, max(.zero, busyUntil - now))) }

  /// The 95th percentile of how long a packet would have waited.
  func queue(in seconds: Range<Int>) -> Duration {
    let span = at(seconds.lowerBound * 1000)..<at(seconds.upperBound * 1000)
    let sorted = waits.filter { span.contains($0.time) }.map(\.wait.inNanoseconds).sorted()
    return Duration(nanoseconds: sorted[sorted.count * 95 / 100])
  }

  private func time(of bytes: Int) -> Duration { Duration(nanoseconds: Int64(bytes) * 8_000_000_000 / Int64(rate)) }
}

/// The window of a TCP upload, by NewReno (RFC 5681) or CUBIC (RFC 9438). Lost data is simply sent again as new.
final class TCPFlow {
  enum Algorithm { case reno, cubic }

  private static let segmentBytes = 1500

  /// Nil never ends.
  var segmentsLeft: Int?
  private let algorithm: Algorithm
  private let link: Bottleneck
  private let roundTrip: Duration
  private var window = 10.0
  private var threshold = Double.infinity
  private var lastLoss = (time: Instant.zero, window: 0.0)
  private var inFlight = Queue<(sent: Instant, acknowledged: Instant?)>()
  private var deliveries: [Instant] = []

  init(_ algorithm: Algorithm, on link: Bottleneck, roundTrip: Duration, bytes: Int? = nil) {
    (self.algorithm, self.link, self.roundTrip) = (algorithm, link, roundTrip)
    segmentsLeft = bytes.map { $0 / Self.segmentBytes }
  }

  func bitrate(in seconds: Range<Int>) -> Int {
    let span = at(seconds.lowerBound * 1000)..<at(seconds.upperBound * 1000)
    return deliveries.count(where: span.contains) * 8 * Self.segmentBytes / seconds.count
  }

  func step(at now: Instant) {
    while let (sent, acknowledged) = inFlight.first, acknowledged ?? sent + roundTrip <= now {
      inFlight.popFirst()
      if acknowledged != nil { grow(at: now) } else if sent > lastLoss.time { shrink(at: now) }
    }
    while Double(inFlight.count) < window, segmentsLeft != 0 {
      let departure = link.departure(ofBytes: Self.segmentBytes, at: now)
      inFlight.append((now, departure.map { $0 + roundTrip }))
      if departure != nil { segmentsLeft? -= 1 }
    }
  }

  private func grow(at now: Instant) {
    deliveries.append(now)
    guard window >= threshold else {
      window += 1
      return
    }
    guard algorithm == .cubic else {
      window += 1 / window
      return
    }
    let offset = (now - lastLoss.time).inSeconds - cbrt(lastLoss.window * 0.3 / 0.4)
    let target = 0.4 * offset * offset * offset + lastLoss.window
    window += (target - window).clamped(to: 0.53...max(1, window / 2)) / window
  }

  private func shrink(at now: Instant) {
    lastLoss = (now, window)
    window = max(2, window * (algorithm == .cubic ? 0.7 : 0.5))
    threshold = window
  }
}

/// Media and TCP flows that share a bottleneck each way, in step with each other.
final class SharedLink {
  let forward: Bottleneck
  let backward = Bottleneck(rate: 1_000_000_000)
  private let seed: UInt64
  private var media: [Broadcast] = []
  private var uploads: [TCPFlow] = []
  private var tick = 0
  private var random: SeededRandom

  init(rate: Int, buffer: Int = 300, burstBytes: Int = 0, seed: UInt64) {
    forward = Bottleneck(rate: rate, buffer: buffer, burstBytes: burstBytes)
    self.seed = seed
    random = SeededRandom(seed: seed)
  }

  /// Add every flow before the link runs. The rate and the one-way delay are RFC 8867's defaults.
  func addMedia(
    fullRate: Int = 1_500_000, delay: Int = 50, isPaused: Bool = false, isReversed: Bool = false,
    farEnd: Broadcast.FarEnd = .browser
  ) -> Broadcast {
    let flow = Broadcast(
      farEnd, path(delay: delay, seed: seed * 16 + UInt64(media.count)), bottleneck: isReversed ? backward : forward,
      returnBottleneck: isReversed ? forward : backward)
    (flow.fullRate, flow.isPaused, flow.unevenness) = (fullRate, isPaused, 0.3)
    media.append(flow)
    return flow
  }

  @discardableResult
  func addUpload(_ algorithm: TCPFlow.Algorithm, delay: Int = 50, bytes: Int? = nil) -> TCPFlow {
    uploads.append(TCPFlow(algorithm, on: forward, roundTrip: .milliseconds(2 * delay), bytes: bytes))
    return uploads[uploads.count - 1]
  }

  func run(to second: Double) {
    while Double(tick) < second * Double(Broadcast.ticksPerSecond) {
      let now = at(0) + .ticks(Int64(tick), rate: Broadcast.ticksPerSecond)
      let steps = media.map { $0.step } + uploads.map { upload in { upload.step(at: now) } }
      forward.sampleQueue(at: now)
      for step in steps.shuffled(using: &random) { step() }
      tick += 1
    }
  }
}
