import CMedia
import Glibc

/// A STUN binding request as a lite agent gets it (RFC 8445 §7.3).
package struct ConnectivityCheck {
  package struct Answer: Sendable {
    package let response: [UInt8]
    /// False for an error response, such as to a client that takes itself for the controlled side.
    package let isSuccess: Bool
    package let isNomination: Bool
  }

  private static let sizes = 20...1280
  private static let bindingRequest: [UInt8] = [0, 1]
  /// libnice reads a whole digest from a MESSAGE-INTEGRITY, even from one that is cut short.
  private static let digestBytes = 20

  /// The receiver's half of the username.
  package let usernameFragment: String
  private let padded: [UInt8]

  package init?(_ datagram: UnsafeRawBufferPointer) {
    guard Self.sizes.contains(datagram.count), datagram.starts(with: Self.bindingRequest) else { return nil }
    padded = Array(datagram) + repeatElement(0, count: Self.digestBytes)
    var offset = 0
    let length = shim_stun_find_username(padded, datagram.count, &offset)
    guard length > 0 else { return nil }
    usernameFragment = String(
      decoding: padded[offset..<offset + length].prefix { $0 != UInt8(ascii: ":") }, as: UTF8.self)
  }

  /// Nil unless the request was made with that password.
  package func answer(password: String, to tuple: ShimTuple) -> Answer? {
    var response = [UInt8](repeating: 0, count: Self.sizes.upperBound)
    var tuple = tuple
    let outcome = shim_stun_answer(padded, padded.count - Self.digestBytes, password, &tuple, &response, response.count)
    guard outcome.length > 0 else { return nil }
    return Answer(
      response: Array(response.prefix(outcome.length)), isSuccess: outcome.is_success,
      isNomination: outcome.is_nomination)
  }
}

extension CMedia.ShimTuple: Swift.Hashable {
  /// The scope does not count.
  public static func == (one: ShimTuple, other: ShimTuple) -> Bool {
    one.remote_port == other.remote_port && one.remote_low == other.remote_low && one.remote_high == other.remote_high
      && one.local_low == other.local_low && one.local_high == other.local_high
  }

  /// By the remote end, which tells most paths apart.
  public func hash(into hasher: inout Hasher) {
    hasher.combine(remote_high &+ UInt64(remote_port))
    hasher.combine(remote_low)
  }

  var localHost: String { Self.text(local_high, local_low) }
  var remoteHost: String { Self.text(remote_high, remote_low) }

  private static func text(_ high: UInt64, _ low: UInt64) -> String {
    var address = (high, low)
    var text = [CChar](repeating: 0, count: Int(INET6_ADDRSTRLEN))
    inet_ntop(AF_INET6, &address, &text, socklen_t(text.count))
    let whole = String(decoding: text.prefix { $0 != 0 }.map { UInt8(bitPattern: $0) }, as: UTF8.self)
    return whole.contains(".") ? String(whole.trimmingPrefix("::ffff:")) : whole
  }
}
