import Glibc

extension HostAndPort {
  /// Whether a listener that is bound here gets the connections to an IP address. `interfaces` are this machine's.
  package func accepts(connectionsTo address: String, interfaces: [String]) -> Bool {
    guard let bound = IPAddress(host), let wanted = IPAddress(address) else { return false }
    guard bound.isWildcard else { return bound == wanted }
    // Linux gives IPv4 connections to the IPv6 wildcard too, but not the reverse.
    guard bound.isIPv6 || !wanted.isIPv6 else { return false }
    return wanted.isWildcard || HostAndPort(host: address, port: port).isLoopback
      || interfaces.contains { IPAddress($0) == wanted }
  }
}

/// Compares addresses however they are spelled.
private struct IPAddress: Equatable {
  let isIPv6: Bool
  private var bytes = [UInt8](repeating: 0, count: MemoryLayout<in6_addr>.size)

  init?(_ text: String) {
    isIPv6 = text.contains(":")
    guard inet_pton(isIPv6 ? AF_INET6 : AF_INET, text, &bytes) == 1 else { return nil }
  }

  var isWildcard: Bool { bytes.allSatisfy { $0 == 0 } }
}
