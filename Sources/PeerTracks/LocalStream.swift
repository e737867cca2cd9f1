import Basics
import Synchronization

/// Audio and video to send. Each is encoded once, however many connections send it.
///
/// Give it frames in real time, from any thread, stamped with `Instant.now` or the time of their capture.
public final class LocalStream: Sendable {
  private static let lowerLayerScales = [0.5, 0.25]

  let audio: LocalTrack<AudioPipeline>?
  let video: LocalTrack<VideoPipeline>?
  /// Of a simulcast. One that no connection sends costs nothing.
  private let lowerVideo: [LocalTrack<VideoPipeline>]
  package let configuration: MediaConfiguration
  /// Whether its user gives it encoded frames, so that it can do without an encoder.
  private let isEncoded: Bool
  /// What is known of the frames that its user has encoded.
  let encodedInput = Mutex<(videoSize: VideoSize?, audioFramesDropped: Int)>((nil, 0))
  /// Fails when an encoder does.
  package let failure = Promise<Never>()

  /// A stream that takes raw frames, and encodes each once for all its connections.
  public convenience init(
    kinds: Set<MediaKind> = [.audio, .video], configuration: MediaConfiguration = MediaConfiguration()
  ) {
    self.init(kinds: kinds, videoCodecs: [configuration.codecs.video], configuration: configuration)
  }

  /// The codecs are offered in that order. Without `audioCodecs`, audio is in the configuration's codec.
  package convenience init(
    kinds: Set<MediaKind>, videoCodecs: [MediaCodec], audioCodecs: [MediaCodec]? = nil,
    configuration: MediaConfiguration
  ) {
    let audio = (audioCodecs ?? [configuration.codecs.audio]).filter { $0.kind == .audio }
    let video = videoCodecs.filter { $0.kind == .video }
    self.init(
      codecs: (audio + video).filter { kinds.contains($0.kind) }, isEncoded: false, configuration: configuration)
  }

  package init(codecs: [MediaCodec], isEncoded: Bool, configuration: MediaConfiguration) {
    self.configuration = configuration
    self.isEncoded = isEncoded
    audio = LocalTrack(
      codecs.filter { $0.kind == .audio }.map { [failure] in
        AudioPipeline(codec: $0, configuration: configuration, failure: failure)
      })
    let scales = [1] + (configuration.sendsSimulcast && !isEncoded ? Self.lowerLayerScales : [])
    let layers = scales.compactMap { [failure] scale in
      LocalTrack(
        codecs.filter { $0.kind == .video }.map {
          VideoPipeline(codec: $0, scale: scale, configuration: configuration, failure: failure)
        })
    }
    video = layers.first
    lowerVideo = Array(layers.dropFirst())
  }

  var audioPipelines: [AudioPipeline] { audio?.pipelines ?? [] }
  var videoPipelines: [VideoPipeline] { (video?.pipelines ?? []) + lowerVideo.flatMap(\.pipelines) }
  package var lowerLayers: [any TrackSource] { lowerVideo }

  package var sources: [MediaKind: any TrackSource] {
    var sources: [MediaKind: any TrackSource] = [:]
    sources[.audio] = audio
    sources[.video] = video
    return sources
  }

  /// For a connection to send. `streamName` is nil for its main stream.
  package func tracks(streamName: String? = nil) throws(TrackError) -> [Track] {
    if let streamName, !Track.isValid(streamName: streamName) { throw .invalidStreamName(streamName) }
    let tracks = [Track](sources, lowerLayers: lowerLayers, streamName: streamName)
    for track in tracks where !isEncoded {
      let codecs = track.source.codecs
      if !codecs.contains(where: configuration.codecs.canEncode) { throw .noEncoder(codecs[0]) }
    }
    return tracks
  }

  /// Set once H.264 for Kurento has been encoded.
  package var fixedFormat: KurentoProfile.Format? { videoPipelines.lazy.compactMap(\.fixedFormat).first }

  /// Call it before a connection to Kurento sends the stream.
  package func follow(_ profile: KurentoProfile) {
    for pipeline in videoPipelines { pipeline.follow(profile) }
  }

  /// Video frames that an encoder could not take, and encoded frames that could not be sent.
  public var framesDropped: Int {
    videoPipelines.reduce(encodedInput.withLock { $0.audioFramesDropped }) {
      $0 + ($1.encoderStatus?.framesDropped ?? 0)
    }
  }

  /// Sends a picture. Call it in real time.
  public func send(_ video: VideoFrame) { send(VideoSample(picture: video, frameRate: configuration.frameRate)) }

  /// Sends audio. Call it in real time.
  public func send(_ audio: AudioFrame) {
    for pipeline in audioPipelines { pipeline.send(audio) }
  }

  /// Muted audio goes out as silence, and muted video as black, so that the connection stays as it is. Encoded video
  /// in a codec that has no encoder here pauses instead.
  public func setMuted(_ isMuted: Bool, _ kind: MediaKind) {
    switch kind {
    case .audio: for pipeline in audioPipelines { pipeline.setMuted(isMuted) }
    case .video: for pipeline in videoPipelines { pipeline.setMuted(isMuted) }
    }
  }
}

extension LocalStream: MediaOutlet {
  package var videoLimit: Int? { video?.pipelines.compactMap(\.fanout.path.videoLimit).min() }

  package var mayWait: Bool {
    (audioPipelines.map(\.fanout) + videoPipelines.map(\.fanout)).allSatisfy { $0.isEmpty || $0.path.mayWait }
  }

  package func decodingNeed(whenOffered codec: MediaCodec) -> DecodingNeed {
    videoPipelines.map { $0.decodingNeed(whenOffered: codec) }.max() ?? .none
  }

  package func send(_ sample: VideoSample) {
    for pipeline in videoPipelines { pipeline.send(sample) }
  }

  package func send(encodedAudio packet: EncodedFrame) {
    for pipeline in audioPipelines { pipeline.send(encoded: packet) }
  }
}
