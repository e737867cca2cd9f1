import Basics
import Interfaces
import PeerNet
import PeerRPC
import PeerRuntime

/// A tree's source or one of its sinks, as the server answered it.
public struct TreeBranch: Sendable {
  struct Name: Hashable, Sendable {
    let tree: String
    let sink: String?
  }

  let name: Name
  /// The server's SDP answer.
  public let answer: String
  /// The server's candidates, for one reader. It throws if the server goes away, and ends when the branch is freed.
  public let candidates: AsyncThrowingStream<ICECandidate, any Error>

  /// The tree that it belongs to.
  public var treeID: String { name.tree }
  /// Nil for the source.
  public var sinkID: String? { name.sink }
}

/// A client of a Kurento Tree server, for any number of trees.
///
/// The server frees nothing when a client goes, so call `close`. Media outlives the socket, which is opened on demand.
@ControlActor
public final class TreeClient {
  private struct Calls: CallTransport {
    let rpc: JSONRPCClient
    let timeout: Duration

    func send(_ call: RemoteCall) async throws -> JSONValue {
      try await rpc.connect()
      do {
        return try await rpc.request(call.method, params: call.body, timeout: timeout, retries: 0)
      } catch let error as JSONRPCError {
        throw TreeError.refused(method: call.method, error)
      }
    }
  }

  private static let maxCandidateSize = 2048
  private static let farewellTimeout = Duration.seconds(1)
  private static let sessionTimeout = Duration.seconds(5)

  /// What this client has made and not freed. A tree goes by its source's name.
  private(set) var made: Set<TreeBranch.Name> = []
  /// Known after `open`.
  private(set) var isKurento = true

  private let rpc: JSONRPCClient
  private let api: TreeAPI
  private var listeners: [TreeBranch.Name: AsyncThrowingStream<ICECandidate, any Error>.Continuation] = [:]
  private var negotiations: Set<Task<TreeBranch, any Error>> = []
  /// Candidates can come before the answer that names their sink.
  private var early = HeldCandidates<TreeBranch.Name>()
  private var reconnection: Task<Void, Never>?

  /// Checks the URL, and sends nothing. Kurento's ends in `/kurento-tree/websocket`.
  public init(url: String, trust: TLSTrust = .system, token: String? = nil) throws {
    var transport = JSONRPCClient.Configuration()
    transport.connectsOnCreation = false
    transport.largestOutgoingMessage = MessageLimit.kurento
    transport.trust = trust
    transport.token = token
    rpc = try JSONRPCClient(url: url, configuration: transport)
    api = TreeAPI(transport: Calls(rpc: rpc, timeout: .seconds(35)))
    rpc.onNotification = { [weak self] method, params in
      guard case .iceCandidate(let candidate) = try? TreeAPINotification(method: method, params: params) else { return }
      self?.receive(candidate)
    }
    rpc.onDisconnect = { [weak self] in self?.socketEnded($0) }
  }

  deinit { Task { [rpc] in await rpc.close() } }

  /// Whether its socket is open. It connects when it is first used.
  public var isConnected: Bool { rpc.isConnected }

  /// Returns the tree's id, which the server chooses if none is given. A tree that exists already is left as it is.
  @discardableResult
  public func createTree(_ id: String? = nil) async throws -> String {
    // A Room server never answers this, so it gets less time than the media requests.
    let chosen = try await TreeAPI(transport: Calls(rpc: rpc, timeout: .seconds(10))).createTree(treeId: id)
    if let id { return id }
    guard let chosen else { throw TreeError.malformedReply(method: "createTree") }
    made.insert(TreeBranch.Name(tree: chosen, sink: nil))
    return chosen
  }

  /// Frees the tree with its source and its sinks. Kurento needs it to have a source.
  public func releaseTree(_ id: String) async throws {
    try await api.releaseTree(params: TreeName(treeId: id))
    for name in made where name.tree == id { forget(name) }
  }

  /// The tree is this client's from then on, and `close` releases it.
  public func setSource(of tree: String, offer: String) async throws -> TreeBranch {
    try await negotiate(tree) { [api] in
      (nil, try await api.setTreeSource(params: TreeOffer(treeId: tree, offerSdp: offer)))
    }
  }

  /// Leaves the tree for another source. Kurento refuses while it has sinks.
  public func removeSource(of tree: String) async throws {
    try await api.removeTreeSource(params: TreeName(treeId: tree))
    listeners.removeValue(forKey: TreeBranch.Name(tree: tree, sink: nil))?.finish()
  }

  /// Joins a tree as a viewer, with an SDP offer.
  public func addSink(to tree: String, offer: String) async throws -> TreeBranch {
    try await negotiate(tree) { [api] in
      let sink = try await api.addTreeSink(params: TreeOffer(treeId: tree, offerSdp: offer))
      return (sink.sinkId, sink.answerSdp)
    }
  }

  /// Removes a viewer from a tree.
  public func removeSink(_ id: String, from tree: String) async throws {
    try await api.removeTreeSink(treeId: tree, sinkId: id)
    forget(TreeBranch.Name(tree: tree, sink: id))
  }

  /// Sends one of this side's ICE candidates.
  public func send(_ candidate: ICECandidate, for branch: TreeBranch) async throws {
    guard !candidate.candidate.isEmpty, listeners[branch.name] != nil else { return }
    try await api.addIceCandidate(params: TreeCandidate(candidate, treeId: branch.treeID, sinkId: branch.sinkID))
  }

  /// Frees every sink and tree that this client made, and closes the socket. Each step is given a second.
  public func close() async {
    await uncancelled { @ControlActor [self] in
      rpc.onDisconnect = nil
      reconnection.take()?.cancel()
      for negotiation in negotiations {
        let settled = Promise<Void>()
        Task { settled.settle(await negotiation.result.map { _ in }) }
        _ = try? await within(Self.farewellTimeout) { try await settled.value }
      }
      await free(made)
      await rpc.close()
    }
  }

  /// Connects, asks who the server is, and frees what an earlier client could not.
  func open(freeing leftovers: Set<TreeBranch.Name>) async throws {
    made.formUnion(leftovers)
    try await rpc.connect()
    // The protocol does not need `connect`, so a server may well refuse it.
    let session = try? await SessionAPI(transport: Calls(rpc: rpc, timeout: Self.sessionTimeout)).connect()
    isKurento = session?.server != embeddedServerName
    if !isKurento { rpc.configuration.largestOutgoingMessage = MessageLimit.embedded }
    await free(leftovers)
  }

  func ping() async throws { _ = try await SessionAPI(transport: Calls(rpc: rpc, timeout: Self.sessionTimeout)).ping() }

  /// Sinks go first. What the server refuses to free is gone or beyond help, and what it does not answer stays in `made`.
  func free(_ names: Set<TreeBranch.Name>) async {
    for name in names { listeners.removeValue(forKey: name)?.finish() }
    for name in names.sorted(by: { $0.sink != nil && $1.sink == nil }) where made.contains(name) {
      do {
        let isFreed: Void? = try await within(Self.farewellTimeout) { [self] in
          if let sink = name.sink {
            try await removeSink(sink, from: name.tree)
          } else {
            try await releaseTree(name.tree)
          }
        }
        if isFreed == nil { return }
      } catch is TreeError {
        forget(name)
      } catch {
        return
      }
    }
  }

  /// The request runs on if the caller is cancelled, since only its reply tells what there is to free.
  private func negotiate(
    _ tree: String, _ request: @escaping @Sendable () async throws -> (sink: String?, answer: String)
  )
    async throws -> TreeBranch
  {
    let negotiation = Task {
      do {
        let (sink, answer) = try await request()
        return adopt(TreeBranch.Name(tree: tree, sink: sink), answer: answer)
      } catch CallError.malformedReply(let method, _) {
        throw TreeError.malformedReply(method: method)
      }
    }
    negotiations.insert(negotiation)
    let outcome = Promise<TreeBranch>()
    Task {
      let result = await negotiation.result
      negotiations.remove(negotiation)
      if negotiations.isEmpty { early = HeldCandidates() }
      outcome.settle(result)
    }
    return try await outcome.value
  }

  private func adopt(_ name: TreeBranch.Name, answer: String) -> TreeBranch {
    let (candidates, listener) = AsyncThrowingStream.bounded()
    for candidate in early.release(for: name) { listener.yield(candidate) }
    listeners.updateValue(listener, forKey: name)?.finish()
    made.insert(name)
    return TreeBranch(name: name, answer: answer, candidates: candidates)
  }

  private func receive(_ candidate: TreeCandidate) {
    let name = TreeBranch.Name(tree: candidate.treeId, sink: candidate.sinkId)
    listeners[name]?.yield(candidate.ice)
    // A source's candidate may be for the one that is replacing it.
    guard listeners[name] == nil || name.sink == nil, !negotiations.isEmpty,
      candidate.encoded().description.utf8.count <= Self.maxCandidateSize
    else { return }
    early.hold(candidate.ice, for: name)
  }

  private func forget(_ name: TreeBranch.Name) {
    made.remove(name)
    listeners.removeValue(forKey: name)?.finish()
  }

  /// A server that takes no new socket has gone, which media would take much longer to show.
  private func socketEnded(_ error: RPCClientError) {
    guard !listeners.isEmpty else { return }
    reconnection = Task {
      do {
        try await Task.sleep(for: .milliseconds(250))
        return try await rpc.connect()
      } catch is CancellationError {
        return
      } catch {}
      for listener in listeners.values { listener.finish(throwing: error) }
    }
  }
}
