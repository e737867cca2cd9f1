import Basics
import MediaIO
import PeerTracks
import Synchronization

/// Takes a source's media to a recorder: as it is where a file can hold that, and through an encoder otherwise.
final class SourceRecorder: MediaOutlet {
  private struct Video {
    var awaitsKeyFrame = true
    /// Of the last frame that was in order.
    var latestTime = Instant.zero
  }

  let recorder: Recorder
  let mayWait = true
  private let frameOrder: FrameOrder
  private let encoders: LocalEncoders
  private let video = Mutex(Video())

  init(_ sources: OpenSources, order: FrameOrder, for job: RecordJob, user: String, report: @escaping Recording.Report)
  {
    let encoders = LocalEncoders(job.kinds.map(job.encodedCodec))
    var options = job.options(user: user)
    // Most cameras that are not there yet turn out to send H.264.
    options.codecs = sources.kinds.map { kind in
      guard let track = sources.tracks.first(where: { $0.kind == kind }) else { return kind == .video ? .h264 : .opus }
      return track.copiedAs ?? job.encodedCodec(of: kind)
    }
    recorder = Recorder(options) { event in
      if let event = Recording.Event(event, user: user) { report(event) }
      if case .needsKeyFrame = event { encoders.requestKeyFrame() }
    }
    frameOrder = order
    self.encoders = encoders
    for track in encoders.tracks { _ = track.onEncodedFrame(recorder.add, dropped: recorder.count, ending: {}) }
    encoders.start()
  }

  /// Fails when an encoder does.
  var failure: Promise<Never> { encoders.stream.failure }

  /// Returns once the last file is whole. A slow disk is waited for until the task is cancelled, and briefly after that.
  func finish() async throws {
    await encoders.finish()
    recorder.close()
    try? await recorder.finished.value
    try await recorder.finish()
  }

  func decodingNeed(whenOffered codec: MediaCodec) -> DecodingNeed { .none }

  func send(_ sample: VideoSample) {
    guard var frame = sample.original else { return encoders.stream.send(sample) }
    video.withLock { video in
      video.awaitsKeyFrame = (video.awaitsKeyFrame || sample.followsGap) && !frame.isKeyFrame
      guard !video.awaitsKeyFrame else { return recorder.count(DropCounts(MediaDrop(.video, .noKeyFrame))) }
      if let lead = frameOrder.lead {
        frame.captureTime = video.latestTime - lead
      } else {
        video.latestTime = frame.captureTime
      }
      video.awaitsKeyFrame = !recorder.add(frame)
    }
  }

  func send(_ audio: AudioFrame) { encoders.stream.send(audio) }

  func send(encodedAudio packet: EncodedFrame) { _ = recorder.add(packet) }
}
