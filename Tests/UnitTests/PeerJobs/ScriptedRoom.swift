import Basics
import PeerCore
import PeerJobs
import PeerRuntime
import PeerTracks
import RTP
import RoomSignaling
import Synchronization

/// What one side of a test hands to the other, in order.
final class Mailbox<Item: Sendable>: Sendable {
  private let state = Mutex((slots: [Promise<Item>](), put: 0, taken: 0))

  var count: Int { state.withLock { $0.put } }

  func put(_ item: Item) { nextSlot(\.put).succeed(item) }
  func take() async throws -> Item { try await nextSlot(\.taken).value }

  private func nextSlot(_ position: WritableKeyPath<(slots: [Promise<Item>], put: Int, taken: Int), Int>) -> Promise<
    Item
  > {
    state.withLock { state in
      let index = state[keyPath: position]
      state[keyPath: position] += 1
      if index == state.slots.count { state.slots.append(Promise()) }
      return state.slots[index]
    }
  }
}

/// A clock on which a sleep takes no time.
final class SkippingClock: Sendable {
  private let state = Mutex((now: at(0), sleeps: [Duration]()))

  var sleeps: [Duration] { state.withLock { $0.sleeps } }

  var clock: RetryClock {
    let now: @Sendable () -> Instant = { self.state.withLock { $0.now } }
    return RetryClock(now: now) { wait in
      try Task.checkCancellation()
      self.state.withLock { $0.sleeps.append(wait) }
      self.advance(by: wait)
    }
  }

  func advance(by span: Duration) { state.withLock { $0.now += span } }
}

/// A server whose every step the test takes by hand.
final class ScriptedServer: Sendable {
  let time = SkippingClock()
  /// Each join that succeeded.
  let rooms = Mailbox<ScriptedRoom>()
  private let refusals = Mutex<[any Error]>([])
  private let quirks: ServerQuirks
  private let soleStream: String?

  init(quirks: ServerQuirks = .none, soleStream: String? = nil) {
    self.quirks = quirks
    self.soleStream = soleStream
  }

  var seat: Seat {
    var seat = Seat(room: "lab", user: "me")
    seat.clock = time.clock
    seat.makeRoom = { try await self.join() }
    return seat
  }

  /// The next joins fail with these.
  func refuse(with errors: [any Error]) { refusals.withLock { $0 += errors } }

  @ControlActor
  private func join() throws -> ScriptedRoom {
    if let refusal = refusals.withLock({ $0.isEmpty ? nil : $0.removeFirst() }) { throw refusal }
    let roster = soleStream.map(LiveRoster.init(soleStream:)) ?? LiveRoster(room: "lab")
    if !roster.isFixed { roster.reset(to: []) }
    let room = ScriptedRoom(roster: roster, quirks: quirks)
    rooms.put(room)
    return room
  }
}

struct ScriptedRoom: RemoteRoom {
  let roster: LiveRoster
  let quirks: ServerQuirks
  let sessions = Mailbox<ScriptedSession>()
  let left = Promise<Void>()

  func publish(_ plan: ConnectionPlan) -> any MediaSession { open(ScriptedSession(plan: plan, stream: nil)) }

  func subscribe(to stream: PublishedStream, _ plan: ConnectionPlan) -> any MediaSession {
    open(ScriptedSession(plan: plan, stream: stream))
  }

  func probe() -> String { "scripted" }
  func leave() { left.succeed(()) }

  private func open(_ session: ScriptedSession) -> ScriptedSession {
    sessions.put(session)
    return session
  }
}

struct ScriptedSession: MediaSession {
  let plan: ConnectionPlan
  let stream: PublishedStream?
  let connected = Promise<Void>()
  let lost = Promise<Never>()
  let closed = Promise<Void>()
  let receivedTracks: [RemoteTrack] = []
  let srtpProfile: String? = nil

  var sentCodecs: [String: MediaCodec] {
    Dictionary(uniqueKeysWithValues: plan.tracks.map { ($0.id, $0.source.codecs[0]) })
  }
  var statistics: MediaStatistics { MediaStatistics(tracks: []) }

  func close() { closed.succeed(()) }

  func fail(_ error: any Error) {
    connected.fail(error)
    lost.fail(error)
  }
}
