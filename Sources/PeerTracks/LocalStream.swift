import Basics

/// Sound and pictures to send. Each is encoded once, however many connections send it.
///
/// Give it frames in real time, from any thread, stamped with `Instant.now` or the time of their capture.
public final class LocalStream: Sendable {
  let audio: AudioPipeline?
  let video: VideoTrack?
  /// Fails when an encoder does.
  package let failure = Promise<Never>()

  public convenience init(
    kinds: Set<MediaKind> = [.audio, .video], configuration: MediaConfiguration = MediaConfiguration()
  ) {
    self.init(kinds: kinds, videoCodecs: [MediaCodec(configuration.videoCodec)], configuration: configuration)
  }

  /// `videoCodecs` are offered in that order.
  package init(kinds: Set<MediaKind>, videoCodecs: [MediaCodec], configuration: MediaConfiguration) {
    audio = kinds.contains(.audio) ? AudioPipeline(configuration: configuration, failure: failure) : nil
    video =
      kinds.contains(.video) ? VideoTrack(codecs: videoCodecs, configuration: configuration, failure: failure) : nil
  }

  package var feeds: [MediaKind: any TrackSource] {
    var feeds: [MediaKind: any TrackSource] = [:]
    (feeds[.audio], feeds[.video]) = (audio, video)
    return feeds
  }

  /// For a connection to send. `streamName` is nil for its main stream.
  package func tracks(streamName: String? = nil) throws(TrackError) -> [Track] {
    if let streamName, !Track.isValid(streamName: streamName) { throw .invalidStreamName(streamName) }
    if let video, video.codecs == [.h264], video.configuration.h264 == nil { throw .noH264Encoder }
    return [Track](feeds, streamName: streamName)
  }

  /// Set once H.264 for Kurento has been encoded.
  package var fixedFormat: KurentoProfile.Format? { video?.lanes.lazy.compactMap(\.fixedFormat).first }

  /// Call it before a connection to Kurento sends the stream.
  package func follow(_ profile: KurentoProfile) {
    for lane in video?.lanes ?? [] { lane.follow(profile) }
  }

  /// Pictures that an encoder had no time for.
  public var framesDropped: Int { video?.lanes.reduce(0) { $0 + $1.status.framesDropped } ?? 0 }

  public func send(_ picture: VideoFrame) {
    send(VideoSample(picture: picture, frameRate: video?.configuration.frameRate ?? 30))
  }

  public func send(_ sound: AudioFrame) { audio?.send(sound) }

  /// Muted audio goes out as silence, and muted video as black, so that the connection stays as it is.
  public func setMuted(_ isMuted: Bool, _ kind: MediaKind) {
    switch kind {
    case .audio: audio?.isMuted.store(isMuted, ordering: .relaxed)
    case .video: for lane in video?.lanes ?? [] { lane.setMuted(isMuted) }
    }
  }
}

extension LocalStream: MediaOutlet {
  package func pictureNeed(whenOffered codec: MediaCodec) -> PictureNeed {
    video?.lanes.map { $0.pictureNeed(whenOffered: codec) }.max() ?? .none
  }

  package func send(_ sample: VideoSample) {
    for lane in video?.lanes ?? [] { lane.send(sample) }
  }

  package func send(opus packet: EncodedFrame) { audio?.send(opus: packet) }
}
