import Basics
import PeerRuntime

/// One tree of a Kurento Tree server.
package struct TreeGateway: Gateway {
  package let room: RoomClient? = nil
  private let tree: String
  private let client: TreeClient

  package init(tree: String, client: TreeClient) { (self.tree, self.client) = (tree, client) }

  package var isKurento: Bool { get async { await client.isKurento } }

  package func channel(for role: SignalingRole) async -> any Signaling {
    let isSource = if case .publisher = role { true } else { false }
    return await TreeEndpoint(tree: tree, isSource: isSource, client: client)
  }

  package func probe() async throws -> String {
    try await client.ping()
    return "the server answers Kurento's ping"
  }
}

/// A tree's source, or one of its sinks.
@ControlActor
private final class TreeEndpoint: Signaling {
  nonisolated let remoteCandidates: AsyncThrowingStream<ICECandidate, any Error>
  /// A sink never hears that the source went.
  nonisolated var maxPause: Duration? { isSource ? nil : .seconds(5) }

  private let tree: String
  private nonisolated let isSource: Bool
  private let client: TreeClient
  private let sink: AsyncThrowingStream<ICECandidate, any Error>.Continuation
  private var branch: TreeBranch?

  init(tree: String, isSource: Bool, client: TreeClient) {
    (self.tree, self.client) = (tree, client)
    self.isSource = isSource
    (remoteCandidates, sink) = AsyncThrowingStream.makeStream(bufferingPolicy: .bufferingOldest(1024))
  }

  func exchange(offer: String) async throws -> String {
    if isSource { try await client.createTree(tree) }
    let branch =
      isSource ? try await client.setSource(of: tree, offer: offer) : try await client.addSink(to: tree, offer: offer)
    self.branch = branch
    Task { [sink] in
      do {
        for try await candidate in branch.candidates { sink.yield(candidate) }
      } catch {
        sink.finish(throwing: error)
      }
    }
    return branch.answer
  }

  func send(_ candidate: ICECandidate) async throws {
    if let branch { try await client.send(candidate, for: branch) }
  }

  func close() async {
    sink.finish()
    if let branch = branch.take() { await client.free([branch.name]) }
  }
}
