import Basics
import MediaIO
import PeerTracks
import RoomSignaling

/// All that a publish job sends: its main stream, and any further ones.
struct StreamSet: PublishedMedia {
  let main: OutgoingStream
  private let further: [(name: String, stream: OutgoingStream)]

  /// If one of the sources cannot be opened, those before it are closed again.
  init(_ job: PublishJob, from pool: SourcePool) async throws {
    try job.furtherStreams.check()
    main = try await OutgoingStream(job, from: pool)
    var further: [(name: String, stream: OutgoingStream)] = []
    do {
      for wanted in job.furtherStreams {
        var own = job
        own.sources = [job.waits || job.isOnDemand ? wanted.source.waiting : wanted.source]
        own.audioFrom = nil
        own.echoCanceller = nil
        further.append((wanted.name, try await OutgoingStream(own, from: pool)))
      }
    } catch {
      for stream in [main] + further.map(\.stream) { await uncancelled { await stream.close() } }
      throw error
    }
    self.further = further
  }

  var all: [OutgoingStream] { [main] + further.map(\.stream) }

  var hasRefusedLogin: Bool {
    get async {
      for stream in all {
        if case .noSignal(let cause) = await stream.status.source, cause.isRefusedLogin { return true }
      }
      return false
    }
  }

  func stream(named name: String?) -> OutgoingStream { further.first { $0.name == name }?.stream ?? main }

  func makeTracks() -> [Track] {
    [Track](main.trackSources, lowerLayers: main.lowerLayers)
      + further.flatMap { [Track]($1.trackSources, lowerLayers: $1.lowerLayers, streamName: $0) }
  }

  /// Returns when the main stream ends. A further one that ends sooner just stops, and one that fails ends the job.
  func play() async throws {
    let others = further.map { name, stream -> @Sendable () async throws -> Void in
      {
        try await stream.play()
        if await !stream.isOutOfTime { Log.info("The stream \(name.quoted) has ended. The others go on.") }
        try await sleepInSteps(for: nil)
      }
    }
    try await race([{ try await main.play() }] + others)
  }

  /// Runs `body` for all streams at once.
  func concurrently(_ body: @escaping @Sendable (OutgoingStream) async throws -> Void) async throws {
    try await withThrowingDiscardingTaskGroup { group in
      for stream in all { group.addTask { try await body(stream) } }
    }
  }

  func suit(_ profile: KurentoProfile) async {
    for stream in all { await stream.suit(profile) }
  }

  @Sendable func close() async {
    for stream in all { await stream.close() }
  }
}
