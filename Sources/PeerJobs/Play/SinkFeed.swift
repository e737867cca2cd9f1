import Basics
import MediaIO
import PeerTracks
import Synchronization

/// Takes what is received to a pipe or a server. The first stream decides how, since a container states its tracks once.
final class SinkFeed: Sendable {
  /// A server's viewers can start only at a key frame, and a browser sends one only when asked. A publisher is asked less
  /// often than the encoder here, since it may have to encode for that.
  private static let keyFrameInterval = (encoded: Duration.seconds(2), copied: Duration.seconds(4))
  /// Copied video follows its audio's delay by this much with each frame, unless it is far off.
  private static let delayStep = Duration.milliseconds(1)
  private static let maxDelayError = Duration.milliseconds(30)

  /// Fails when the sink can no longer be fed.
  let failure: Promise<Never>
  let mix: RoomMix
  private let encoders: LocalEncoders?
  private let watching: Subscription?

  init(_ job: PlayJob, of streams: LiveStreams, startingWith first: [RemoteTrack], into writer: SinkWriter) throws {
    let sent = first.first(of: .video)?.mediaCodec
    let hasVideo = job.playedKinds.contains(.video) && (!job.isSolo || sent != nil || job.playedKinds.count == 1)
    let isUnchanged = job.isSolo && job.size == nil && job.frameRate == nil
    let copied = job.videoCodecs.first { isUnchanged && hasVideo && $0 == sent }
    let layout = hasVideo && copied == nil ? job.layout : nil
    let encoders = layout.flatMap { layout in
      job.videoCodecs.first.map { LocalEncoders([$0], frameRate: layout.frameRate) }
    }
    let failure = encoders?.stream.failure ?? Promise()
    let isServer = job.sink.isServer
    writer.begin(withVideo: hasVideo)
    if let encoders, let track = encoders.tracks.first {
      _ = Self.pass(track, to: writer, keyFrameInterval: isServer ? Self.keyFrameInterval.encoded : nil) { $0 }
      encoders.start()
    }
    mix = try RoomMix(of: streams, hasAudio: job.playedKinds.contains(.audio), layout: layout, dropped: writer.count) {
      switch ($0, encoders) {
      case (.audio(let audio), _): writer.add(.audio(audio))
      case (.video(let picture), nil): writer.add(.picture(picture))
      case (.video, let encoders?): writer.count(encoders.send($0))
      }
    }
    self.encoders = encoders
    self.failure = failure
    let copier: LiveStreams.Watcher = { [voices = mix.voices] stream in
      guard let track = stream.tracks.first(of: .video) else { return nil }
      let shift = Self.shifter(following: { voices.delay(of: stream) })
      return Self.pass(track, to: writer, keyFrameInterval: isServer ? Self.keyFrameInterval.copied : nil) { frame in
        guard frame.mediaCodec != copied else { return shift(frame) }
        failure.fail(VideoChanged(user: stream.origin.user, codec: frame.mediaCodec))
        return nil
      }
    }
    watching = layout == nil ? streams.watch(copier) : nil
    guard hasVideo else { return }
    let how = copied.map { "copied as \($0.name)" } ?? job.videoCodecs.first.map { "encoded as \($0.name)" }
    Log.info("The video is \(how ?? "decoded").")
  }

  func finish() async {
    mix.stop()
    watching?.cancel()
    await encoders?.finish()
  }

  private static func pass(
    _ track: RemoteTrack, to writer: SinkWriter, keyFrameInterval: Duration?,
    prepare: @escaping @Sendable (EncodedFrame) -> EncodedFrame?
  ) -> Subscription {
    let lastKeyFrame = Monitor(Instant.now)
    let take: @Sendable (EncodedFrame) -> Bool = { [weak track] frame in
      let isOverdue = lastKeyFrame.updateQuietly { last in
        let isOverdue = !frame.isKeyFrame && keyFrameInterval.map { .now - last >= $0 } == true
        if frame.isKeyFrame || isOverdue { last = .now }
        return isOverdue
      }
      if isOverdue { track?.requestKeyFrame() }
      return prepare(frame).map { writer.add(.encodedVideo($0)) } ?? true
    }
    return track.onEncodedFrame(take, dropped: writer.count, ending: {})
  }

  /// Moves frames to the time at which their audio is played, in steps too small to see.
  private static func shifter(following audioDelay: @escaping @Sendable () -> Duration?)
    -> @Sendable (EncodedFrame) -> EncodedFrame
  {
    let current = Monitor<Duration?>(nil)
    return { frame in
      let wanted = audioDelay()
      var shifted = frame
      shifted.captureTime += current.updateQuietly { current in
        var delay = current ?? wanted ?? .zero
        let error = (wanted ?? delay) - delay
        delay += error.magnitude > maxDelayError ? error : error.clamped(to: .zero - delayStep...delayStep)
        current = delay
        return delay
      }
      return shifted
    }
  }
}

private struct VideoChanged: DescribedError {
  let user: String
  let codec: MediaCodec

  var description: String {
    "\(user.quoted) now sends \(codec.name) video, which the stream did not start with. Play again, or give "
      + "\(option("size", swift: "PlayJob.size")), so that any video is encoded."
  }
}
