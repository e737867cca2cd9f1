import Basics
import MediaIO
import PeerCore
import PeerTracks
import RTP
import RoomSignaling

/// A record job at work: one subscription and one recorder for each publisher.
public actor Recording {
  public enum Event: Sendable {
    case opened(path: String, user: String)
    case closed(path: String, user: String, duration: Duration, bytes: Int)
    case deleted(path: String)
  }

  private struct Audience {
    let only: [String]
    let except: [String]

    func includes(_ user: String) -> Bool { (only.isEmpty || only.contains(user)) && !except.contains(user) }
  }

  private static let maxPublishers = 256
  private static let retryInterval = Duration.seconds(2)
  private static let sweepInterval = Duration.seconds(30)

  private let job: RecordJob
  private let failure = Promise<Never>()
  private var followers: [String: Task<Void, Never>] = [:]

  private var connections: [String: PeerConnection] = [:]
  private var audience: Audience
  private var seated: (client: RoomClient, report: @Sendable (Event) -> Void)?
  package private(set) var state = Publication.State.connecting
  /// Settles once the folder is there.
  package nonisolated let opened = Promise<Void>()

  public init(_ job: RecordJob) { (self.job, audience) = (job, Audience(only: job.only, except: job.except)) }

  /// By user.
  package var statistics: [String: MediaStatistics] {
    get async {
      var all: [String: MediaStatistics] = [:]
      for (user, connection) in connections { all[user] = await connection.statistics }
      return all
    }
  }

  /// Returns once the files of those who are left out are finished.
  package func choose(only: [String], except: [String]) async {
    audience = Audience(only: only, except: except)
    let leftOut = followers.filter { !audience.includes($0.key) }.values
    for follower in leftOut { follower.cancel() }
    for follower in leftOut { await follower.value }
    if let (client, report) = seated { await followEveryone(in: client, report: report) }
  }

  /// Without a name, of the first user who sends video.
  package func snapshot(of user: String?) async throws -> Snapshot {
    for (name, connection) in connections.sorted(by: { $0.key < $1.key }) where user ?? name == name {
      guard let track = await connection.remoteTracks.first(of: .video) else { continue }
      return try await Snapshot {
        for await case .video(let picture) in track.decodedFrames() { return picture }
        throw SnapshotError.noVideo
      }
    }
    throw SnapshotError.noVideo
  }

  /// Records until the job's duration is over or the task is cancelled, and then finishes every file.
  ///
  /// `report` is called on other threads.
  public func run(report: @escaping @Sendable (Event) -> Void = { _ in }) async throws {
    let folder: RecordingFolder
    do {
      folder = try await FileCalls.run(on: job.folder) { [job] in try RecordingFolder(creating: job.folder) }
    } catch is CancellationError {
      return
    }
    let sweeper = try Sweeper(job, folder: folder, every: Self.sweepInterval, report: report)
    opened.succeed(())
    let notify: @Sendable (Event) -> Void = { event in
      report(event)
      if case .closed = event { sweeper.sweepSoon() }
    }
    do {
      try await withCleanUp(sweeper.stop) {
        _ = try await within(job.duration ?? .seconds(Int32.max)) { try await self.keepRecording(report: notify) }
      }
    } catch {
      guard Task.isCancelled else { throw error }
    }
    if case .failure(let error) = failure.result { throw error }
  }

  /// A session that is resumed misses who came meanwhile, so the recorder always joins afresh.
  private nonisolated func keepRecording(report: @escaping @Sendable (Event) -> Void) async throws {
    let endpoint = try Endpoint(job.url, as: job.seat)
    try await recovering(waits: job.waits) { works in
      try await endpoint.whileOpen { gateway in
        guard let client = gateway.room else {
          return try await recordStream(of: endpoint, through: gateway, works: works, report: report)
        }
        works()
        await client.watchPipeline()
        try await withCleanUp(stopFollowing) { try await record(client, report: report) }
      }
    }
  }

  private func recordStream(
    of endpoint: Endpoint, through gateway: any Gateway, works: @escaping @Sendable () -> Void,
    report: @escaping @Sendable (Event) -> Void
  ) async throws {
    defer { if state == .live { state = Task.isCancelled ? .ended : .reconnecting } }
    do {
      try await record(endpoint.streamName, through: gateway, report: report) {
        works()
        await self.noteStream(of: endpoint)
      }
    } catch let error as RecordingError {
      failure.fail(error)
      throw error
    }
  }

  private func noteStream(of endpoint: Endpoint) {
    Log.info("Recording \(endpoint) into \(job.folder.quoted).")
    state = .live
  }

  private func record(_ client: RoomClient, report: @escaping @Sendable (Event) -> Void) async throws {
    Log.info("Recording the room \(job.seat.room.quoted) into \(job.folder.quoted).")
    (seated, state) = ((client, report), .live)
    defer { (seated, state) = (nil, Task.isCancelled ? .ended : .reconnecting) }
    await followEveryone(in: client, report: report)
    let lost = Promise<Never>()
    let watcher = Task {
      for await event in client.events {
        if case .participantPublished(let user) = event { follow(user, in: client, report: report) }
        if let ending = event.ending(of: client) { lost.fail(ending) }
      }
    }
    defer { watcher.cancel() }
    try await Promise<Void>().value(unless: [failure, lost])
  }

  private func followEveryone(in client: RoomClient, report: @escaping @Sendable (Event) -> Void) async {
    for participant in await client.participants where participant.isPublishing {
      follow(participant.name, in: client, report: report)
    }
  }

  private func stopFollowing() async {
    while let (user, follower) = followers.first {
      for follower in followers.values { follower.cancel() }
      await follower.value
      followers[user] = nil
    }
  }

  /// Records `user` for as long as they publish. One publisher's trouble does not disturb the others.
  private func follow(_ user: String, in client: RoomClient, report: @escaping @Sendable (Event) -> Void) {
    guard followers[user] == nil, audience.includes(user), seated?.client === client else { return }
    guard followers.count < Self.maxPublishers else {
      return Log.warning(
        "\(user.quoted) is not recorded, because \(Self.maxPublishers) others are. Narrow the job with \(option("only", swift: "RecordJob.only"))."
      )
    }
    followers[user] = Task {
      var lastComplaint = ""
      repeat {
        do {
          try await record(user, through: RoomGateway(client), report: report)
        } catch let error as RecordingError {
          failure.fail(error)
          break
        } catch RoomError.streamEnded {
        } catch {
          if !Task.isCancelled, failure.result == nil, "\(error)" != lastComplaint {
            Log.warning("\(user.quoted) cannot be recorded, and will be tried again. \(error)")
          }
          lastComplaint = "\(error)"
          try? await Task.sleep(for: Self.retryInterval)
        }
      } while await client.participants.contains(where: { $0.name == user && $0.isPublishing }) && !Task.isCancelled
      followers[user] = nil
    }
  }

  private nonisolated func record(
    _ user: String, through gateway: any Gateway, report: @escaping @Sendable (Event) -> Void,
    onConnected: @Sendable () async -> Void = {}
  )
    async throws
  {
    try await Link.run(job.plan, as: .subscriber(to: user), through: gateway) { link in
      let tracks = await link.connection.remoteTracks
      let recorder = Recorder(tracks, options: job.options(for: user, codecs: tracks.map(\.mediaCodec)), report: report)
      await note(link.connection, for: user)
      let ending = await Result(awaiting: {
        // Without a thread it has failed already, and the publisher is not troubled for a key frame.
        try recorder.finished.result?.get()
        try await link.connected.value
        await onConnected()
        try await recorder.finished.value(unless: [link.lost])
      })
      await note(nil, for: user)
      await link.connection.close()
      // A slow disk is waited for as long as the job runs. Only stopping has a limit.
      recorder.close()
      try? await recorder.finished.value
      try await recorder.finish()
      try ending.get()
    }
  }

  private func note(_ connection: PeerConnection?, for user: String) { connections[user] = connection }
}
