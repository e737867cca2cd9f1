import Basics
import ICEAgent
import Interfaces
import PeerCore
import RoomSignaling

/// A connection joined to its signaling, with this side as the offerer.
struct Link: Sendable {
  /// No direct path was found, and the far end has named servers to try.
  private struct Detour: Error {
    let servers: [ICEServer]
  }

  private static let waitForDirectPath = Duration.seconds(3)

  let connection: PeerConnection
  /// Fails with the reason if the connection never comes up.
  let connected = Promise<Void>()
  /// Fails with the reason once the connection or its signaling is lost.
  let lost = Promise<Never>()
  private let signaling: any Signaling

  /// Negotiates, runs `body`, and closes both. `body` starts before the media path is up, so that it misses no frame.
  ///
  /// If the path needs the far end's ICE servers, `connected` and `lost` fail, and `body` runs again on a new link.
  static func run<Result>(
    _ plan: ConnectionPlan, as role: SignalingRole, through gateway: any Gateway, _ body: (Link) async throws -> Result
  ) async throws -> Result {
    var plan = plan
    plan.farEndIsKurento = await gateway.isKurento
    let link = Link(connection: PeerConnection(plan), signaling: await gateway.channel(for: role))
    do {
      return try await link.run(mayDetour: plan.network.servers.isEmpty, body)
    } catch let detour as Detour {
      Log.info("There is no direct path, so the STUN and TURN servers that the server names are used.")
      plan.network.servers = detour.servers
      return try await run(plan, as: role, through: gateway, body)
    }
  }

  private func run<Result>(mayDetour: Bool, _ body: (Link) async throws -> Result) async throws -> Result {
    var tasks = [Task { await receiveCandidates() }, Task { await follow() }]
    defer { for task in tasks { task.cancel() } }
    let close: @Sendable () async -> Void = {
      await connection.close()
      await signaling.close()
    }
    return try await withCleanUp(close) {
      try await accept(signaling.exchange(offer: completed(connection.makeOffer())))
      tasks.append(Task { try? await watchSession() })
      if mayDetour { tasks.append(Task { try? await considerDetour() }) }
      if let pause = signaling.maxPause { tasks.append(Task { try? await watch(forPauseOf: pause) }) }
      return try await body(self)
    }
  }

  private func completed(_ offer: String) async throws -> String {
    signaling.needsCandidatesInOffer
      ? ICEFragment.inlining(try await connection.localCandidates.collect(), in: offer) : offer
  }

  private func accept(_ answer: String) async throws {
    try await connection.acceptAnswer(answer)
    Task { for await candidate in connection.localCandidates.release() { send(candidate) } }
  }

  private func send(_ candidate: ICECandidate) {
    Task { do { try await signaling.send(candidate) } catch { Log.debug("\(error)") } }
  }

  private func receiveCandidates() async {
    do {
      for try await candidate in signaling.remoteCandidates {
        do { try await connection.add(candidate) } catch { Log.debug("\(error)") }
      }
    } catch {
      fail(error)
    }
  }

  private func follow() async {
    var restart: Task<Void, Never>?
    defer { restart?.cancel() }
    if (try? await connection.connected.value) != nil { connected.succeed(()) }
    for await _ in connection.pathLosses {
      restart?.cancel()
      restart = Task { await restartICE() }
    }
    do {
      try await Promise<Void>().value(unless: [connection.ended])
    } catch ConnectionError.closedByPeer, ConnectionError.closed, is CancellationError {
      // The server's reason, such as an eviction, travels by another way and may be a moment behind.
      try? await Task.sleep(for: .milliseconds(200))
      fail(ConnectionError.closedByPeer)
    } catch {
      fail(error)
    }
  }

  private func restartICE() async {
    do {
      let answer = try await signaling.restart {
        try await completed(connection.makeOffer(restartingICE: true))
      }
      guard let answer else { return fail(ConnectionError.pathLost) }
      Log.info("The path was lost, and ICE has been restarted.")
      try await accept(answer)
    } catch {
      if !Task.isCancelled { fail(ConnectionError.pathLost) }
    }
  }

  private func considerDetour() async throws {
    let servers = await signaling.suggestedServers().compactMap(ICEServer.init)
    guard !servers.isEmpty, try await within(Self.waitForDirectPath, { try await connected.value }) == nil else {
      return
    }
    fail(Detour(servers: servers))
  }

  private func watch(forPauseOf longest: Duration) async throws {
    try await connected.value
    var last = (count: 0, time: Instant.now)
    while .now - last.time < longest {
      try await Task.sleep(for: .seconds(1))
      if case let count = await connection.packetsReceived, count != last.count { last = (count, .now) }
    }
    fail(StreamError.dry(for: longest))
  }

  /// A server that was restarted shows by its silence only after 9 s, so one that goes quiet is asked sooner.
  private func watchSession() async throws {
    try await connected.value
    // Only a server that knows the question can be believed when it says no.
    guard await signaling.checkSession() == .alive else { return }
    var (heard, quietSeconds, maxWait) = (await connection.signsOfLife, 0, 2)
    while true {
      try await Task.sleep(for: .seconds(1))
      let signs = await connection.signsOfLife
      (heard, quietSeconds) = (signs, signs == heard ? quietSeconds + 1 : 0)
      guard quietSeconds >= maxWait else { continue }
      switch await signaling.checkSession() {
      case .gone: return fail(StreamError.sessionEnded)
      case .alive: maxWait *= 2
      case .unanswered, .unsupported: break
      }
    }
  }

  private func fail(_ error: any Error) {
    connected.fail(error)
    lost.fail(error)
  }
}

enum StreamError: Error, CustomStringConvertible {
  case dry(for: Duration)
  case sessionEnded
  case cannotPlayBack(any Error)

  var description: String {
    switch self {
    case .dry(let wait): "No media has come for \(wait.spoken). Check that the stream's source is still sending."
    case .sessionEnded: "The server no longer has this session. Check its log, and whether it was restarted."
    case .cannotPlayBack(let reason): "The server takes the stream, but does not give it back. \(reason)"
    }
  }
}
