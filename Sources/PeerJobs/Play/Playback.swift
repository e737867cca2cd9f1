import Basics
import MediaIO
import PeerTracks
import RTP
import RoomSignaling

/// A play job at work.
public actor Playback {
  /// How a playback is going.
  public struct Status: Sendable {
    /// How far its connection has come.
    public var state: Publication.State
    /// Those that were received and did not reach the sink, since the job began. An audio frame is 20 ms.
    public var framesDropped: [MediaKind: Int]
    /// By user.
    public var connections: [String: MediaStatistics]
    package var audio: PlayoutStatistics
    /// How often a speaker ran dry.
    public var underruns: Int
  }

  private static let maxFinishWait = Duration.seconds(1)

  private let job: PlayJob
  private let reception: Reception
  private let streams = LiveStreams()
  private let speaker: Speaker?
  private var voices: Voices?
  private var writer: SinkWriter?
  private var feed = Promise<SinkFeed>()
  private let isOpen = Monitor(false)
  private var hasEnded = false
  /// Of a pipe's earlier readers.
  private var past = (drops: DropCounts(), audio: PlayoutStatistics())
  /// Settles once the sink is known to be one.
  package nonisolated let opened = Promise<Void>()

  /// Nothing happens until `run`.
  public init(_ job: PlayJob) {
    self.job = job
    let choice = Reception.Choice(only: job.only, except: job.except, takesFurtherStreams: !job.isSolo)
    reception = Reception(job.plan, choice: choice, outcome: "played", clock: job.seat.clock)
    speaker = job.sink.speakerDevice.map { Speaker(device: $0) }
  }

  private var isSinkOpen: Bool { isOpen.read { $0 } }

  /// It is `live` while both the server and the sink are there.
  public var status: Status {
    get async {
      let received = await reception.state
      let connections = await reception.statistics
      var (drops, audio) = past
      if let writer { drops.add(writer.dropped) }
      if let voices { audio.add(voices.statistics) }
      let state: Publication.State =
        hasEnded ? .ended : isSinkOpen ? received : job.sink.isPipe ? .opening : .connecting
      return Status(
        state: state, framesDropped: [.audio: drops.frames(of: .audio), .video: drops.frames(of: .video)],
        connections: connections, audio: audio, underruns: speaker?.underruns ?? 0)
    }
  }

  /// Plays until the job's duration is over, the task is cancelled, or the reader of a pipe closes it.
  public func run() async throws {
    defer { hasEnded = true }
    try job.check()
    do {
      _ = try await within(job.duration ?? .seconds(Int32.max)) { try await self.keepPlaying() }
    } catch {
      guard Task.isCancelled else { throw error }
    }
  }

  private func keepPlaying() async throws {
    if let speaker { return try await play(through: speaker) }
    let awaitsNextReader = job.waits && job.sink != .standardOutput
    repeat {
      do { try await write() } catch SinkError.readerLeft {}
    } while awaitsNextReader && !Task.isCancelled
  }

  private func play(through speaker: Speaker) async throws {
    let voices = Voices()
    self.voices = voices
    let watching = streams.watch(voices.add)
    defer { watching.cancel() }
    let ends: [@Sendable () async throws -> Void] = [
      { try await self.keepOpen { try await speaker.play(whenOpen: $0, voices.mix) } },
      {
        try await self.opened.value
        try await self.keepReceiving(self.streams.receive)
      },
    ]
    try await race(ends)
  }

  /// Writes one stream to a pipe, or any number to a server.
  private func write() async throws {
    let writer = SinkWriter(to: job.sink, options: job.writerOptions)
    self.writer = writer
    feed = Promise()
    // Nothing is received for a pipe that nobody reads. A server is told the video's format, so it comes second.
    let mayReceive = Promise<Void>()
    if job.sink.isServer { mayReceive.succeed(()) }
    let writing = Task { [opened] in
      try await keepOpen { whenOpen in
        try await writer.run {
          opened.succeed(())
        } whenOpen: {
          whenOpen()
          mayReceive.succeed(())
        }
      }
    }
    let finish: @Sendable () async -> Void = { await self.finish(writing) }
    try await withCleanUp(finish) {
      let ending = Promise<Void>()
      Task { ending.settle(await writing.result) }
      let ends: [@Sendable () async throws -> Void] = [
        { try await ending.value },
        { try await Promise<Void>().value(unless: [await self.feed.value.failure]) },
        {
          try await mayReceive.value
          try await self.keepReceiving { try await self.receive($0, in: $1, for: writer) }
        },
      ]
      try await race(ends)
    }
  }

  private func receive(_ stream: PublishedStream, in session: any MediaSession, for writer: SinkWriter) async throws {
    let tracks = await session.receivedTracks
    if feed.result == nil {
      feed.settle(Result { try SinkFeed(job, of: streams, startingWith: tracks, into: writer) })
      voices = try feed.result?.get().mix.voices
    }
    try await streams.receive(stream, in: session)
  }

  /// A sink gets a moment to take what waits.
  private func finish(_ writing: Task<Void, any Error>) async {
    await (try? feed.result?.get())?.finish()
    writer?.close()
    let deadline = Task { [isSinkOpen] in
      if isSinkOpen { try await Task.sleep(for: Self.maxFinishWait) }
      writing.cancel()
    }
    _ = await writing.result
    deadline.cancel()
    if let writer = writer.take() { past.drops.add(writer.dropped) }
    if let voices = voices.take() { past.audio.add(voices.statistics) }
  }

  private func keepReceiving(_ receive: @escaping Reception.Receive) async throws {
    let address = try ServerAddress(job.url, as: job.seat)
    let news = "Playing \(address.contents) to \(job.sink.description.quoted)."
    try await reception.keepFollowing(address, waits: job.waits, news: news, receive: receive)
  }

  private typealias SinkUse = @Sendable (_ whenOpen: @escaping @Sendable () -> Void) async throws -> Void

  /// A speaker or a server is opened again after a failure.
  private func keepOpen(_ use: SinkUse) async throws {
    guard !job.sink.isPipe else { return try await attempt(use) {} }
    try await recovering(waits: job.waits, clock: job.seat.clock) { try await attempt(use, markWorking: $0) }
  }

  private func attempt(_ use: SinkUse, markWorking: @escaping @Sendable () -> Void) async throws {
    defer { isOpen.update { $0 = false } }
    try await use { [opened, isOpen] in
      markWorking()
      isOpen.update { $0 = true }
      opened.succeed(())
    }
  }
}

extension PlayJob {
  fileprivate var writerOptions: SinkWriter.Options {
    var options = SinkWriter.Options()
    options.format = format
    options.hasAudio = playedKinds.contains(.audio)
    options.audioFormat = audioFormat
    options.frameRate = layout.frameRate
    return options
  }
}
