import Basics
import CMedia
import PeerRuntime

/// A host's first IPv4 and first IPv6 address, in that order.
@ControlActor
package func resolve(_ host: String) async throws -> [String] {
  let addresses = try await within(.seconds(5)) { @ControlActor in
    let resolver = GObjectRef(owning: g_resolver_get_default())
    let list = try? await awaitGIO {
      g_resolver_lookup_by_name_async(resolver.pointer(), host, $0.cancellable, $0.callback, $0.data)
    } finish: {
      g_resolver_lookup_by_name_finish(resolver.pointer(), $0, $1)
    }
    defer { g_resolver_free_addresses(list) }
    return (0..<g_list_length(list)).compactMap {
      takeString(g_inet_address_to_string(g_list_nth_data(list, $0).assumingMemoryBound(to: GInetAddress.self)))
    }
  }
  try Task.checkCancellation()
  let chosen = [false, true].compactMap { isIPv6 in addresses?.first { $0.contains(":") == isIPv6 } }
  guard !chosen.isEmpty else { throw NetworkError.unknownHost(host) }
  return chosen
}

/// Connects to a server, with TLS if its URL says so, and hangs up.
@ControlActor
package func checkConnection(to url: WebURL, trusting trust: TLSTrust) async throws {
  try await Dialer.connect(to: url, trusting: trust, within: .seconds(5)).shutDown()
}

extension Dialer {
  static func connect(to url: WebURL, trusting trust: TLSTrust, within limit: Duration) async throws -> ByteStream {
    let stream = try await within(limit) { try await connect(to: url, trusting: trust) }
    guard let stream else { throw NetworkError.noAnswer(url: url.authority.description, after: limit) }
    return stream
  }
}
