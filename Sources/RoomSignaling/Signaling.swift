import Basics
import EventLoop

/// The signaling of one connection, whatever the protocol: an offer in, an answer out, and candidates both ways.
package protocol Signaling: Sendable {
  /// The far end's candidates. It throws when the far end takes the connection away, and ends after `close`.
  var remoteCandidates: AsyncThrowingStream<ICECandidate, any Error> { get }

  func exchange(offer: String) async throws -> String
  func send(_ candidate: ICECandidate) async throws
  func close() async
}

/// One publication or subscription in a room.
@ControlActor
package final class RoomEndpoint: Signaling {
  package enum Role: Sendable {
    case publisher(loopback: Bool)
    case subscriber(to: String)
  }

  package nonisolated let remoteCandidates: AsyncThrowingStream<ICECandidate, any Error>

  private let client: RoomClient
  private let role: Role
  private let name: String
  private let sink: AsyncThrowingStream<ICECandidate, any Error>.Continuation
  private var existsAtServer = false

  package init(_ role: Role, in client: RoomClient) {
    (self.role, self.client) = (role, client)
    name = if case .subscriber(let publisher) = role { publisher } else { client.user }
    (remoteCandidates, sink) = AsyncThrowingStream.makeStream(bufferingPolicy: .bufferingOldest(1024))
    client.observers[ObjectIdentifier(self)] = { self.observe($0) }
  }

  package func exchange(offer: String) async throws -> String {
    let answer =
      switch role {
      case .publisher(let loopback): try await client.publishVideo(offer: offer, loopback: loopback)
      case .subscriber: try await client.receiveVideo(from: name, offer: offer)
      }
    existsAtServer = true
    return answer
  }

  package func send(_ candidate: ICECandidate) async throws { try await client.send(candidate, endpoint: name) }

  package func close() async {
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
