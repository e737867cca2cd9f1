import Basics
import Glibc

/// Single STUN binding requests (RFC 8489 §6), outside any ICE agent.
///
/// libnice says nothing of a STUN server that sees the machine's own address, so it cannot tell that from silence.
package enum UDPProbe {
  private static let cookie: [UInt8] = [0x21, 0x12, 0xA4, 0x42]

  /// Why this machine will not send a datagram there, or nil if it does.
  static func refusal(ofDatagramTo address: String, port: UInt16) -> String? {
    withSocket(to: address, port: port) { descriptor in
      descriptor >= 0 && send(descriptor, request(), 20, 0) == 20 ? nil : systemMessage(errno)
    }
  }

  static func reflexiveAddress(from address: String, port: UInt16) async -> String? {
    try? await onThread(named: "stun") {
      withSocket(to: address, port: port) { descriptor -> String? in
        let request = request()
        var (reply, watched) = (
          [UInt8](repeating: 0, count: 1500), pollfd(fd: descriptor, events: Int16(POLLIN), revents: 0)
        )
        for _ in 0..<6 {
          send(descriptor, request, request.count, 0)
          guard poll(&watched, 1, 500) > 0, case let count = recv(descriptor, &reply, reply.count, 0), count > 0 else {
            continue
          }
          if let seen = mappedAddress(in: Array(reply.prefix(count)), answering: request) { return seen }
        }
        return nil
      }
    }
  }

  /// From XOR-MAPPED-ADDRESS.
  package static func mappedAddress(in reply: [UInt8], answering request: [UInt8]) -> String? {
    guard reply.starts(with: [1, 1]), reply.dropFirst(4).starts(with: request.dropFirst(4)) else { return nil }
    var offset = 20
    while let header = reply.span.bigEndian(UInt32.self, at: offset) {
      let value = reply.dropFirst(offset + 4).prefix(Int(header & 0xFFFF))
      offset += 4 + (Int(header & 0xFFFF) + 3) & ~3
      guard header >> 16 == 0x20, value.count == 8 || value.count == 20 else { continue }
      var text = [CChar](repeating: 0, count: Int(INET6_ADDRSTRLEN))
      inet_ntop(
        value.count == 8 ? AF_INET : AF_INET6, zip(value.dropFirst(4), request.dropFirst(4)).map { $0 ^ $1 }, &text,
        socklen_t(text.count))
      return String(decoding: text.prefix { $0 != 0 }.map(UInt8.init(bitPattern:)), as: UTF8.self)
    }
    return nil
  }

  private static func request() -> [UInt8] { [0, 1, 0, 0] + cookie + (0..<12).map { _ in .random(in: 0...255) } }

  /// The descriptor is negative if there is no route.
  private static func withSocket<Result>(to address: String, port: UInt16, _ body: (Int32) -> Result) -> Result {
    var (hints, found) = (addrinfo(), UnsafeMutablePointer<addrinfo>?.none)
    hints.ai_flags = AI_NUMERICHOST
    guard getaddrinfo(address, String(port), &hints, &found) == 0, let target = found?.pointee else { return body(-1) }
    defer { freeaddrinfo(found) }
    let descriptor = socket(target.ai_family, Int32(SOCK_DGRAM.rawValue | SOCK_CLOEXEC.rawValue), 0)
    defer { close(descriptor) }
    return body(connect(descriptor, target.ai_addr, target.ai_addrlen) == 0 ? descriptor : -1)
  }
}
