import Basics
import PeerNet
import PeerRPC
import PeerRuntime

/// A plain WebSocket URL, which stands for Room or Tree, has led to a server that its scheme should have named.
package struct MistakenServer: DescribedError {
  private static let timeout = Duration.seconds(2)

  private let scheme: ServerScheme
  private let url: String

  package var description: String {
    let server = scheme == .janus ? "Janus" : "Kurento Media Server"
    return "\(url) is \(server), and not a Room server. Use \(scheme)+\(url) in its place."
  }

  /// Runs `contact`. If that fails in the way that it would at Janus or Kurento, the server is asked what it is.
  @ControlActor
  package static func explainingFailure<Result>(
    at access: RoomAccess, of contact: @ControlActor () async throws -> Result
  ) async throws -> Result {
    do {
      return try await contact()
    } catch {
      for suspect in suspects(after: error) where ServerScheme.isWebSocket(access.address) {
        let isConfirmed = try await within(timeout) { await confirm(suspect, at: access) }
        if isConfirmed == true { throw MistakenServer(scheme: suspect, url: withoutSecrets(access.address)) }
      }
      throw error
    }
  }

  /// Whether the server at a WebSocket's URL is of that kind.
  @ControlActor
  private static func confirm(_ scheme: ServerScheme, at access: RoomAccess) async -> Bool {
    switch scheme {
    case .janus: await JanusSession.answers(at: access)
    case .kurento: await hasServerManager(at: access)
    }
  }

  private static func suspects(after error: any Error) -> [ServerScheme] {
    switch error {
    // Janus hangs up on a handshake that does not ask for its subprotocol.
    case NetworkError.notAWebSocket(_, nil): [.janus]
    case RoomError.refused(_, let refusal) where refusal.isUnknownMethod: [.kurento]
    // Neither has a list of rooms to fetch by HTTP.
    case is WebServiceError: ServerScheme.allCases
    default: []
    }
  }

  @ControlActor
  private static func hasServerManager(at access: RoomAccess) async -> Bool {
    var configuration = JSONRPCClient.Configuration()
    configuration.trust = access.trust
    configuration.token = access.token
    guard let client = try? JSONRPCClient(url: access.address, configuration: configuration) else { return false }
    let described = try? await client.request("describe", params: ["object": "manager_ServerManager"])
    await client.close()
    return described?["type"] == "ServerManager"
  }
}
