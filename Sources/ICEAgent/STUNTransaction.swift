import CMedia
import Glibc
import PeerNet
import SDP

/// One STUN binding request (RFC 8489 §6), and the means to know its response.
///
/// Each has a `StunAgent` of its own. That has 200 slots for open requests, which a shared one would fill with lost ones.
package final class STUNTransaction {
  package enum Response: Equatable {
    /// `mapped` is where the request came from, as the other side saw it.
    case success(mapped: HostAndPort?)
    case error(code: Int)
  }

  private static let maxRequestBytes = 1280
  /// Where the header has the magic cookie and the transaction ID, which a response repeats.
  private static let identifier = 4..<20
  /// libnice reads a whole digest from a MESSAGE-INTEGRITY, even from one that is cut short.
  private static let digestBytes = 20

  package private(set) var request = [UInt8](repeating: 0, count: maxRequestBytes)
  private let agent: UnsafeMutablePointer<StunAgent>
  /// The agent keeps this pointer, to check the response with.
  private let password: UnsafeMutablePointer<CChar>?

  /// For a STUN server.
  package init() {
    agent = shim_stun_agent_new(false)
    password = nil
    writeRequest { stun_usage_bind_create(agent, $0, $1, Self.maxRequestBytes) }
  }

  /// A consent check (RFC 7675 §5.1), which has the form of a connectivity check.
  package init(from local: ICECredentials, to remote: ICECredentials, isControlling: Bool, priority: UInt32) {
    agent = shim_stun_agent_new(true)
    password = g_strdup(remote.password)
    let username = Array("\(remote.usernameFragment):\(local.usernameFragment)".utf8)
    let key = UnsafeRawPointer(password)?.assumingMemoryBound(to: UInt8.self)
    // libnice does not tell if a conflict has swapped the roles. With this value, the far end never gives up its own.
    let tieBreaker = isControlling ? UInt64.min : .max
    writeRequest {
      stun_usage_ice_conncheck_create(
        agent, $0, $1, Self.maxRequestBytes, username, username.count, key, remote.password.utf8.count, isControlling,
        isControlling, priority, tieBreaker, nil, STUN_USAGE_ICE_COMPATIBILITY_RFC5245)
    }
  }

  deinit {
    g_free(agent)
    g_free(password)
  }

  /// The response, if `bytes` hold it. It may be anywhere in them, as it is when a TURN server has wrapped it.
  package func response(in bytes: [UInt8]) -> Response? {
    guard request.count >= Self.identifier.upperBound, let found = bytes.firstRange(of: request[Self.identifier]),
      found.lowerBound >= Self.identifier.lowerBound
    else { return nil }
    let rest = bytes[(found.lowerBound - Self.identifier.lowerBound)...]
    return (Array(rest) + repeatElement(0, count: Self.digestBytes)).withUnsafeBufferPointer { padded in
      var message = StunMessage()
      let length = Int(stun_message_validate_buffer_length(padded.baseAddress, rest.count, true))
      guard length > 0,
        stun_agent_validate(agent, &message, padded.baseAddress, length, nil, nil) == STUN_VALIDATION_SUCCESS
      else { return nil }
      return Self.read(&message)
    }
  }

  private func writeRequest(_ write: (UnsafeMutablePointer<StunMessage>, UnsafeMutablePointer<UInt8>?) -> Int) {
    var message = StunMessage()
    let length = request.withUnsafeMutableBufferPointer { write(&message, $0.baseAddress) }
    request.removeLast(request.count - length)
  }

  private static func read(_ message: inout StunMessage) -> Response? {
    switch stun_message_get_class(&message) {
    case STUN_RESPONSE: return .success(mapped: mappedAddress(in: &message))
    case STUN_ERROR:
      var code: Int32 = 0
      stun_message_find_error(&message, &code)
      return .error(code: Int(code))
    default: return nil
    }
  }

  private static func mappedAddress(in message: inout StunMessage) -> HostAndPort? {
    var storage = sockaddr_storage()
    return withUnsafeMutableBytes(of: &storage) { bytes in
      let address = bytes.baseAddress?.assumingMemoryBound(to: sockaddr.self)
      var length = socklen_t(bytes.count)
      guard stun_usage_bind_process(&message, address, &length, nil, nil) == STUN_USAGE_BIND_RETURN_SUCCESS else {
        return nil
      }
      var mapped = NiceAddress()
      nice_address_set_from_sockaddr(&mapped, address)
      return HostAndPort(host: mapped.text, port: UInt16(truncatingIfNeeded: nice_address_get_port(&mapped)))
    }
  }
}
