import Basics
import PeerCore
import RTP
import RoomSignaling

/// Subscribes to each stream that a job wants of a room, for as long as it is published.
actor Reception {
  /// Listens to the session's tracks, connects it, and throws when it is lost.
  typealias Receive = @Sendable (PublishedStream, any MediaSession) async throws -> Void

  struct Choice {
    /// Empty means everyone.
    var only: [String] = []
    var except: [String] = []
    var takesFurtherStreams = true

    func includes(_ user: String) -> Bool { (only.isEmpty || only.contains(user)) && !except.contains(user) }
  }

  private static let maxStreams = 256
  private static let retryInterval = Duration.seconds(2)

  /// Whoever fails it ends `follow`, and no stream is tried again.
  nonisolated let failure = Promise<Never>()
  private(set) var state = Publication.State.connecting

  private let plan: ConnectionPlan
  private let outcome: String
  private let clock: RetryClock
  private var choice: Choice
  /// Each receives one stream.
  private var followers: [PublishedStream: Task<Void, Never>] = [:]
  private var sessions: [PublishedStream: any MediaSession] = [:]
  /// Those that there is no place for, which are warned of once.
  private var leftOut: Set<PublishedStream> = []
  private var joined: (room: any RemoteRoom, receive: Receive)?

  /// `outcome` is what happens to a stream, as in "recorded".
  init(_ plan: ConnectionPlan, choice: Choice, outcome: String, clock: RetryClock) {
    self.plan = plan
    self.choice = choice
    self.outcome = outcome
    self.clock = clock
  }

  /// By user, with the main stream first.
  var orderedSessions: [(key: PublishedStream, value: any MediaSession)] {
    sessions.sorted { ($0.key.user, $0.key.name ?? "") < ($1.key.user, $1.key.name ?? "") }
  }

  /// By user. A user's further streams are among the tracks.
  var statistics: [String: MediaStatistics] {
    get async {
      var all: [String: MediaStatistics] = [:]
      for (stream, session) in orderedSessions {
        let statistics = await session.statistics
        if all[stream.user] == nil {
          all[stream.user] = statistics
        } else {
          all[stream.user]?.tracks += statistics.tracks
        }
      }
      return all
    }
  }

  /// Returns once those who are left out are no longer received.
  func choose(_ choice: Choice) async {
    self.choice = choice
    let wanted = await wantedStreams()
    let unwanted = followers.filter { !choice.includes($0.key.user) && !wanted.contains($0.key) }.values
    for follower in unwanted { follower.cancel() }
    for follower in unwanted { await follower.value }
    await followEveryone()
  }

  /// Throws when the room is lost. `whenReached` is called once the server is known to work.
  func follow(_ room: any RemoteRoom, whenReached: @Sendable () -> Void, receive: @escaping Receive) async throws {
    try await withCleanUp(stopFollowing) {
      joined = (room, receive)
      let watcher = Task { for await _ in await room.roster.streamChanges() { await followEveryone() } }
      defer {
        watcher.cancel()
        joined = nil
        if state == .live { state = Task.isCancelled ? .ended : .reconnecting }
      }
      let endings = [failure, room.roster.lost]
      let confirmation = await Result { try await room.roster.confirmed.value(unless: endings) }
      // A room that was lost at once has still been reached.
      if room.roster.confirmed.result != nil { whenReached() }
      try confirmation.get()
      state = .live
      try await Promise<Void>().value(unless: endings)
    }
  }

  /// Joins for nothing else, and again whenever the room is lost. `news` goes to the log each time.
  func keepFollowing(_ address: ServerAddress, waits: Bool, news: String, receive: @escaping Receive) async throws {
    try await recovering(waits: waits, clock: clock) { markWorking in
      try await address.whileJoined(for: .receiving) { room in
        let whenReached: @Sendable () -> Void = {
          markWorking()
          if room.roster.lost.result == nil { Log.info(news) }
        }
        try await follow(room, whenReached: whenReached, receive: receive)
      }
    }
  }

  private func wantedStreams() async -> [PublishedStream] {
    guard let roster = joined?.room.roster, roster.lost.result == nil, failure.result == nil else { return [] }
    let streams = await roster.streams { [choice] in choice.includes($0) }
    var users: Set<String> = []
    return streams.filter { users.insert($0.user).inserted || choice.takesFurtherStreams }
  }

  private func followEveryone() async {
    guard let (room, receive) = joined else { return }
    let wanted = await wantedStreams()
    guard joined?.room.roster === room.roster else { return }
    leftOut.formIntersection(wanted)
    for stream in wanted where followers[stream] == nil {
      if followers.count < Self.maxStreams {
        followers[stream] = Task { await follow(stream, in: room, receive: receive) }
      } else if leftOut.insert(stream).inserted {
        let only = option("only", swift: "only")
        Log.warning(
          "\(stream.user.quoted) is not \(outcome), because \(Self.maxStreams) others are. Narrow the job with \(only)."
        )
      }
    }
  }

  @Sendable private func stopFollowing() async {
    for follower in followers.values { follower.cancel() }
    for follower in followers.values { await follower.value }
  }

  /// One stream's trouble does not disturb the others.
  private func follow(_ stream: PublishedStream, in room: any RemoteRoom, receive: Receive) async {
    var lastWarning = ""
    let whileTheRoomLasts = SteadyRetries(every: Self.retryInterval) { [failure, outcome] attempt in
      if case RoomError.streamEnded = attempt.error { return false }
      guard failure.result == nil, room.roster.lost.result == nil else { return false }
      if "\(attempt.error)" != lastWarning {
        Log.warning("\(stream.user.quoted) cannot be \(outcome), and will be tried again. \(attempt.error)")
      }
      lastWarning = "\(attempt.error)"
      return true
    }
    try? await retrying(whileTheRoomLasts, clock: clock) {
      guard await wantedStreams().contains(stream) else { return }
      try await room.subscribing(to: stream, plan) { session in
        sessions[stream] = session
        defer { sessions[stream] = nil }
        try await receive(stream, session)
      }
    }
    followers[stream] = nil
    // The stream may be back already, or another may be waiting for this place.
    Task { await followEveryone() }
  }
}
