import Basics

/// Frames that the user has encoded go out as they are.
extension LocalStream {
  /// A stream for encoded frames, with a track for each codec that is given. It needs no encoder.
  public convenience init(
    encodedAudio audio: MediaCodec? = nil, encodedVideo video: MediaCodec?,
    configuration: MediaConfiguration = MediaConfiguration()
  ) throws(TrackError) {
    if let audio, audio.kind != .audio { throw .wrongKind(audio, expected: .audio) }
    if let video, video.kind != .video { throw .wrongKind(video, expected: .video) }
    self.init(codecs: [audio, video].compactMap { $0 }, isEncoded: true, configuration: configuration)
  }

  /// Sends one audio packet, or one whole video frame. H.264 and H.265 are in Annex B form, with no B-frames.
  ///
  /// It throws for a frame that is malformed or in another codec than the stream's. Video that cannot be decoded for
  /// want of a key frame, and audio whose time has been sent already, count in `framesDropped`.
  public func send(encoded frame: EncodedFrame) throws(TrackError) {
    let codec = frame.mediaCodec
    if let pipeline = audio?.pipeline(for: codec) {
      guard pipeline.send(encoded: try frame.checked()) else {
        return encodedInput.withLock { $0.audioFramesDropped += 1 }
      }
    } else if let pipeline = video?.pipeline(for: codec) {
      let frame = try frame.checked()
      let size = encodedInput.withLock { input in
        if frame.isKeyFrame { input.videoSize = codec.bitstream.size(ofKeyFrame: frame.data) }
        return input.videoSize ?? (configuration.size.isUsable ? configuration.size : MediaConfiguration().size)
      }
      pipeline.send(VideoSample(original: frame, size: size, frameRate: configuration.frameRate), countsSkips: true)
    } else {
      guard let source = sources[codec.kind] else { throw .missingKind(codec.kind) }
      throw .wrongCodec(codec, expected: source.codecs)
    }
  }

  /// Whether a receiver waits for a key frame. Read it before each frame that you encode.
  ///
  /// However many receivers ask, it stays false for 300 ms after a key frame, unless frames were dropped.
  public var needsKeyFrame: Bool { videoPipelines.contains(where: \.wantsKeyFrameFromSource) }

  /// The most that the slowest connection takes, in bits per second. Nil while nothing limits it.
  public func availableBitrate(for kind: MediaKind) -> Int? {
    switch kind {
    case .audio: configuration.audioLimit(on: audioPipelines.compactMap(\.fanout.path.audioLimit).min())
    case .video: configuration.videoLimit(on: videoLimit)
    }
  }
}
