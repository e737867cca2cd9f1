import Basics
import PeerRuntime
import PeerTracks
import RTP
import RoomSignaling

/// A program's place in a call, where it hears, sees, speaks and shows. It reconnects by itself.
///
/// ```swift
/// try await Call.join("wss://example.org:8443/room", as: Seat(room: "lab", user: "parrot")) { call in
///   let format = AudioFormat(rate: 16_000)
///   for try await heard in try call.audio(of: "ana", format: format) { try call.queue(heard.samples, format: format) }
/// }
/// ```
public final class Call: Sendable {
  private struct State {
    var ears = Ears()
    var hearing: Subscription?
    /// Each ends one reader.
    var readers: [Int: @Sendable (Result<Void, any Error>) -> Void] = [:]
    var lastReader = 0
    var eventQueues: [Int: LiveQueue<RoomEvent>] = [:]
    var dropped = DropCounts()
    var warnings = DropWarnings(outcome: "does not reach the program")
    var hasEnded = false
  }

  static let maxReaders = 32
  private static let blockLength = AudioFramer.frameLength
  private static let maxEventWait = Duration.seconds(60)

  private let options: Options
  private let mouth: Mouth?
  /// Nil if there is nowhere to listen.
  private let hearing: Hearing?
  private let presence: Presence
  private let state = Monitor(State())
  private let joined = Promise<Void>()
  /// Settles with the first reader of media. Until then nothing is received.
  private let isAskedToReceive = Promise<Void>()

  /// Runs `body` once the call is connected, and leaves when it returns. If the call fails for good, `body` is cancelled.
  public static func join<Value: Sendable>(
    _ options: Options, _ body: @escaping @Sendable (Call) async throws -> Value
  ) async throws -> Value {
    let call = try Call(options.checked())
    let staying: @Sendable () async throws -> Value = {
      try await call.stay()
      throw LiveCallError.ended
    }
    let acting: @Sendable () async throws -> Value = {
      try await call.joined.value
      return try await body(call)
    }
    return try await race([staying, acting])
  }

  /// Speaks and listens in one room.
  public static func join<Value: Sendable>(
    _ url: String, as seat: Seat = Seat(), _ body: @escaping @Sendable (Call) async throws -> Value
  ) async throws -> Value {
    try await join(Options(to: url, seat: seat), body)
  }

  private init(_ options: Options) throws {
    self.options = options
    mouth = options.to.map { _ in Mouth(options) }
    let isOneWay =
      try options.from == nil && options.to.map { try ServerAddress($0, as: options.seat) }?.namesOneStream == true
    let second = options.to == nil ? nil : options.from
    hearing = isOneWay ? nil : try Hearing([.audio, .video], as: options.seat, beside: options.to, from: second)
    presence = Presence { [state] event in
      for queue in state.read({ $0.eventQueues.values }) { queue.add(event, bytes: event.byteCount) }
    }
  }

  /// Everyone else in the room.
  public var participants: [Participant] { get async { await presence.rooms.first?.roster.participants ?? [] } }

  /// Who comes, goes, publishes and chats, from now on.
  public func events() throws -> LiveReader<RoomEvent> {
    let queue = LiveQueue<RoomEvent>(maxWait: Self.maxEventWait)
    return try addReader(of: queue) { id in
      state.updateQuietly { $0.eventQueues[id] = queue }
      return Subscription { [state] in state.updateQuietly { $0.eventQueues[id] = nil } }
    }
  }

  /// Chat, to everyone in the room.
  public func sendMessage(_ text: String) async throws {
    guard let room = await presence.rooms.first else { throw LiveCallError.noRoom }
    try await room.sendMessage(text)
  }

  /// Like `say`, but it returns at once. Parts that are queued in time are played with no gap.
  @discardableResult
  public func queue(_ samples: [Int16], format: AudioFormat) throws -> Utterance {
    let utterance = try openMouth().queue(samples, in: format)
    // The call may have ended meanwhile.
    if state.read({ $0.hasEnded }) { _ = mouth?.interrupt(with: LiveCallError.ended) }
    return utterance
  }

  /// Drops all speech that waits. Returns how much was played since the call was last silent.
  @discardableResult
  public func interrupt() -> Duration { mouth?.interrupt() ?? .zero }

  /// Sends a picture now. It stays until the next one.
  public func show(_ frame: VideoFrame) throws {
    guard Self.isAllowed(frame.size) else { throw LiveCallError.badVideoFormat }
    try openMouth().show(frame)
  }

  /// What it sends. Nil while it is not connected.
  public var sent: MediaStatistics? { get async { await mouth?.session?.statistics } }

  /// What it receives, by user.
  public var received: [String: MediaStatistics] { get async { await hearing?.reception.statistics ?? [:] } }

  package var json: JSONValue {
    get async {
      let (voices, dropped) = state.read { ($0.ears.voices, $0.dropped) }
      return [
        "sent": await sent?.json ?? .null, "users": await received.receivedJSON, "audio": voices.statistics.json,
        "framesDropped": ["sent": JSONValue(mouth?.framesDropped), "received": JSONValue(dropped.frames(of: .video))],
      ]
    }
  }

  // MARK: Readers

  /// `start` gets the reader's id, and returns what stops feeding the queue.
  func addReader<Element>(of queue: LiveQueue<Element>, start: (Int) throws -> Subscription) throws
    -> LiveReader<Element>
  {
    let id = try state.updateQuietly { state -> Result<Int, LiveCallError> in
      guard !state.hasEnded else { return .failure(.ended) }
      guard state.readers.count < Self.maxReaders else { return .failure(.tooManyReaders) }
      state.lastReader += 1
      state.readers[state.lastReader] = { queue.end($0) }
      return .success(state.lastReader)
    }.get()
    let forget: @Sendable () -> Void = { [state] in state.updateQuietly { $0.readers[id] = nil } }
    do {
      let feeding = try start(id)
      return LiveReader(of: queue) {
        feeding.cancel()
        forget()
      }
    } catch {
      forget()
      throw error
    }
  }

  func receivedStreams() throws(LiveCallError) -> LiveStreams {
    guard let hearing else { throw .cannotHear }
    isAskedToReceive.succeed(())
    return hearing.streams
  }

  func listen(_ reader: Ears.Reader, as id: Int) throws(LiveCallError) -> Subscription {
    let streams = try receivedStreams()
    state.updateQuietly { state in
      state.ears.readers[id] = reader
      state.hearing = state.hearing ?? streams.watch(state.ears.voices.add)
    }
    return Subscription { [state] in
      state.updateQuietly { state in
        state.ears.readers[id] = nil
        if state.ears.readers.isEmpty { state.hearing.take()?.cancel() }
      }
    }
  }

  @Sendable func count(_ drops: DropCounts) {
    let warnings = state.updateQuietly { state in
      state.dropped.add(drops)
      return state.warnings.warningsForLiveReader(of: drops, at: .now)
    }
    for warning in warnings { Log.warning(warning) }
  }

  // MARK: Staying in the call

  private func openMouth() throws(LiveCallError) -> Mouth {
    guard !state.read({ $0.hasEnded }) else { throw .ended }
    guard let mouth else { throw .cannotSpeak }
    return mouth
  }

  /// Returns when the call's duration is over.
  private func stay() async throws {
    let interval = Duration.ticks(Int64(Self.blockLength), rate: AudioFrame.sampleRate)
    let metronome = try Metronome(named: "call", every: interval) { [mouth, state] now in
      mouth?.tick(length: Self.blockLength, at: now)
      state.updateQuietly { if !$0.ears.readers.isEmpty { $0.ears.pass(length: Self.blockLength, at: now) } }
    }
    let ends: [@Sendable () async throws -> Void] = [
      { try await self.keepJoined() },
      { try await self.whenAskedToReceive { try await $0.followSecondAddress() } },
      { try await Promise<Void>().value(unless: [self.mouth?.failure ?? Promise()]) },
      { try await sleepInSteps(for: self.options.duration) },
    ]
    let ending = await Result(awaiting: { try await race(ends) })
    metronome.stop()
    end(Task.isCancelled ? .success(()) : ending)
    try ending.get()
  }

  private func end(_ ending: Result<Void, any Error>) {
    let readers = state.updateQuietly { state in
      state.hasEnded = true
      return state.readers.values
    }
    for end in readers { end(ending) }
    if case .failure(let error) = ending { _ = mouth?.interrupt(with: error) }
    _ = mouth?.interrupt(with: LiveCallError.ended)
  }

  private func keepJoined() async throws {
    var seat = options.seat
    seat.presence = presence
    let address = try ServerAddress(options.to ?? options.from ?? "", as: seat)
    try await recovering(waits: false, clock: seat.clock) { markWorking in
      try await address.whileJoined(for: hearing?.purpose ?? .publishing) { room in
        let whenConnected: @Sendable () -> Void = {
          markWorking()
          self.joined.succeed(())
        }
        if mouth == nil { whenConnected() }
        let ends: [@Sendable () async throws -> Void] = [
          { try await Promise<Void>().value(unless: [room.roster.lost]) },
          { try await self.whenAskedToReceive { try await $0.follow(ownRoom: room) } },
          {
            try await self.mouth?.publish(in: room, whenConnected: whenConnected)
            try await sleepInSteps(for: nil)
          },
        ]
        try await race(ends)
      }
    }
  }

  private func whenAskedToReceive(_ follow: (Hearing) async throws -> Void) async throws {
    try await isAskedToReceive.value
    if let hearing { try await follow(hearing) }
  }
}

extension RoomEvent {
  /// About what it holds.
  fileprivate var byteCount: Int {
    let overhead = 1024
    return if case .message(let text, _) = self { overhead + text.utf8.count } else { overhead }
  }
}
