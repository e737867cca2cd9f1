import CMedia
import Glibc

/// The addresses that ICE gathers on.
enum LocalAddresses {
  /// The host's ends of containers and virtual machines, which lead nowhere that a peer can be.
  private static let virtualPrefixes = ["docker", "veth", "virbr", "vnet", "br-"]
  private static let maxAddresses = 16

  /// Real interfaces if there are any, else virtual ones, else loopback, so that a machine with no network still works.
  /// Interfaces that are named are used whatever they are.
  static func usable(named chosen: [String]) -> [NiceAddress] {
    var list: UnsafeMutablePointer<ifaddrs>?
    guard getifaddrs(&list) == 0, let first = list else { return [] }
    defer { freeifaddrs(first) }

    var ranked: [[NiceAddress]] = [[], [], []]
    for entry in sequence(first: first, next: { $0.pointee.ifa_next }).map(\.pointee) {
      let wanted = UInt32(IFF_UP | IFF_RUNNING)
      guard entry.ifa_flags & wanted == wanted, let socket = entry.ifa_addr,
        [AF_INET, AF_INET6].contains(Int32(socket.pointee.sa_family))
      else { continue }
      var address = NiceAddress()
      nice_address_set_from_sockaddr(&address, socket)
      guard !address.isIPv6LinkLocal else { continue }
      let name = String(cString: entry.ifa_name)
      let isLoopback = entry.ifa_flags & UInt32(IFF_LOOPBACK) != 0
      if chosen.isEmpty {
        ranked[isLoopback ? 2 : virtualPrefixes.contains(where: name.hasPrefix) ? 1 : 0].append(address)
      }
      if chosen.contains(name) { ranked[0].append(address) }
    }
    return Array((ranked.first { !$0.isEmpty } ?? []).prefix(maxAddresses))
  }
}

extension NiceAddress {
  var text: String {
    var buffer = [CChar](repeating: 0, count: Int(INET6_ADDRSTRLEN))
    withUnsafePointer(to: self) { nice_address_to_string($0, &buffer) }
    return String(decoding: buffer.prefix { $0 != 0 }.map { UInt8(bitPattern: $0) }, as: UTF8.self)
  }

  var isIPv6LinkLocal: Bool { text.hasPrefix("fe80:") }
}
