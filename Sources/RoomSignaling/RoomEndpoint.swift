import Basics
import PeerRuntime

/// A room that has been joined.
package struct RoomGateway: Gateway {
  private let client: RoomClient

  package init(_ client: RoomClient) { self.client = client }

  package var room: RoomClient? { client }
  package var isKurento: Bool { get async { await client.isKurento } }

  package func channel(for role: SignalingRole) async -> any Signaling { await RoomEndpoint(role, in: client) }

  package func probe() async -> String {
    let count = await client.participants.count
    return "joined \(client.room.quoted), with \(count) other\(count == 1 ? "" : "s") in it"
  }
}

/// One publication or subscription in a room.
@ControlActor
private final class RoomEndpoint: Signaling {
  nonisolated let remoteCandidates: AsyncThrowingStream<ICECandidate, any Error>

  private let client: RoomClient
  private let role: SignalingRole
  private let name: String
  private let sink: AsyncThrowingStream<ICECandidate, any Error>.Continuation
  private var existsAtServer = false

  init(_ role: SignalingRole, in client: RoomClient) {
    (self.role, self.client) = (role, client)
    name = if case .subscriber(let publisher) = role { publisher } else { client.user }
    (remoteCandidates, sink) = AsyncThrowingStream.makeStream(bufferingPolicy: .bufferingOldest(1024))
    client.observers[ObjectIdentifier(self)] = { self.observe($0) }
  }

  func exchange(offer: String) async throws -> String {
    do {
      let answer =
        switch role {
        case .publisher(let loopback): try await client.publishVideo(offer: offer, loopback: loopback)
        case .subscriber: try await client.receiveVideo(from: name, offer: offer)
        }
      existsAtServer = true
      return answer
    } catch let error as RoomError where error.meansDeadPipeline {
      throw DeadPipeline.found(room: client.room)
    }
  }

  func send(_ candidate: ICECandidate) async throws { try await client.send(candidate, endpoint: name) }

  func close() async {
    client.observers[ObjectIdentifier(self)] = nil
    sink.finish()
    guard existsAtServer else { return }
    existsAtServer = false
    _ = try? await within(.seconds(1)) { [client, role, name] in
      if case .publisher = role { try await client.unpublishVideo() } else { try await client.unsubscribe(from: name) }
    }
  }

  private func observe(_ event: RoomEvent) {
    switch event {
    case .iceCandidate(let candidate, name): sink.yield(candidate)
    case .participantLeft(name), .participantUnpublished(name): lose(to: RoomError.streamEnded(user: name))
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
