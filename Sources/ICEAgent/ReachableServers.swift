import Basics
import PeerNet

/// A connection's STUN and TURN servers as libnice needs them: by IP address, and without TLS.
package struct ReachableServers: Sendable {
  private(set) var entries: [(server: ICEServer, address: HostAndPort)] = []
  private var tunnels: [TLSTunnel] = []
  /// A server that cannot be found is left out, since another path may do.
  package private(set) var failures: [any Error] = []

  init() {}

  package init(_ network: NetworkConfiguration) async {
    for server in network.servers {
      do {
        // libnice's TURN over TLS is plain TCP, so its stream is carried through a TLS connection of our own.
        guard server.kind != .turnOverTLS else {
          let tunnel = try await TLSTunnel(to: server.address, trusting: network.trust)
          tunnels.append(tunnel)
          entries.append((server, tunnel.entrance))
          continue
        }
        entries += try await resolve(server.address.host).map {
          (server, HostAndPort(host: $0, port: server.address.port))
        }
      } catch {
        Log.debug("\(server) is left out. \(error)")
        failures.append(error)
      }
    }
  }

  /// Those of the first STUN server that was found.
  var stunAddresses: [HostAndPort] {
    let first = entries.first { $0.server.kind == .stun }?.server
    return entries.filter { $0.server == first }.map(\.address)
  }

  package func close() {
    for tunnel in tunnels { Task { await tunnel.close() } }
  }
}
