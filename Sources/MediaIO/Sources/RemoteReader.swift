import Basics
import CFFmpeg

/// Reads a remote stream. Its frames are copied, and a wish for a key frame goes to whoever makes them.
final class RemoteReader: SourceReader {
  /// A track that was negotiated may never come.
  private static let maxVideoWait = Duration.seconds(5)
  private static let maxAudioWait = Duration.seconds(1)
  /// After this long the far end evidently sends no key frames on request, and one is made here.
  private static let maxKeyFrameWait = Duration.seconds(3)
  /// While frames are being encoded, only a key frame can bring copying back.
  private static let maxEncodedGroup = Duration.seconds(10)

  private(set) var summary = SourceSummary(tracks: [], isLive: true)
  private let name: String
  private let options: SourceOptions
  private let interrupter: Interrupter
  private let inbox: StreamInbox
  private let receiving: Task<Void, Never>
  private var audio: (codec: MediaCodec, input: AudioInput)?
  private var video: (codec: MediaCodec, size: VideoSize?, input: VideoInput)?
  private var frames = Queue<SourceFrame>()
  private var lastKeyFrame = Instant.now
  private var wantsKeyFrameSince: Instant?
  private var lastRequest = Instant.zero

  init(_ stream: RemoteStream, options: SourceOptions, interrupter: Interrupter) {
    name = stream.name
    self.options = options
    self.interrupter = interrupter
    inbox = StreamInbox(wantedKinds: options.kinds, waits: stream.waits)
    receiving = interrupter.run { [inbox] in
      var ending = "It was stopped."
      do { try await stream.receive(inbox) } catch { if !Task.isCancelled { ending = "\(error)" } }
      inbox.state.update { $0.ending = ending }
    }
  }

  deinit { receiving.cancel() }

  /// Returns false at the deadline.
  func waitForConnection(until deadline: Instant) throws(SourceError) -> Bool {
    let connection = try wait(until: deadline) { $0.connection }
    guard !interrupter.isStopped else { throw .stalled(name: name) }
    return connection != nil
  }

  /// Call it once there is a connection.
  func findTracks() throws(SourceError) {
    guard let (since, codecs, _) = inbox.state.read({ $0.connection }) else { return }
    let first = try codecs[.video] == nil ? nil : wait(until: since + Self.maxVideoWait) { $0.frames.first }
    if let codec = first?.mediaCodec ?? codecs[.video] {
      var track = try prepareVideo(codec, size: first?.videoSize).track
      track.details = first?.videoSize?.description ?? "no picture yet"
      summary.tracks.append(track)
    }
    // Some servers agree to audio that their stream lacks, and others take no stream until each track has begun.
    guard let codec = codecs[.audio] else { return }
    if first != nil, try wait(until: .now + Self.maxAudioWait, for: { $0.hasAudio ? true : nil }) == nil { return }
    summary.tracks.append(try prepareAudio(codec).track)
  }

  func next(_ demand: DecodingDemand) throws(SourceError) -> SourceFrame? {
    while frames.isEmpty {
      guard let frame = try wait(for: { $0.takeFrame() }) else { return nil }
      let results = frame.mediaCodec.kind == .audio ? try read(audio: frame, demand) : try read(video: frame, demand)
      for result in results { frames.append(result) }
    }
    return frames.popFirst()
  }

  private func read(audio frame: EncodedFrame, _ demand: DecodingDemand) throws(SourceError) -> [SourceFrame] {
    guard let audio else { return [] }
    let input = frame.mediaCodec == audio.codec ? audio.input : try prepareAudio(frame.mediaCodec)
    return input.frames(from: Packet(frame), demand)
  }

  private func read(video frame: EncodedFrame, _ demand: DecodingDemand) throws(SourceError) -> [SourceFrame] {
    if frame.isKeyFrame {
      lastKeyFrame = .now
      wantsKeyFrameSince = nil
      let size = frame.videoSize ?? video?.size
      if frame.mediaCodec != video?.codec || size != video?.size { _ = try prepareVideo(frame.mediaCodec, size: size) }
    }
    let need = need(for: demand(frame.mediaCodec), isKeyFrame: frame.isKeyFrame)
    return video?.input.frames(from: Packet(frame)) { _ in need } ?? []
  }

  /// The sender is asked for a little less, since copying resumes only on a path that has room to spare.
  func keep(under limit: Int?) { inbox.state.read { $0.connection }?.sender.limitRate(limit.map { $0 / 20 * 17 }) }

  private static var timeline: TrackTimeline { TrackTimeline(maxPause: .seconds(600)) }

  private func need(for demand: DecodingNeed, isKeyFrame: Bool) -> DecodingNeed {
    let now = Instant.now
    if demand == .always {
      if now - max(lastKeyFrame, lastRequest) > Self.maxEncodedGroup { askForKeyFrame() }
      return .always
    }
    guard demand == .untilKeyFrame, !isKeyFrame else {
      wantsKeyFrameSince = nil
      return .none
    }
    if wantsKeyFrameSince == nil || now - lastRequest > .seconds(1) { askForKeyFrame() }
    let since = wantsKeyFrameSince ?? now
    wantsKeyFrameSince = since
    return now - since > Self.maxKeyFrameWait ? .untilKeyFrame : .none
  }

  private func askForKeyFrame() {
    lastRequest = .now
    inbox.state.read { $0.connection }?.sender.askForKeyFrame()
  }

  private func prepareAudio(_ codec: MediaCodec) throws(SourceError) -> AudioInput {
    let parameters = CodecParameters(codec)
    let input = withExtendedLifetime(parameters) {
      AudioInput(parameters.pointer, timeBase: FFmpeg.nanoseconds, options: options, timeline: Self.timeline)
    }
    guard let input else { throw .noDecoder(name: name, codec: codec.name) }
    audio = (codec, input)
    return input
  }

  private func prepareVideo(_ codec: MediaCodec, size: VideoSize?) throws(SourceError) -> VideoInput {
    let parameters = CodecParameters(codec, size: size)
    let input = withExtendedLifetime(parameters) {
      VideoInput(
        parameters.pointer, timeBase: FFmpeg.nanoseconds, frameRate: 30,
        shape: options.shape, options: options,
        timeline: Self.timeline)
    }
    guard let input else { throw .noDecoder(name: name, codec: codec.name) }
    video = (codec, size, input)
    return input
  }

  /// Nil at the deadline, and once the source is stopped.
  private func wait<Value>(until deadline: Instant? = nil, for take: (inout StreamInbox.State) -> Value?)
    throws(SourceError) -> Value?
  {
    let outcome = inbox.state.wait(until: deadline) { state -> Result<Value, SourceError>? in
      state.ending.map { .failure(.streamUnavailable(name: name, reason: $0)) } ?? take(&state).map { .success($0) }
    }
    return interrupter.isStopped ? nil : try outcome?.get()
  }
}
