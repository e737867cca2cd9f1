import Basics
import PeerCore
import PeerTracks
import RoomSignaling
import Synchronization

/// One publisher or subscriber. It connects once: a failure is a result, and is not retried.
final class LoadClient: Sendable {
  /// What has happened since the last look.
  struct Progress {
    var bytes = 0
    var delays: [Double] = []
  }

  struct State {
    var start = Instant.now
    var connected: Instant?
    var session: (any MediaSession)?
    var failure: LoadFailure?
    var viewing = Viewing()
    var hasVideo = false
    /// When audio last came, or was first due. Nil for a stream that is not known to have any.
    var lastAudio: Instant?
    /// Of whole frames, without those that the server replays from before the join.
    var bytes = 0
    var delay: (sum: Double, count: Int) = (0, 0)
    /// Whether frames come as they were sent. If not, only decoding shows their delay.
    var knowsFrames = false
    var progress = Progress()
  }

  /// For a stream to be on offer, for its first frame, and for its next.
  static let maxWait = Duration.seconds(10)
  private static let maxWaitingDelays = 1024

  let isPublisher: Bool
  let verifier: Verifier?
  /// Settles once media flows, or the client has failed.
  let isIn = Promise<Void>()
  private let media: LoadMedia?
  private let expectsAudio: Bool
  private let state = Mutex(State())

  init(isPublisher: Bool, verifies: Bool = false, media: LoadMedia?) {
    self.isPublisher = isPublisher
    self.media = media
    verifier = verifies ? Verifier(media: media) : nil
    expectsAudio = media?.kinds.contains(.audio) == true
  }

  var snapshot: State { state.withLock { $0 } }

  func takeProgress() -> Progress {
    state.withLock { state in
      defer { state.progress = Progress() }
      return state.progress
    }
  }

  /// Runs until the task is cancelled, or the client fails.
  func publish(_ plan: ConnectionPlan, at address: ServerAddress) async {
    guard let media else { return }
    await noteFailure {
      state.withLock { $0.start = .now }
      try await address.whileJoined(for: .testing) { room in
        try await room.publishing(plan, from: media, reconnects: false) { session in
          try await connect(session)
          media.play()
          isIn.succeed(())
          try await session.waitUntilLost()
        }
      }
    }
  }

  /// With no `publisher`, it watches a stream that someone else sends.
  func subscribe(
    _ plan: ConnectionPlan, at address: ServerAddress, to publisher: (client: LoadClient, name: String)?, number: Int
  ) async {
    await noteFailure {
      do { try await publisher?.client.isIn.value } catch  where !Task.isCancelled { throw LoadError.noPublisher }
      let untilOffered = SteadyRetries(every: .milliseconds(250)) { failure in
        guard failure.elapsed < Self.maxWait else { return false }
        return if case LoadError.nobodyPublishes = failure.error { true } else { failure.meansNotYetLive }
      }
      try await retrying(untilOffered) {
        state.withLock { $0.start = .now }
        try await address.whileJoined(for: .testing) { room in
          let stream =
            if let publisher { PublishedStream(user: publisher.name) } else { try await Self.choose(number, in: room) }
          try await room.subscribing(to: stream, plan) { try await watch($0) }
        }
      }
    }
  }

  private func watch(_ session: any MediaSession) async throws {
    let tracks = await session.receivedTracks
    let lead = tracks.first(of: .video) == nil ? MediaKind.audio : .video
    state.withLock { $0.hasVideo = lead == .video }
    for track in tracks {
      _ = track.onEncodedFrame { [self] frame in
        count(frame, isLead: track.kind == lead, at: .now)
        return true
      } ending: {
      }
      guard let verifier else { continue }
      _ = track.onDecodedFrame { [self] frame in
        guard let captured = frame.flatMap(verifier.check) else { return }
        state.withLock { if !$0.knowsFrames { Self.addDelay(since: captured, at: .now, to: &$0) } }
      }
    }
    try await connect(session)
    guard try await within(Self.maxWait, { [isIn] in try await isIn.value(unless: [session.lost]) }) != nil else {
      throw SessionError.noMedia(for: Self.maxWait)
    }
    try await session.waitUntilLost()
  }

  private func connect(_ session: any MediaSession) async throws {
    state.withLock { $0.session = session }
    try await session.connect()
    state.withLock { $0.connected = $0.connected ?? .now }
  }

  /// Runs on the media loop.
  private func count(_ frame: EncodedFrame, isLead: Bool, at now: Instant) {
    let ledger = frame.mediaCodec.kind == .video ? media?.ledger : nil
    let entry = ledger?.entry(for: frame)
    let number = entry?.number ?? ledger.map { $0.count - 1 }
    let isFirst = state.withLock { state in
      state.connected = state.connected ?? now
      state.progress.bytes += frame.data.count
      if (entry?.captureTime ?? now) >= state.connected ?? now { state.bytes += frame.data.count }
      if frame.mediaCodec.kind == .audio || state.lastAudio == nil && expectsAudio { state.lastAudio = now }
      guard isLead else { return false }
      state.viewing.add(
        number: number, captureTime: frame.captureTime, followsLoss: frame.packetsLostBefore > 0, at: now)
      state.knowsFrames = entry != nil
      if let entry { Self.addDelay(since: entry.captureTime, at: now, to: &state) }
      return state.viewing.frames == 1
    }
    if isFirst { isIn.succeed(()) }
  }

  /// A frame from before the join comes from the server's cache, and its age is no delay.
  private static func addDelay(since captured: Instant, at now: Instant, to state: inout State) {
    guard let connected = state.connected, captured >= connected else { return }
    let delay = (now - captured).inMilliseconds
    state.delay = (state.delay.sum + delay, state.delay.count + 1)
    if state.progress.delays.count < maxWaitingDelays { state.progress.delays.append(delay) }
  }

  private func noteFailure(of life: () async throws -> Void) async {
    do {
      try await life()
    } catch {
      if !Task.isCancelled {
        state.withLock { $0.failure = LoadFailure(stage: stage(of: error, in: $0), reason: Secrets.mask("\(error)")) }
        Log.debug("\(error)")
      }
      isIn.fail(error)
    }
  }

  private func stage(of error: any Error, in state: State) -> LoadFailure.Stage {
    if case LoadError.noPublisher = error { return .publisher }
    if case ConnectionError.outOfDescriptors = error { return .generator }
    if error is Descriptors.Shortage { return .generator }
    if case ConnectionError.portsInUse = error { return .generator }
    if state.connected != nil { return isPublisher || state.viewing.frames > 0 ? .media : .firstFrame }
    return LoopbackReport.Stage(blamedFor: error).flatMap { .init(rawValue: $0.rawValue) } ?? .signaling
  }

  /// Spreads subscribers over those who publish in a room, and gives each a publisher's first stream.
  private static func choose(_ number: Int, in room: any RemoteRoom) async throws -> PublishedStream {
    let firsts = Dictionary(await room.roster.streams.map { ($0.user, $0) }) { first, _ in first }
    guard !firsts.isEmpty else { throw LoadError.nobodyPublishes }
    return firsts.sorted { $0.key < $1.key }[(number - 1) % firsts.count].value
  }
}
