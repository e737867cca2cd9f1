import Basics
import PeerRuntime

extension Hub {
  /// One user in one room.
  @ControlActor
  package final class Participant {
    package let name: String
    package let room: Room
    package let grant: Grant
    /// Ending it leaves the room.
    package let lifetime: Lifetime
    package var onEvent: (Event) -> Void = { _ in }
    /// Whether its client is away, so that anyone may take its name.
    package var isAbandoned: () -> Bool = { false }

    /// Nil while it does not publish.
    package private(set) var feed: Feed?
    private var viewers: [ObjectIdentifier: (lifetime: Lifetime, isRecorder: Bool)] = [:] {
      didSet { feed?.onViewerCount(viewers.count, viewers.values.count(where: \.isRecorder)) }
    }

    init(name: String, room: Room, grant: Grant, lifetime: Lifetime) {
      self.grant = grant
      self.name = name
      self.room = room
      self.lifetime = lifetime
    }

    package var isPublishing: Bool { feed != nil }
    /// The main stream comes first.
    package var streams: [Stream] { feed?.streams ?? [] }
    package var viewerCount: Int { viewers.count }
    package var others: [Participant] { room.participants.filter { $0 !== self } }

    /// Publishes until the feed's lifetime ends, or the participant's.
    package func publish(_ feed: Feed) throws(HubError) {
      guard !lifetime.hasEnded, !feed.lifetime.hasEnded else { throw .streamEnded }
      guard self.feed == nil else { throw .alreadyPublishing }
      self.feed = feed
      feed.lifetime.onEnd { self.unpublish() }
      room.announce(.published(user: name, streamNames: feed.streams.map(\.name)), except: self)
    }

    /// The streams, for a viewer whose `lifetime` is ended when they end.
    package func watch(for lifetime: Lifetime, asRecorder: Bool = false) throws(HubError) -> [Stream] {
      guard let feed else { throw .notPublishing(user: name) }
      let id = ObjectIdentifier(lifetime)
      viewers[id] = (lifetime, asRecorder)
      lifetime.onEnd { self.viewers[id] = nil }
      return feed.streams
    }

    /// Whoever asks for the main stream gets the first, since a publisher may have only named ones.
    package func streamName(standingFor name: String?) -> String? { name ?? streams.first?.name }

    /// Someone in the same room.
    package func neighbor(named name: String) throws(HubError) -> Participant {
      guard let found = room.participant(named: name) else { throw .unknownUser(name, room: room.name) }
      return found
    }

    /// Chat, to everyone in the room.
    package func send(message: String) throws(HubError) {
      guard !lifetime.hasEnded else { throw .unknownUser(name, room: room.name) }
      do { try grant.check(.chat) } catch { throw .forbidden(error) }
      guard message.utf8.count <= Hub.maxMessageBytes else { throw .messageTooLong }
      room.announce(.message(message, from: name))
    }

    /// After it has left the room.
    func release() {
      onEvent = { _ in }
      isAbandoned = { false }
      feed?.lifetime.end()
      unpublish()
    }

    private func unpublish() {
      guard feed.take() != nil else { return }
      // Viewers hear the reason before they are ended. One who leaves is announced only as having left.
      if !lifetime.hasEnded { room.announce(.unpublished(user: name), except: self) }
      for viewer in viewers.values { viewer.lifetime.end() }
    }
  }
}
