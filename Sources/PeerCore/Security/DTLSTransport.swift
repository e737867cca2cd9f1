import Basics
import CMedia
import SDP

/// One DTLS 1.2 association. It authenticates the far end, yields SRTP keys (RFC 5764) and carries SCTP (RFC 8261).
final class DTLSTransport {
  enum Outcome {
    case established(SRTPKeys?)
    case closedByPeer
  }

  private static let maxDatagram = 1200

  private let ssl: OpaquePointer?
  private let datagrams = DatagramBIO()
  private let isClient: Bool
  private let fingerprints: [Fingerprint]
  private var fingerprintMatches: Bool?
  private(set) var isEstablished = false
  var keepsData = false
  /// The records of the latest datagram.
  private var data = Queue<[UInt8]>()

  init(isClient: Bool, expecting fingerprints: [Fingerprint], allowsDTLS10: Bool) {
    self.isClient = isClient
    self.fingerprints = fingerprints
    ssl = SSL_new(DTLSIdentity.shared.context)
    let handle = datagrams.makeHandle()
    SSL_set_bio(ssl, handle, handle)
    SSL_set_ex_data(ssl, 0, Unmanaged.passUnretained(self).toOpaque())
    shim_dtls_set_mtu(ssl, Self.maxDatagram)
    if allowsDTLS10 { shim_dtls_allow_version_1(ssl) }
    // OpenSSL would wait a full second to repeat a lost flight.
    DTLS_set_timer_cb(ssl) { _, microseconds in min(max(microseconds * 2, 100_000), 1_500_000) }
    if isClient { SSL_set_connect_state(ssl) } else { SSL_set_accept_state(ssl) }
  }

  deinit { SSL_free(ssl) }

  /// The time until `repeatFlight` is due.
  var timeout: Duration? {
    var left = timeval()
    guard shim_dtls_get_timeout(ssl, &left) == 1 else { return nil }
    return .seconds(left.tv_sec) + .microseconds(left.tv_usec)
  }

  func repeatFlight() { _ = shim_dtls_handle_timeout(ssl) }

  func takeOutgoing() -> [[UInt8]] {
    defer { datagrams.outgoing = [] }
    return datagrams.outgoing
  }

  func takeData() -> [UInt8]? { data.popFirst() }

  func send(_ packet: [UInt8]) {
    if isEstablished { SSL_write(ssl, packet, Int32(packet.count)) }
  }

  /// Nil starts the handshake. Reading goes on after it, since the far end repeats a flight whose reply it missed.
  func receive(_ datagram: [UInt8]?) throws(ConnectionError) -> Outcome? {
    datagrams.incoming = datagram
    ERR_clear_error()
    if !isEstablished {
      let result = SSL_do_handshake(ssl)
      guard result == 1 else { return try outcome(ofFailure: result) }
      guard fingerprintMatches == true else { throw .wrongFingerprint }
      isEstablished = true
      let keys = exportKeys()
      return try readRecords() ?? .established(keys)
    }
    return try readRecords()
  }

  private func readRecords() throws(ConnectionError) -> Outcome? {
    let last = withUnsafeTemporaryAllocation(of: UInt8.self, capacity: Int(SSL3_RT_MAX_PLAIN_LENGTH)) { record in
      while true {
        let count = SSL_read(ssl, record.baseAddress, Int32(record.count))
        guard count > 0 else { return count }
        if keepsData { data.append(Array(record[..<Int(count)])) }
      }
    }
    return try outcome(ofFailure: last)
  }

  func close() {
    if isEstablished { SSL_shutdown(ssl) }
  }

  /// Runs during the handshake, so that an impostor is refused with an alert before any key exists.
  static func verify(_ store: OpaquePointer?) -> Bool {
    guard let ssl = X509_STORE_CTX_get_ex_data(store, SSL_get_ex_data_X509_STORE_CTX_idx()),
      let owner = SSL_get_ex_data(OpaquePointer(ssl), 0), let certificate = X509_STORE_CTX_get0_cert(store)
    else { return false }
    let transport = Unmanaged<DTLSTransport>.fromOpaque(owner).takeUnretainedValue()
    let matches = transport.fingerprints.contains { $0 == Fingerprint(of: certificate, algorithm: $0.algorithm) }
    transport.fingerprintMatches = matches
    if !matches { X509_STORE_CTX_set_error(store, X509_V_ERR_CERT_REJECTED) }
    return matches
  }

  private func outcome(ofFailure result: Int32) throws(ConnectionError) -> Outcome? {
    switch SSL_get_error(ssl, result) {
    case SSL_ERROR_WANT_READ, SSL_ERROR_WANT_WRITE: return nil
    case SSL_ERROR_ZERO_RETURN: return .closedByPeer
    default:
      if fingerprintMatches == false { throw .wrongFingerprint }
      throw .handshakeFailed(
        reason: ERR_reason_error_string(ERR_peek_error()).map { String(cString: $0) } ?? "no reason given")
    }
  }

  private func exportKeys() -> SRTPKeys? {
    guard let name = SSL_get_selected_srtp_profile(ssl)?.pointee.name,
      let profile = SRTPProfile(rawValue: String(cString: name))
    else { return nil }
    let label = "EXTRACTOR-dtls_srtp"
    var material = [UInt8](repeating: 0, count: 2 * (profile.keyLength + profile.saltLength))
    guard SSL_export_keying_material(ssl, &material, material.count, label, label.utf8.count, nil, 0, 0) == 1 else {
      return nil
    }
    // Both keys, then both salts, the client's first (RFC 5764 §4.2).
    func master(_ side: Int) -> [UInt8] {
      Array(material.dropFirst(side * profile.keyLength).prefix(profile.keyLength))
        + material.dropFirst(2 * profile.keyLength + side * profile.saltLength).prefix(profile.saltLength)
    }
    return SRTPKeys(profile: profile, local: master(isClient ? 0 : 1), remote: master(isClient ? 1 : 0))
  }
}
