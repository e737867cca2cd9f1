import Basics
import ICEAgent
import PeerCore
import PeerTracks
import RTP
import SDP
import Synchronization

/// ICE found no direct path, and the far end has named servers to try.
struct NoDirectPath: Error {
  let suggestedServers: [ICEServer]
}

/// A session with a connection of its own, on which this side offers.
final class SignaledConnection: MediaSession {
  private static let maxWaitForDirectPath = Duration.seconds(3)
  /// The server's reason for closing a connection, such as an eviction, travels by signaling and may be a moment behind.
  private static let maxWaitForReason = Duration.milliseconds(200)

  let connected = Promise<Void>()
  let lost = Promise<Never>()
  private let connection: PeerConnection
  private let signaling: any Signaling
  private let tasks = Mutex<[Task<Void, any Error>]>([])

  /// Returns with the answer. If there is none, the connection and its signaling are closed.
  init(_ plan: ConnectionPlan, signaling: any Signaling) async throws {
    connection = PeerConnection(plan)
    self.signaling = signaling
    spawn { await self.receiveCandidates() }
    spawn { await self.followConnection() }
    do {
      try await accept(answer: signaling.exchange(offer: makeOffer()))
    } catch {
      await uncancelled(close)
      throw error
    }
    spawn { try await self.watchSession() }
    if plan.network.servers.isEmpty { spawn { try await self.watchForDirectPath() } }
    if let maxPause = signaling.maxPause { spawn { try await self.watchMedia(maxPause: maxPause) } }
  }

  var receivedTracks: [RemoteTrack] { get async { await connection.remoteTracks } }
  var sentCodecs: [String: MediaCodec] { get async { await connection.sentCodecs } }
  var statistics: MediaStatistics { get async { await connection.statistics } }
  var srtpProfile: String? { get async { await connection.srtpProfile } }

  @Sendable func close() async {
    await connection.close()
    await uncancelled { [signaling] in await signaling.close() }
    tasks.withLock { tasks in
      for task in tasks { task.cancel() }
      tasks = []
    }
  }

  private func spawn(_ work: @escaping @Sendable () async throws -> Void) {
    tasks.withLock { $0.append(Task(operation: work)) }
  }

  private func makeOffer(restartingICE: Bool = false) async throws -> String {
    let offer = try await connection.makeOffer(restartingICE: restartingICE)
    guard signaling.needsCandidatesInOffer else { return offer }
    return ICEFragment.inlining(try await connection.localCandidates.collect(), in: offer)
  }

  private func accept(answer: String) async throws {
    try await connection.acceptAnswer(answer)
    Task { for await candidate in connection.localCandidates.release() { send(candidate) } }
  }

  /// It does not wait, since a slow server would otherwise hold up the next candidate.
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

  private func followConnection() async {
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
      try? await Task.sleep(for: Self.maxWaitForReason)
      fail(ConnectionError.closedByPeer)
    } catch {
      fail(error)
    }
  }

  private func restartICE() async {
    do {
      let answer = try await signaling.restart { try await makeOffer(restartingICE: true) }
      guard let answer else { return fail(ConnectionError.pathLost) }
      Log.info("The path was lost, and ICE has been restarted.")
      try await accept(answer: answer)
    } catch {
      if !Task.isCancelled { fail(ConnectionError.pathLost) }
    }
  }

  private func watchForDirectPath() async throws {
    let servers = await signaling.suggestedServers().compactMap(ICEServer.init)
    guard !servers.isEmpty else { return }
    let isUp = try await within(Self.maxWaitForDirectPath) { [connected] in try await connected.value } != nil
    if !isUp { fail(NoDirectPath(suggestedServers: servers)) }
  }

  private func watchMedia(maxPause: Duration) async throws {
    try await connected.value
    var lastCount = 0
    var lastChange = Instant.now
    while .now - lastChange < maxPause {
      try await Task.sleep(for: .seconds(1))
      let count = await connection.packetsReceived
      if count != lastCount { lastChange = .now }
      lastCount = count
    }
    fail(SessionError.noMedia(for: maxPause))
  }

  /// A server that was restarted shows by its silence only after 9 s, so one that goes quiet is asked sooner.
  private func watchSession() async throws {
    try await connected.value
    // Only a server that knows the question can be believed when it says no.
    guard await signaling.checkSession() == .alive else { return }
    var lastSigns = await connection.signsOfLife
    var quietSeconds = 0
    var maxQuietSeconds = 2
    while true {
      try await Task.sleep(for: .seconds(1))
      let signs = await connection.signsOfLife
      quietSeconds = signs == lastSigns ? quietSeconds + 1 : 0
      lastSigns = signs
      guard quietSeconds >= maxQuietSeconds else { continue }
      switch await signaling.checkSession() {
      case .gone: return fail(SessionError.goneAtServer)
      case .alive: maxQuietSeconds *= 2
      case .unanswered, .unsupported: break
      }
    }
  }

  private func fail(_ error: any Error) {
    connected.fail(error)
    lost.fail(error)
  }
}
