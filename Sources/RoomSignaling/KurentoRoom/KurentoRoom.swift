import Basics
import Interfaces
import PeerCore
import PeerRuntime

/// A room of Kurento Room, or of the embedded server. Each publication and each stream received is a connection.
package struct KurentoRoom: RemoteRoom {
  package let quirks: ServerQuirks
  package let canEcho = true
  private let client: RoomClient

  @ControlActor
  package init(joining access: RoomAccess) async throws {
    var configuration = RoomClient.Configuration()
    configuration.trust = access.trust
    configuration.token = access.token
    configuration.resumesAutomatically = access.purpose == .publishing
    let client = try RoomClient(
      anyServerAt: access.address, room: access.room, user: access.user, configuration: configuration)
    client.watchesPipeline = access.purpose == .receiving
    do {
      try await client.join()
      if client.isKurento { try RoomClient.checkForKurento(user: access.user) } else { client.allowLargeOffers() }
    } catch {
      await client.leave()
      throw error
    }
    self.client = client
    quirks = client.isKurento ? .kurento : .none
  }

  package var roster: LiveRoster { client.roster }

  package func publish(_ plan: ConnectionPlan) async throws -> any MediaSession {
    let role = EndpointSignaling.Role.publisher(echoes: !plan.receivedCodecs.isEmpty)
    return try await SignaledConnection(plan, signaling: EndpointSignaling(role, in: client))
  }

  package func subscribe(to stream: PublishedStream, _ plan: ConnectionPlan) async throws -> any MediaSession {
    var plan = plan
    plan.receivedTracksPerKind = 1
    return try await SignaledConnection(plan, signaling: EndpointSignaling(.subscriber(stream), in: client))
  }

  package func sendMessage(_ text: String) async throws { try await client.sendMessage(text) }

  package func customRequest(_ params: JSONObject) async throws -> JSONValue { try await client.customRequest(params) }

  package func probe() async -> String {
    let count = await client.participants.count
    return "joined \(client.room.quoted), with \(count) other\(count == 1 ? "" : "s") in it"
  }

  package func leave() async { await client.leave() }
}

/// The signaling of one publication or subscription in a room.
@ControlActor
private final class EndpointSignaling: Signaling {
  enum Role {
    case publisher(echoes: Bool)
    case subscriber(PublishedStream)
  }

  nonisolated let remoteCandidates: AsyncThrowingStream<ICECandidate, any Error>

  private let client: RoomClient
  private let role: Role
  /// The stream that the connection carries.
  private let stream: PublishedStream
  private let sink: AsyncThrowingStream<ICECandidate, any Error>.Continuation
  private var existsAtServer = false

  init(_ role: Role, in client: RoomClient) {
    self.role = role
    self.client = client
    stream = if case .subscriber(let stream) = role { stream } else { PublishedStream(user: client.user) }
    (remoteCandidates, sink) = AsyncThrowingStream.bounded()
    client.roster.observers[ObjectIdentifier(self)] = { self.observe($0) }
  }

  func exchange(offer: String) async throws -> String {
    do {
      let answer =
        switch role {
        case .publisher(let echoes): try await client.publishVideo(offer: offer, loopback: echoes)
        case .subscriber: try await client.receive(stream, offer: offer)
        }
      existsAtServer = true
      return answer
    } catch let error as RoomError where error.meansDeadPipeline {
      throw DeadPipeline.found(room: client.room)
    }
  }

  func send(_ candidate: ICECandidate) async throws { try await client.send(candidate, endpoint: stream.endpointName) }

  func close() async {
    client.roster.observers[ObjectIdentifier(self)] = nil
    sink.finish()
    guard existsAtServer else { return }
    existsAtServer = false
    _ = try? await within(RoomClient.maxFarewellWait) { [client, role] in
      switch role {
      case .publisher: try await client.unpublishVideo()
      case .subscriber(let stream): try await client.unsubscribe(from: stream)
      }
    }
  }

  private func observe(_ event: RoomEvent) {
    switch event {
    case .iceCandidate(let candidate, let endpoint) where endpoint == stream.endpointName: sink.yield(candidate)
    case .participantLeft(stream.user), .participantUnpublished(stream.user):
      lose(to: RoomError.streamEnded(user: stream.user))
    case .evicted: lose(to: RoomError.evicted)
    case .roomClosed: lose(to: RoomError.roomClosed(client.room))
    case .disconnected(let error): lose(to: error)
    case .mediaError(let text): sink.finish(throwing: RoomError.mediaError(text))
    default: break
    }
  }

  private func lose(to error: any Error) {
    existsAtServer = false
    sink.finish(throwing: error)
  }
}

extension PublishedStream {
  /// How a subscriber asks for it.
  var sender: String { RoomStream(streamName: name).sender(user) }
  /// How candidates name the connection that carries it.
  var endpointName: String { RoomStream(streamName: name).endpointName(user) }
}
