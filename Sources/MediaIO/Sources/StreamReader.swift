import Basics
import CFFmpeg

/// Reads a remote stream. Its frames are copied, and a wish for a key frame goes to whoever makes them.
final class StreamReader: SourceReader {
  /// A track that was negotiated may never come.
  private static let waitForPicture = Duration.seconds(5)
  private static let waitForSound = Duration.seconds(1)
  /// After this long the far end evidently sends no key frames on request, and one is made here.
  private static let waitForKeyFrame = Duration.seconds(3)
  /// While pictures are being encoded, only a key frame can bring copying back.
  private static let maxEncodedGroup = Duration.seconds(10)

  private(set) var summary = SourceSummary(tracks: [], isLive: true)
  private let name: String
  private let options: SourceOptions
  private let interrupter: Interrupter
  private let inbox: StreamInbox
  private var audio: AudioInput?
  private var video: (codec: MediaCodec, size: VideoSize?, input: VideoInput)?
  private var items = Queue<SourceItem>()
  private var lastKeyFrame = Instant.now
  private var wantsKeyFrameSince: Instant?
  private var lastRequest = Instant.zero

  init(_ stream: RemoteStream, options: SourceOptions, interrupter: Interrupter) throws(SourceError) {
    (name, self.options, self.interrupter) = (stream.name, options, interrupter)
    inbox = StreamInbox(wantedKinds: options.kinds, waits: stream.waits)
    interrupter.run { [inbox] in
      var ending = "It was stopped."
      do { try await stream.receive(inbox) } catch { if !Task.isCancelled { ending = "\(error)" } }
      inbox.state.update { $0.ending = ending }
    }
    guard let (since, codecs, _) = try wait(for: { $0.connection }) else { throw .stalled(name: name) }
    let picture = try codecs[.video] == nil ? nil : wait(until: since + Self.waitForPicture) { $0.frames.first }
    if let codec = picture?.mediaCodec ?? codecs[.video] {
      var track = try prepareVideo(codec, size: picture?.pictureSize).track
      track.details = picture?.pictureSize?.description ?? "no picture yet"
      summary.tracks.append(track)
    }
    // Some servers agree to sound that their stream lacks, and others take no stream until each track has begun.
    guard codecs[.audio] != nil else { return }
    if picture != nil, try wait(until: .now + Self.waitForSound, for: { $0.hasSound ? true : nil }) == nil { return }
    let parameters = CodecParameters(audio: AV_CODEC_ID_OPUS)
    audio = withExtendedLifetime(parameters) {
      AudioInput(parameters.pointer, timeBase: FFmpeg.nanoseconds, options: options, timeline: Self.timeline)
    }
    guard let audio else { throw .noDecoder(name: name, codec: "opus") }
    summary.tracks.append(audio.track)
  }

  func next(_ demand: PictureDemand) throws(SourceError) -> SourceItem? {
    while items.isEmpty {
      guard let frame = try wait(for: { $0.takeFrame() }) else { return nil }
      let packet = Packet(frame.data, time: frame.captureTime)
      if frame.mediaCodec == .opus {
        for item in audio?.items(from: packet, demand) ?? [] { items.append(item) }
        continue
      }
      if frame.isKeyFrame {
        (lastKeyFrame, wantsKeyFrameSince) = (.now, nil)
        let size = frame.pictureSize ?? video?.size
        if frame.mediaCodec != video?.codec || size != video?.size {
          _ = try prepareVideo(frame.mediaCodec, size: size)
        }
      }
      let need = need(for: demand(frame.mediaCodec), isKeyFrame: frame.isKeyFrame)
      for item in video?.input.items(from: packet, { _ in need }) ?? [] { items.append(item) }
    }
    return items.popFirst()
  }

  /// The sender is asked for a little less, since copying resumes only on a path that has room to spare.
  func keep(under limit: Int?) { inbox.state.read { $0.connection }?.sender.limitRate(limit.map { $0 / 20 * 17 }) }

  private static var timeline: TrackTimeline { TrackTimeline(maxPause: .seconds(600)) }

  private func need(for demand: PictureNeed, isKeyFrame: Bool) -> PictureNeed {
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
    return now - since > Self.waitForKeyFrame ? .untilKeyFrame : .none
  }

  private func askForKeyFrame() {
    lastRequest = .now
    inbox.state.read { $0.connection }?.sender.askForKeyFrame()
  }

  private func prepareVideo(_ codec: MediaCodec, size: VideoSize?) throws(SourceError) -> VideoInput {
    let parameters = CodecParameters(video: codec == .h264 ? AV_CODEC_ID_H264 : AV_CODEC_ID_VP8, size: size)
    let input = withExtendedLifetime(parameters) {
      VideoInput(
        parameters.pointer, timeBase: FFmpeg.nanoseconds, frameRate: 30,
        shape: PictureShape(limit: options.size.map(PictureShape.Limit.fit) ?? .hd), options: options,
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
