import Basics
import MediaIO
import PeerCore
import RoomSignaling

/// A record job at work: one subscription and one recorder for each publisher.
public actor Recording {
  public enum Event: Sendable {
    case opened(path: String, user: String)
    case closed(path: String, user: String, duration: Duration, bytes: Int)
    case deleted(path: String)
  }

  private static let mostPublishers = 256
  private static let retryInterval = Duration.seconds(2)
  private static let sweepInterval = Duration.seconds(30)

  private let job: RecordJob
  private let failure = Promise<Never>()
  private var followers: [String: Task<Void, Never>] = [:]

  public init(_ job: RecordJob) { self.job = job }

  /// Records until the job's duration is over or the task is cancelled, and then finishes every file.
  ///
  /// `report` is called on other threads.
  public func run(report: @escaping @Sendable (Event) -> Void = { _ in }) async throws {
    let sweeper = Sweeper(
      job, folder: try RecordingFolder(creating: job.folder), every: Self.sweepInterval, report: report)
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
    try await recovering(waits: job.waits) { works in
      try await job.seat.whileJoined(at: job.url) { client in
        works()
        try await withCleanUp(stopFollowing) { try await record(client, report: report) }
      }
    }
  }

  private func record(_ client: RoomClient, report: @escaping @Sendable (Event) -> Void) async throws {
    Log.info("Recording the room \(job.seat.room.quoted) into \(job.folder.quoted).")
    for participant in await client.participants where participant.isPublishing {
      follow(participant.name, in: client, report: report)
    }
    let lost = Promise<Never>()
    let watcher = Task {
      for await event in client.events {
        switch event {
        case .participantPublished(let user): follow(user, in: client, report: report)
        case .evicted: lost.fail(RoomError.evicted)
        case .roomClosed: lost.fail(RoomError.roomClosed(client.room))
        case .disconnected(let error): lost.fail(error)
        default: break
        }
      }
    }
    defer { watcher.cancel() }
    try await Promise<Void>().value(unless: [failure, lost])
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
    guard followers[user] == nil, job.only.isEmpty || job.only.contains(user), !Task.isCancelled else { return }
    guard followers.count < Self.mostPublishers else {
      return Log.warning(
        "\(user.quoted) is not recorded, because \(Self.mostPublishers) others are. Narrow the job with --only.")
    }
    followers[user] = Task {
      var lastComplaint = ""
      repeat {
        do {
          try await record(user, in: client, report: report)
        } catch let error as RecordingError {
          failure.fail(error)
          break
        } catch RoomError.streamEnded {
        } catch {
          if !Task.isCancelled, failure.result == nil, "\(error)" != lastComplaint {
            Log.warning("\(user.quoted) cannot be recorded. \(error)")
          }
          lastComplaint = "\(error)"
          try? await Task.sleep(for: Self.retryInterval)
        }
      } while await client.participants.contains(where: { $0.name == user && $0.isPublishing }) && !Task.isCancelled
      followers[user] = nil
    }
  }

  private nonisolated func record(_ user: String, in client: RoomClient, report: @escaping @Sendable (Event) -> Void)
    async throws
  {
    var plan = ConnectionPlan(feeds: [:], receiving: job.kinds, configuration: Encoding().configuration)
    plan.network = job.seat.network
    try await Link.run(plan, over: RoomEndpoint(.subscriber(to: user), in: client)) { link in
      let tracks = await link.connection.remoteTracks
      let recorder = Recorder(job.options(for: user, codecs: tracks.values.map(\.codec))) { event in
        switch event {
        case .opened(let path): report(.opened(path: path, user: user))
        case .closed(let path, let manifest):
          report(.closed(path: path, user: user, duration: manifest.duration, bytes: manifest.byteCount ?? 0))
        case .needsKeyFrame: tracks[.video]?.requestKeyFrame()
        }
      }
      for track in tracks.values { _ = track.onEncodedFrame(recorder.add, ending: {}) }
      let ending = await Result(awaiting: { try await recorder.finished.value(unless: [link.lost]) })
      await link.connection.close()
      recorder.close()
      try await Task { try await recorder.finished.value }.value
      try ending.get()
    }
  }
}
