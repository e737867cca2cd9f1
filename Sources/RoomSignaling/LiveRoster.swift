import Basics
import PeerRuntime

/// A room's roster as it changes. An adapter tells it what the server says, and jobs read and observe it.
@ControlActor
package final class LiveRoster {
  /// Succeeds once the server is known to work: on joining, or for a fixed roster when its stream first connects.
  package nonisolated let confirmed = Promise<Void>()
  /// Fails with the reason once this client is no longer in the room. A fixed roster is lost with its stream.
  package nonisolated let lost = Promise<Never>()
  /// Whether it stands for an address that names a single stream, where nobody is announced.
  package nonisolated let isFixed: Bool
  /// Each sees an event once the roster shows it, and before the next one is applied.
  package var observers: [ObjectIdentifier: (RoomEvent) -> Void] = [:]

  private let room: String
  private(set) var current = Roster()

  /// It is empty until `reset`.
  package init(room: String) {
    self.room = room
    isFixed = false
  }

  /// For a tree, or a WHIP or WHEP address. Its one participant is called `name`, and always counts as publishing.
  package init(soleStream name: String) {
    room = name
    isFixed = true
    current.set(name, streams: [nil])
  }

  /// Everyone else, in the order of joining.
  package var participants: [Participant] { current.participants }

  /// In the order of their publishers' joining.
  package var streams: [PublishedStream] { current.streams }

  /// The streams of the users that are wanted. A fixed roster names no user, so its stream is always among them.
  package func streams(of isWanted: (_ user: String) -> Bool) -> [PublishedStream] {
    streams.filter { isFixed || isWanted($0.user) }
  }

  /// Sets who is there on joining, with the names of their streams. Nil is a main stream.
  package func reset(to members: [(user: String, streams: [String?])]) {
    current = Roster()
    for member in members { current.set(member.user, streams: member.streams) }
    confirmed.succeed(())
  }

  /// With `.participantPublished`, `streams` are all that the user has now. It comes again whenever they change.
  package func apply(_ event: RoomEvent, streams: [String?] = [nil]) {
    current.apply(event, streams: streams)
    switch event {
    case .evicted: lost.fail(RoomError.evicted)
    case .roomClosed: lost.fail(RoomError.roomClosed(room))
    case .disconnected(let error): lost.fail(error)
    default: break
    }
    for observer in observers.values { observer(event) }
  }

  /// Waits for one, unless the room is lost first.
  package func firstStream(where isWanted: @escaping (PublishedStream) -> Bool) async throws -> PublishedStream {
    try lost.result?.get()
    let found = Promise<PublishedStream>()
    let watcher = Task {
      for await _ in streamChanges() { if let stream = streams.first(where: isWanted) { found.succeed(stream) } }
    }
    defer { watcher.cancel() }
    return try await found.value(unless: [lost])
  }

  /// An element at once, and whenever the streams may have changed since the last was read.
  package func streamChanges() -> AsyncStream<Void> {
    final class Key: Sendable {}
    let key = Key()
    let (changes, sink) = AsyncStream.makeStream(of: Void.self, bufferingPolicy: .bufferingNewest(1))
    sink.yield()
    observers[ObjectIdentifier(key)] = { event in
      switch event {
      case .participantPublished, .participantUnpublished, .participantLeft: sink.yield()
      default: break
      }
    }
    sink.onTermination = { [weak self] _ in
      Task { @ControlActor in self?.observers[ObjectIdentifier(key)] = nil }
    }
    return changes
  }
}
