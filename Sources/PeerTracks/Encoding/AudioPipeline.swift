import Basics
import PeerRuntime
import RTP
import Synchronization

/// A stream's audio in one codec. Encoding takes a fraction of a millisecond, so it runs on the caller's thread.
final class AudioPipeline: Pipeline {
  private struct State {
    var isMuted = false
    var framer = AudioFramer()
    var packetizer = Packetizer(start: .now)
    var encoder: (any AudioEncoder)?
    /// For a source whose own packets cannot be sent.
    var decoder: TrackDecoder?
    /// Where the last packet ended.
    var end: Instant?
  }

  let codec: MediaCodec
  let fanout = Fanout()
  private let configuration: MediaConfiguration
  private let failure: Promise<Never>
  private let state = Mutex(State())

  init(codec: MediaCodec, configuration: MediaConfiguration, failure: Promise<Never>) {
    self.codec = codec
    self.configuration = configuration
    self.failure = failure
  }

  var encoderStatus: EncoderStatus? { nil }

  func requestKeyFrame() {}
  func setMuted(_ isMuted: Bool) { state.withLock { $0.isMuted = isMuted } }

  func send(_ audio: AudioFrame) { state.withLock { encode(audio, with: &$0) } }

  /// Copies the source's own frame if it can. Returns false if any of it is dropped, as malformed or as too old.
  @discardableResult
  func send(encoded frame: EncodedFrame) -> Bool {
    guard let duration = frame.audioDuration else { return false }
    return state.withLock { state in
      if state.isMuted {
        sendSilence(for: duration, from: frame.captureTime, with: &state)
        return true
      }
      let packets = frame.mediaCodec == codec ? frame.audioPackets : []
      guard !packets.isEmpty else { return transcode(frame, with: &state) }
      state.framer.reset()
      return packets.count { emit($0, with: &state) } == packets.count
    }
  }

  private func encode(_ audio: AudioFrame, with state: inout State) {
    let frames = state.framer.add(
      state.isMuted ? .silence(length: audio.length, captureTime: audio.captureTime) : audio)
    guard !fanout.isEmpty else { return }
    do {
      let encoder = try state.encoder ?? configuration.codecs.makeAudioEncoder(codec)
      state.encoder = encoder
      let path = fanout.path
      let limit = configuration.audioLimit(on: path.audioLimit)
      encoder.adapt(bitrate: min(configuration.audioBitrate, limit ?? .max), loss: path.loss)
      for frame in frames { emit(try encoder.encode(frame), with: &state) }
    } catch {
      failure.fail(error)
    }
  }

  private func transcode(_ frame: EncodedFrame, with state: inout State) -> Bool {
    guard !fanout.isEmpty else { return true }
    let decoder = state.decoder ?? TrackDecoder(codecs: configuration.codecs)
    state.decoder = decoder
    let decoded = decoder.decode(frame) ?? []
    for case .audio(let audio) in decoded { encode(audio, with: &state) }
    return !decoded.isEmpty
  }

  private func sendSilence(for duration: Duration, from time: Instant, with state: inout State) {
    let silence = AudioFrame.silence(length: Int(duration.ticks(rate: AudioFrame.sampleRate)), captureTime: time)
    guard !configuration.codecs.canEncode(codec) else { return encode(silence, with: &state) }
    for frame in state.framer.add(silence) {
      emit(
        EncodedFrame(codec, data: codec.bitstream.silence, isKeyFrame: true, captureTime: frame.captureTime),
        with: &state)
    }
  }

  /// Containers round their times, and a receiver hears any step that is not the length of a packet.
  ///
  /// Returns false for a packet whose time has been sent already.
  @discardableResult
  private func emit(_ packet: EncodedFrame, with state: inout State) -> Bool {
    var packet = packet
    let duration = packet.audioDuration ?? AudioFramer.frameDuration
    if let end = state.end {
      guard packet.captureTime > end - max(duration, AudioFramer.frameDuration) else { return false }
      if packet.captureTime < end + AudioFramer.frameDuration { packet.captureTime = end }
    }
    state.end = packet.captureTime + duration
    fanout.send(state.packetizer.packetize(packet))
    return true
  }
}
