import Basics
import PeerCore
import PeerRuntime
import Synchronization

/// One tree of Kurento Tree, or of the embedded server. A publication is its source, and a subscription is a sink.
package struct KurentoTree: RemoteRoom {
  /// What a server could not be told to free, which the next contact frees.
  package final class Leftovers: Sendable {
    fileprivate let names = Mutex<Set<TreeBranch.Name>>([])

    package init() {}
  }

  package let roster: LiveRoster
  package private(set) var quirks = ServerQuirks.kurento
  private let tree: String
  private let client: TreeClient
  private let leftovers: Leftovers

  @ControlActor
  package init(_ tree: String, joining access: RoomAccess, leftovers: Leftovers) async throws {
    self.tree = tree
    self.leftovers = leftovers
    roster = LiveRoster(soleStream: tree)
    client = try TreeClient(url: access.address, trust: access.trust, token: access.token)
    let unfreed = leftovers.names.withLock { names in
      defer { names = [] }
      return names
    }
    do {
      try await client.open(freeing: unfreed)
    } catch {
      await leave()
      throw error
    }
    if !client.isKurento { quirks = .none }
  }

  package func publish(_ plan: ConnectionPlan) async throws -> any MediaSession {
    try await SignaledConnection(plan, signaling: BranchSignaling(tree: tree, isSource: true, client: client))
  }

  package func subscribe(to stream: PublishedStream, _ plan: ConnectionPlan) async throws -> any MediaSession {
    try await SignaledConnection(plan, signaling: BranchSignaling(tree: tree, isSource: false, client: client))
  }

  package func probe() async throws -> String {
    try await client.ping()
    return "the server answers Kurento's ping"
  }

  package func leave() async {
    await client.close()
    let unfreed = await client.made
    leftovers.names.withLock { $0.formUnion(unfreed) }
  }
}

/// The signaling of a tree's source, or of one of its sinks.
@ControlActor
private final class BranchSignaling: Signaling {
  nonisolated let remoteCandidates: AsyncThrowingStream<ICECandidate, any Error>
  /// A sink never hears that the source went.
  nonisolated var maxPause: Duration? { isSource ? nil : .seconds(5) }

  private let tree: String
  private nonisolated let isSource: Bool
  private let client: TreeClient
  private let sink: AsyncThrowingStream<ICECandidate, any Error>.Continuation
  private var branch: TreeBranch?

  init(tree: String, isSource: Bool, client: TreeClient) {
    self.tree = tree
    self.isSource = isSource
    self.client = client
    (remoteCandidates, sink) = AsyncThrowingStream.bounded()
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
