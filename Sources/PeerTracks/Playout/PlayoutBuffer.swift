import Basics

/// What playout has done with a sender's audio.
package struct PlayoutStatistics: Sendable, Equatable {
  package var played = Duration.zero
  /// The part of it that was made up, since no packet had come. A sender's own pauses count too.
  package var concealed = Duration.zero
  /// Audio that came too late, or that nobody took in time.
  package var discarded = Duration.zero

  package init() {}

  package mutating func add(_ other: PlayoutStatistics) {
    played += other.played
    concealed += other.concealed
    discarded += other.discarded
  }
}

/// Turns packets that come unevenly, in any order or not at all, into an even stream. It is told the time.
///
/// It waits as long as recent packets have needed, and gets there by stretching the audio. That also takes up the drift
/// between the sender's clock and that of whoever pulls. Positions and lengths are in samples at 48 kHz.
final class PlayoutBuffer {
  private struct Packet {
    let frame: EncodedFrame
    let position: Int64
    let length: Int64
    /// Whether it carries a rough copy of the packet before it.
    let hasRedundancy: Bool

    var end: Int64 { position + length }
  }

  /// The most audio that waits: 2 s, in packets of 2.5 ms or more.
  private static let capacity: Int64 = 96_000
  private static let maxPackets = 800
  /// 5 ms, so that a packet which is only a little late is soon played.
  private static let concealmentStep: Int64 = 240
  /// After 120 ms with no packet the sender has paused, and silence is played.
  private static let pauseLength: Int64 = 5760
  /// Stretching is spread out, unless the delay is over 60 ms from where it should be.
  private static let packetsPerStretch = (gentle: 8, hurried: 2)
  private static let hurriedExcess: Int64 = 2880
  /// The delay is averaged over about this many pulls, since they are not quite even.
  private static let smoothing: Int64 = 4
  private static let maxCovered = 16

  private(set) var statistics = PlayoutStatistics()
  private let codecs: CodecConfiguration
  private let margin: Int64
  private var decoder: PlayoutDecoder?
  private var transits = TransitWindow()
  private var latest: (timestamp: UInt32, position: Int64) = (0, 0)
  private var highestEnd: Int64 = 0
  /// The positions of missing packets whose copies have come.
  private var covered: [Int64] = []
  /// In order of position.
  private var packets: [Packet] = []
  /// Where the last packet that was played ended.
  private var next: Int64 = 0
  /// How much has been made up since.
  private var madeUp = pauseLength
  private var hasStarted = false
  private var ready: [Int16] = []
  /// The capture time at the end of `ready`.
  private var readyEnd = Instant.zero
  /// How much longer than needed audio waits.
  private var excess: Int64 = 0
  private var packetsSinceStretch = 0

  /// Audio waits for `margin` longer than it needs to.
  init(codecs: CodecConfiguration, margin: Duration) {
    self.codecs = codecs
    self.margin = margin.ticks(rate: AudioFrame.sampleRate)
  }

  var isEmpty: Bool { packets.isEmpty }

  private var readyLength: Int64 { Int64(ready.count / AudioFrame.channels) }

  /// `timestamp` is RTP's.
  func add(_ frame: EncodedFrame, timestamp: UInt32, at now: Instant) {
    guard let length = frame.audioDuration?.ticks(rate: AudioFrame.sampleRate), length > 0 else { return }
    let step = Int64(Int32(truncatingIfNeeded: timestamp &- latest.timestamp))
    let position = latest.position + step * Int64(AudioFrame.sampleRate / frame.mediaCodec.clockRate)
    latest = (timestamp, position)
    let packet = Packet(
      frame: frame, position: position, length: length,
      hasRedundancy: frame.mediaCodec == .opus && OpusDecoder.hasRedundancy(frame.data))
    let transit = now.ticksSinceZero(rate: AudioFrame.sampleRate) - position
    let isBreak = transits.latest.map { abs(transit - $0) > TransitWindow.maxSpread } ?? true
    if isBreak || decoder?.codec != frame.mediaCodec { restart(at: packet) }
    note(transit, of: packet)
    insert(packet)
  }

  /// The next `length` samples, with their capture time. Nil until a packet has come.
  func pull(length: Int, at now: Instant) -> AudioFrame? {
    guard let decoder, let transit = transits.usualMax else { return nil }
    // The position that should start this pull, so that the packet which ends it has come.
    let due = now.ticksSinceZero(rate: AudioFrame.sampleRate) - transit - Int64(length) - margin
    if madeUp == 0 { excess += (due - (next - readyLength) - excess) / Self.smoothing }
    while readyLength < length { produce(with: decoder, due: due + readyLength) }

    let count = length * AudioFrame.channels
    let frame = AudioFrame(samples: Array(ready[..<count]), captureTime: readyEnd - Self.duration(of: readyLength))
    ready.removeFirst(count)
    statistics.played += frame.duration
    return frame
  }

  private func restart(at packet: Packet) {
    if decoder?.codec != packet.frame.mediaCodec { decoder = PlayoutDecoder(packet.frame.mediaCodec, codecs: codecs) }
    for waiting in packets { statistics.discarded += Self.duration(of: waiting.length) }
    packets = []
    transits = TransitWindow()
    highestEnd = packet.position
    next = packet.position - Self.pauseLength
    madeUp = Self.pauseLength
  }

  /// A packet is playable once it or its copy has come. So a sender's redundancy is waited for only if there is loss.
  private func note(_ transit: Int64, of packet: Packet) {
    if !covered.contains(packet.position) { transits.add(transit) }
    if packet.hasRedundancy, (packet.length..<Self.pauseLength).contains(packet.position - highestEnd) {
      transits.add(transit + packet.length)
      covered = covered.suffix(Self.maxCovered - 1) + [packet.position - packet.length]
    }
    highestEnd = max(highestEnd, packet.end)
  }

  private func insert(_ packet: Packet) {
    guard packet.end > next else {
      if !covered.contains(packet.position) { statistics.discarded += Self.duration(of: packet.length) }
      return
    }
    let before = packets.lastIndex { $0.position <= packet.position }
    guard before.map({ packets[$0].position }) != packet.position else { return }
    packets.insert(packet, at: before.map { $0 + 1 } ?? 0)
    while packets.count > Self.maxPackets || highestEnd - (packets.first?.position ?? highestEnd) > Self.capacity {
      let oldest = packets.removeFirst()
      next = oldest.end
      statistics.discarded += Self.duration(of: oldest.length)
    }
  }

  /// Adds to `ready`. `due` is the position that should come next.
  private func produce(with decoder: PlayoutDecoder, due: Int64) {
    guard let packet = packets.first else { return makeUp(Self.concealmentStep, with: decoder) }
    let gap = packet.position - next
    // A pause can have any length, so the delay is put right there at no cost.
    let isPaused = madeUp >= Self.pauseLength
    let missing = isPaused ? packet.position - due : gap - madeUp
    if isPaused {
      readyEnd = packet.frame.captureTime - Self.duration(of: max(0, missing))
      excess = 0
    }
    let isRecoverable = !isPaused && packet.hasRedundancy && gap >= packet.length && missing > 0
    let unrecoverable = missing - (isRecoverable ? packet.length : 0)
    if unrecoverable > 0 {
      makeUp(min(unrecoverable, Self.concealmentStep), with: decoder)
    } else if isRecoverable, let samples = decoder.recoverPacket(before: packet.frame) {
      append(samples, endingAt: packet.position, capturedUntil: packet.frame.captureTime)
    } else if let samples = decoder.decode(packets.removeFirst().frame) {
      let end = packet.frame.captureTime + Self.duration(of: packet.length)
      append(stretched(samples), endingAt: packet.end, capturedUntil: end)
    }
  }

  private func append(_ samples: [Int16], endingAt position: Int64, capturedUntil time: Instant) {
    ready += samples
    readyEnd = time
    next = position
    madeUp = 0
    hasStarted = true
  }

  private func makeUp(_ length: Int64, with decoder: PlayoutDecoder) {
    let samples =
      madeUp < Self.pauseLength
      ? decoder.conceal(length: Int(length)) : [Int16](repeating: 0, count: Int(length) * AudioFrame.channels)
    let made = Int64(samples.count / AudioFrame.channels)
    ready += samples
    readyEnd += Self.duration(of: made)
    madeUp += made
    if hasStarted { statistics.concealed += Self.duration(of: made) }
  }

  private func stretched(_ samples: [Int16]) -> [Int16] {
    packetsSinceStretch += 1
    let spacing = abs(excess) > Self.hurriedExcess ? Self.packetsPerStretch.hurried : Self.packetsPerStretch.gentle
    guard packetsSinceStretch >= spacing, !(0...Int64([Int16].maxPeriod)).contains(excess) else { return samples }
    let changed = excess > 0 ? samples.shortenedByOnePeriod() : samples.lengthenedByOnePeriod()
    excess += Int64((changed.count - samples.count) / AudioFrame.channels)
    packetsSinceStretch = 0
    return changed
  }

  private static func duration(of length: Int64) -> Duration { .ticks(length, rate: AudioFrame.sampleRate) }
}
