import Basics
import MediaIO
import RoomSignaling

/// Records a room as one stream, from the first arrival on.
actor MixRecorder {
  /// What the files are called.
  private static let user = "mix"

  private let streams = LiveStreams()
  private let encoders: LocalEncoders
  private let layout: RoomMix.Layout?
  private let recorders: StreamRecorders
  private var mix: RoomMix?

  init(_ job: RecordJob, report: @escaping Recording.Report) {
    layout = job.kinds.contains(.video) ? RoomMix.Layout(size: job.mixSize, frameRate: job.mixFrameRate) : nil
    encoders = LocalEncoders(job.kinds.map(job.encodedCodec), frameRate: layout?.frameRate)
    recorders = StreamRecorders(job.options(user: Self.user), report: report)
  }

  /// Throws when a file or an encoder fails.
  func waitForFailure() async throws {
    try await Promise<Void>().value(unless: [recorders.failure, encoders.stream.failure])
  }

  @Sendable func receive(_ stream: PublishedStream, in session: any MediaSession) async throws {
    if mix == nil {
      mix = try RoomMix(of: streams, hasAudio: true, layout: layout, dropped: recorders.count) { [self] frame in
        recorders.count(encoders.send(frame))
      }
      recorders.follow(encoders.tracks)
      encoders.start()
    }
    try await streams.receive(stream, in: session)
  }

  /// Returns once the last file is whole.
  func finish() async throws {
    mix?.stop()
    await encoders.finish()
    await recorders.drain()
    try await recorders.finish()
  }
}
