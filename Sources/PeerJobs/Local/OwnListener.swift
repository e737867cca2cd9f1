import Glibc
import PeerNet
import PeerRuntime
import RoomServer

extension RoomServer {
  /// The server of this process that a connection to `url` would reach, if there is one.
  static func listening(at url: WebURL) async -> RoomServer? {
    func candidates() -> [RoomServer] {
      listening.filter { $0.address.port == url.authority.port && $0.isSecure == url.isSecure }
    }
    guard !candidates().isEmpty, let addresses = try? await resolve(url.authority.host) else { return nil }
    let interfaces = interfaceAddresses()
    for address in addresses {
      let reached = candidates().first { $0.address.accepts(connectionsTo: address, interfaces: interfaces) }
      if let reached { return reached }
    }
    return nil
  }
}

private func interfaceAddresses() -> [String] {
  var list: UnsafeMutablePointer<ifaddrs>?
  guard getifaddrs(&list) == 0, let first = list else { return [] }
  defer { freeifaddrs(first) }
  return sequence(first: first, next: { $0.pointee.ifa_next }).compactMap { entry in
    guard let address = entry.pointee.ifa_addr else { return nil }
    let size = address.pointee.sa_family == AF_INET ? MemoryLayout<sockaddr_in>.size : MemoryLayout<sockaddr_in6>.size
    var text = [UInt8](repeating: 0, count: Int(NI_MAXHOST))
    guard getnameinfo(address, socklen_t(size), &text, socklen_t(NI_MAXHOST), nil, 0, NI_NUMERICHOST) == 0 else {
      return nil
    }
    return String(decoding: text.prefix { $0 != 0 }, as: UTF8.self)
  }
}
