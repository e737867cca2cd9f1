import Basics
import Foundation
import Testing

@testable import PeerTracks

/// A sender of Opus with FEC, a network and a sound card, in simulated time.
private struct SimulatedListener {
  private static let packets: [EncodedFrame] = {
    let encoder = try! OpusEncoder()
    encoder.adapt(bitrate: 32_000, loss: 0.1)
    let samples = voice(seconds: 4, pitch: 140)
    return stride(from: 0, to: samples.count, by: 960).map { try! encoder.encode(stereo(samples[$0..<$0 + 960])) }
  }()

  var jitter = Duration.zero
  var loss = 0.0
  /// How much faster the sender's clock runs.
  var drift = 0.0

  private let buffer = PlayoutBuffer(codecs: CodecConfiguration(), margin: .zero)
  private var random = SeededRandom(seed: 7)
  private var now = at(0)
  private var sent = 0
  private var onTheWay: [(arrival: Instant, number: Int)] = []

  init(jitter: Duration = .zero, loss: Double = 0, drift: Double = 0) {
    self.jitter = jitter
    self.loss = loss
    self.drift = drift
  }

  /// The share that was concealed, and the longest delay from a packet's leaving to its being played.
  mutating func listen(seconds: Int) -> (concealed: Double, delay: Duration) {
    let before = buffer.statistics
    var delay = Duration.zero
    for _ in 0..<seconds * 50 {
      now += .milliseconds(20)
      deliver()
      if let frame = buffer.pull(length: 960, at: now), sent > 50 { delay = max(delay, now - frame.captureTime) }
    }
    let after = buffer.statistics
    return ((after.concealed - before.concealed) / (after.played - before.played), delay)
  }

  private func departure(of number: Int) -> Instant { at(3) + .seconds(Double(number) * 0.02 / (1 + drift)) }

  private mutating func deliver() {
    while departure(of: sent) <= now {
      let arrival = departure(of: sent) + jitter * Double.random(in: 0...1, using: &random)
      if Double.random(in: 0..<1, using: &random) >= loss { onTheWay.append((arrival, sent)) }
      sent += 1
    }
    onTheWay.sort { $0.arrival < $1.arrival }
    while let (arrival, number) = onTheWay.first, arrival <= now {
      var packet = Self.packets[number % Self.packets.count]
      packet.captureTime = departure(of: number)
      // The timestamp wraps within the first seconds.
      buffer.add(packet, timestamp: UInt32(truncatingIfNeeded: number * 960 - 100_000), at: arrival)
      onTheWay.removeFirst()
    }
  }
}

@Suite struct PlayoutTests {
  @Test func aCleanPathIsPlayedWholeAndSoon() {
    var listener = SimulatedListener()
    let heard = listener.listen(seconds: 5)
    #expect(heard.concealed == 0 && heard.delay <= .milliseconds(45))
  }

  @Test func jitterAndLossAreHiddenAndTheDelayShrinksAfterThem() {
    var listener = SimulatedListener(jitter: .milliseconds(40), loss: 0.05)
    let rough = listener.listen(seconds: 30)
    #expect(rough.concealed > 0 && rough.concealed < 0.02)
    #expect(rough.delay > .milliseconds(60) && rough.delay < .milliseconds(150))
    (listener.jitter, listener.loss) = (.zero, 0)
    _ = listener.listen(seconds: 20)
    let calm = listener.listen(seconds: 2)
    #expect(calm.concealed == 0 && calm.delay <= .milliseconds(55))
  }

  /// Left alone, the delay would change by 150 ms.
  @Test(arguments: [0.005, -0.005]) func clocksThatDifferAreFollowed(drift: Double) {
    var listener = SimulatedListener(drift: drift)
    let heard = listener.listen(seconds: 30)
    #expect(heard.concealed < 0.005 && heard.delay < .milliseconds(110))
  }

  /// `make soak` runs it.
  @Test(.enabled(if: ProcessInfo.processInfo.environment["PEERD_SOAK"] != nil), arguments: [200e-6, -200e-6])
  func eightHoursAddNoDelay(drift: Double) {
    var listener = SimulatedListener(jitter: .milliseconds(40), loss: 0.05, drift: drift)
    let hours = (0..<8).map { _ in listener.listen(seconds: 3600) }
    print("Drift \(drift), by the hour:", hours.map { "\(($0.concealed * 100).fixed(2))%, \($0.delay.spoken)" })
    #expect(hours.allSatisfy { $0.concealed < 0.02 && $0.delay < .milliseconds(150) })
    #expect(hours[7].delay < hours[0].delay + .milliseconds(10))
  }

  @Test func whatNobodyPullsIsDiscardedAndCounted() {
    let buffer = PlayoutBuffer(codecs: CodecConfiguration(), margin: .zero)
    for number in 0..<500 { buffer.add(opusFrame(number), timestamp: UInt32(number * 960), at: at(number * 20)) }
    #expect(buffer.statistics.discarded == .seconds(8))
  }

  @Test func loudVoicesAreTurnedDownAndNotClipped() {
    var mixer = Mixer()
    let tone = (0..<960).map { Int16(30_000 * sin(Double($0) * .pi / 48)) }
    _ = mixer.mix([stereo(tone), stereo(tone), stereo(tone)], length: 960, captureTime: .zero)
    let mixed = mixer.mix([stereo(tone), stereo(tone), stereo(tone)], length: 960, captureTime: .zero).samples
    let gain = Double(mixed.max()!) / 30_000
    #expect(gain > 0.9 && gain < 1)
    #expect(zip(mixed, stereo(tone).samples).allSatisfy { abs(Double($0) - gain * Double($1)) < 3 })

    let quiet = stereo(tone.map { $0 / 4 })
    for _ in 0..<100 { _ = mixer.mix([quiet], length: 960, captureTime: .zero) }
    #expect(mixer.mix([quiet, quiet], length: 960, captureTime: .zero).samples == quiet.samples.map { $0 * 2 })
  }
}
