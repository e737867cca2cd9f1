import Basics
import PeerRuntime
import RTP
import Synchronization

/// A stream's sound as Opus. Encoding takes a fraction of a millisecond, so it runs on the caller's thread.
final class AudioPipeline: TrackSource {
  private struct Encoding {
    var framer = AudioFramer()
    var packetizer = Packetizer(kind: .audio, start: .now)
    var encoder: OpusEncoder?
    /// Where the last packet ended.
    var end: Instant?
  }

  let codecs = [MediaCodec.opus]
  let isMuted = Atomic(false)
  private let bitrate: Int
  private let failure: Promise<Never>
  private let fanout = Fanout()
  private let encoding = Mutex(Encoding())

  init(configuration: MediaConfiguration, failure: Promise<Never>) {
    bitrate = min(configuration.audioBitrate, configuration.audioBandwidthLimit ?? .max)
    self.failure = failure
  }

  func subscribe(to codec: MediaCodec, on loop: MediaLoop, deliver: @escaping @Sendable (PacketBatch) -> Void)
    -> Subscription
  {
    fanout.subscribe(on: loop, deliver: deliver)
  }

  func requestKeyFrame(in codec: MediaCodec) {}

  func send(_ sound: AudioFrame) {
    let sound =
      isMuted.load(ordering: .relaxed) ? .silence(length: sound.length, captureTime: sound.captureTime) : sound
    encoding.withLock { encoding in
      let frames = encoding.framer.add(sound)
      guard !fanout.isEmpty else { return }
      do {
        if encoding.encoder == nil { encoding.encoder = try OpusEncoder() }
        let path = fanout.path
        encoding.encoder?.adapt(bitrate: min(bitrate, path.audioLimit ?? .max), loss: path.loss)
        for frame in frames {
          if let packet = try encoding.encoder?.encode(frame) { emit(packet, length: frame.length, with: &encoding) }
        }
      } catch {
        failure.fail(error)
      }
    }
  }

  func send(opus packet: EncodedFrame) {
    guard let length = Opus.length(of: packet.data.span), packet.data.count <= Opus.maxPacket else { return }
    guard !isMuted.load(ordering: .relaxed) else {
      return send(.silence(length: length, captureTime: packet.captureTime))
    }
    encoding.withLock { encoding in
      encoding.framer.reset()
      emit(packet, length: length, with: &encoding)
    }
  }

  /// Containers round their times, and a receiver hears any step that is not the length of a packet.
  private func emit(_ packet: EncodedFrame, length: Int, with encoding: inout Encoding) {
    var packet = packet
    let duration = Duration.ticks(Int64(length), rate: AudioFrame.sampleRate)
    if let end = encoding.end {
      guard packet.captureTime > end - max(duration, .milliseconds(20)) else { return }
      if packet.captureTime < end + .milliseconds(20) { packet.captureTime = end }
    }
    encoding.end = packet.captureTime + duration
    fanout.send(encoding.packetizer.packetize(packet))
  }
}
