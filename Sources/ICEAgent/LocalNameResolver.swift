import Basics
import CMedia
import Glibc
import PeerRuntime
import SDP

/// Looks up the `.local` names behind which browsers hide their addresses, by multicast DNS (RFC 6762).
///
/// It waits before it asks, since the browser's own checks usually reveal the address first.
final class LocalNameResolver {
  private static let interval = Duration.milliseconds(500)
  private static let maxTries = Int(ICEAgent.maxSearch / interval)
  private static let maxNames = 8

  private var waiting: [Candidate] = []
  private var tries = 0
  private var descriptor: Int32 = -1
  private var timer: LoopTimer?

  init(on loop: MediaLoop, found: @escaping (Candidate) -> Void) {
    timer = LoopTimer(on: loop) { [unowned self] in
      for candidate in takeAnswers() { found(candidate) }
      ask()
    }
  }

  func add(_ candidate: Candidate) {
    guard waiting.count < Self.maxNames, MulticastDNS.query(for: candidate.address) != nil else { return }
    if waiting.isEmpty { timer?.set(to: .now + Self.interval) }
    waiting.append(candidate)
  }

  func close() {
    timer.take()?.cancel()
    if descriptor >= 0 { Glibc.close(descriptor) }
    descriptor = -1
  }

  private func ask() {
    guard timer != nil, !waiting.isEmpty, tries < Self.maxTries else { return }
    var group = sockaddr_in()
    group.sin_family = sa_family_t(AF_INET)
    group.sin_port = UInt16(5353).bigEndian
    group.sin_addr.s_addr = UInt32(0xE000_00FB).bigEndian
    withUnsafeBytes(of: group) { bytes in
      let address = bytes.baseAddress?.assumingMemoryBound(to: sockaddr.self)
      let length = socklen_t(bytes.count)
      // Chromium answers only to the group, and only a query from its port.
      if descriptor < 0 {
        descriptor = socket(AF_INET, Int32(SOCK_DGRAM.rawValue | SOCK_NONBLOCK.rawValue | SOCK_CLOEXEC.rawValue), 0)
        var isShared = Int32(1)
        var membership = ip_mreq(imr_multiaddr: group.sin_addr, imr_interface: in_addr())
        setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &isShared, 4)
        setsockopt(descriptor, Int32(IPPROTO_IP), IP_ADD_MEMBERSHIP, &membership, socklen_t(MemoryLayout<ip_mreq>.size))
        _ = bind(descriptor, address, length)
      }
      for query in waiting.compactMap({ MulticastDNS.query(for: $0.address) }) {
        sendto(descriptor, query, query.count, 0, address, length)
      }
    }
    tries += 1
    timer?.set(to: .now + Self.interval)
  }

  private func takeAnswers() -> [Candidate] {
    var found = [Candidate]()
    var buffer = [UInt8](repeating: 0, count: 1500)
    for _ in 0..<128 {
      guard descriptor >= 0, case let count = recv(descriptor, &buffer, buffer.count, 0), count > 0 else { break }
      for (name, address) in MulticastDNS.addresses(in: Array(buffer.prefix(count))) {
        while let index = waiting.firstIndex(where: { $0.address.lowercased() == name }) {
          found.append(waiting.remove(at: index))
          found[found.count - 1].address = address
        }
      }
    }
    return found
  }
}

/// Just enough of the DNS message format (RFC 1035 §4.1) to ask for an IPv4 address.
package enum MulticastDNS {
  /// Nil unless the name is one label under `.local`.
  package static func query(for name: String) -> [UInt8]? {
    let labels = name.lowercased().utf8.split(separator: UInt8(ascii: "."))
    guard labels.count == 2, labels[0].count < 64, labels[1].elementsEqual("local".utf8) else { return nil }
    return [0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0] + labels.flatMap { [UInt8($0.count)] + $0 } + [0, 0, 1, 0, 1]
  }

  package static func addresses(in message: [UInt8]) -> [(name: String, address: String)] {
    let bytes = message.span
    guard let questions = bytes.bigEndian(UInt16.self, at: 4), let answers = bytes.bigEndian(UInt16.self, at: 6) else {
      return []
    }
    var found = [(name: String, address: String)]()
    var offset = 12
    for index in 0..<min(Int(questions) + Int(answers), 64) {
      guard let (name, end) = name(in: bytes, at: offset) else { break }
      offset = end + 4
      guard index >= questions else { continue }
      guard let length = bytes.bigEndian(UInt16.self, at: end + 8) else { break }
      offset = end + 10 + Int(length)
      guard bytes.bigEndian(UInt16.self, at: end) == 1, length == 4, offset <= message.count else { continue }
      found.append((name, message[(offset - 4)..<offset].map(String.init).joined(separator: ".")))
    }
    return found
  }

  /// A name may end in a pointer to another. The steps are counted, since pointers can form a loop.
  private static func name(in bytes: Span<UInt8>, at start: Int) -> (text: String, end: Int)? {
    var labels = [String]()
    var offset = start
    var end = Int?.none
    for _ in 0..<16 {
      guard let length = bytes.byte(at: offset).map(Int.init) else { return nil }
      if length == 0 { return (labels.joined(separator: ".").lowercased(), end ?? offset + 1) }
      if length >= 0xC0 {
        guard let pointer = bytes.bigEndian(UInt16.self, at: offset) else { return nil }
        end = end ?? offset + 2
        offset = Int(pointer & 0x3FFF)
      } else {
        labels.append(String(decoding: (1...length).compactMap { bytes.byte(at: offset + $0) }, as: UTF8.self))
        offset += length + 1
      }
    }
    return nil
  }
}
