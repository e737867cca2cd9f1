import CMedia
import SDP

/// The process's self-signed P-256 certificate, and the OpenSSL context that presents it.
final class DTLSIdentity: @unchecked Sendable {  // OpenSSL lets threads share a finished context.
  static let shared = DTLSIdentity()

  let context: OpaquePointer
  let fingerprint: Fingerprint

  private init() {
    guard let key = shim_generate_p256_key(), let certificate = X509_new(), let context = SSL_CTX_new(DTLS_method())
    else { fatalError("OpenSSL could not make a key. Check its configuration file.") }
    defer {
      EVP_PKEY_free(key)
      X509_free(certificate)
    }
    X509_set_version(certificate, 2)
    ASN1_INTEGER_set(X509_get_serialNumber(certificate), Int.random(in: 1...0x7FFF_FFFF))
    // Trust comes from the fingerprint. Fixed dates keep working on a machine whose clock is wrong.
    ASN1_TIME_set_string(X509_getm_notBefore(certificate), "700101000000Z")
    ASN1_TIME_set_string(X509_getm_notAfter(certificate), "20991231235959Z")
    X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC, "peerd", -1, -1, 0)
    X509_set_issuer_name(certificate, X509_get_subject_name(certificate))
    X509_set_pubkey(certificate, key)
    X509_sign(certificate, key, EVP_sha256())

    shim_configure_dtls(context)
    SSL_CTX_use_certificate(context, certificate)
    SSL_CTX_use_PrivateKey(context, key)
    SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES:!aNULL")
    SSL_CTX_set_tlsext_use_srtp(context, SRTPProfile.offered.map(\.rawValue).joined(separator: ":"))
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nil)
    SSL_CTX_set_cert_verify_callback(context, { store, _ in DTLSTransport.verify(store) ? 1 : 0 }, nil)
    self.context = context
    fingerprint = Fingerprint(of: certificate, algorithm: .sha256)
  }
}

extension Fingerprint {
  init(of certificate: OpaquePointer, algorithm: Algorithm) {
    var digest = [UInt8](repeating: 0, count: Int(EVP_MAX_MD_SIZE))
    var length: UInt32 = 0
    if let hash = EVP_get_digestbyname(algorithm.rawValue.filter { $0 != "-" }) {
      X509_digest(certificate, hash, &digest, &length)
    }
    self.init(algorithm: algorithm, digest: Array(digest.prefix(Int(length))))
  }
}
