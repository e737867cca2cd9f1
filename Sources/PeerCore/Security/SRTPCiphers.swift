import CMedia

/// OpenSSL's AES and HMAC behind libsrtp's interfaces. Debian's libsrtp uses NSS, which sets a cipher up for each packet.
enum SRTPCiphers {
  /// libsrtp runs its own test vectors on each, and keeps what it had if they fail.
  static func install() {
    for kind in SRTPCipher.Kind.allCases { srtp_replace_cipher_type(kind.type, kind.id) }
    srtp_replace_auth_type(SRTPAuthenticator.type, srtp_auth_type_id_t(SRTP_HMAC_SHA1))
  }
}

private func status(_ succeeded: Bool, else failure: srtp_err_status_t = srtp_err_status_cipher_fail)
  -> srtp_err_status_t
{
  succeeded ? srtp_err_status_ok : failure
}

private func permanent<Value>(_ value: Value) -> UnsafePointer<Value> {
  let pointer = UnsafeMutablePointer<Value>.allocate(capacity: 1)
  pointer.initialize(to: value)
  return UnsafePointer(pointer)
}

private struct SRTPCipher {
  /// Counter mode with 256 bits derives the keys of GCM with 256.
  enum Kind: Int32, CaseIterable {
    case counter128 = 30
    case counter256 = 46
    case gcm128 = 28
    case gcm256 = 44  // The lengths of key and salt together.

    nonisolated(unsafe) private static let types = allCases.map { permanent(SRTPCipher.describe($0)) }
    nonisolated(unsafe) private static let ciphers = ["AES-128-CTR", "AES-256-CTR", "AES-128-GCM", "AES-256-GCM"].map {
      (name: String) in
      EVP_CIPHER_fetch(nil, name, nil)
    }

    private var index: Int { Self.allCases.firstIndex(of: self)! }
    var type: UnsafePointer<srtp_cipher_type_t> { Self.types[index] }
    var cipher: OpaquePointer? { Self.ciphers[index] }
    var id: srtp_cipher_type_id_t {
      .init([SRTP_AES_ICM_128, SRTP_AES_ICM_256, SRTP_AES_GCM_128, SRTP_AES_GCM_256][index])
    }
    var isGCM: Bool { self == .gcm128 || self == .gcm256 }
  }

  private static let saltLength = 14

  private let kind: Kind
  private let tagLength: Int32
  private let context = EVP_CIPHER_CTX_new()
  private var salt = SIMD16<UInt8>.zero

  private static func of(_ state: UnsafeMutableRawPointer?) -> UnsafeMutablePointer<SRTPCipher> {
    state!.assumingMemoryBound(to: SRTPCipher.self)
  }

  private static func describe(_ kind: Kind) -> srtp_cipher_type_t {
    var type = srtp_cipher_type_t()
    type.id = kind.id
    type.test_data = srtp_crypto_kernel_get_cipher_type(kind.id)?.pointee.test_data
    type.description = UnsafePointer(strdup("OpenSSL AES"))
    type.alloc = { result, keyLength, tagLength in
      guard let kind = Kind(rawValue: keyLength) else { return srtp_err_status_bad_param }
      let state = UnsafeMutableRawPointer(mutating: permanent(SRTPCipher(kind: kind, tagLength: tagLength)))
      result?.pointee = UnsafeMutablePointer(
        mutating: permanent(srtp_cipher_t(type: kind.type, state: state, key_len: keyLength, algorithm: Int32(kind.id)))
      )
      return srtp_err_status_ok
    }
    type.dealloc = { cipher in
      EVP_CIPHER_CTX_free(SRTPCipher.of(cipher?.pointee.state).pointee.context)
      cipher?.pointee.state.deallocate()
      cipher?.deallocate()
      return srtp_err_status_ok
    }
    type.`init` = { SRTPCipher.of($0).pointee.setKey($1) }
    type.set_iv = { SRTPCipher.of($0).pointee.start($1, isEncrypting: $2 != srtp_direction_decrypt) }
    type.encrypt = { SRTPCipher.of($0).pointee.transform($1, count: Int32($2!.pointee)) }
    type.decrypt = type.encrypt
    guard kind.isGCM else { return type }
    type.set_aad = { state, bytes, count in
      var taken: Int32 = 0
      return status(EVP_CipherUpdate(SRTPCipher.of(state).pointee.context, nil, &taken, bytes, Int32(count)) == 1)
    }
    type.decrypt = { SRTPCipher.of($0).pointee.open($1, count: &$2!.pointee) }
    type.get_tag = { SRTPCipher.of($0).pointee.seal(into: $1, count: &$2!.pointee) }
    return type
  }

  private mutating func setKey(_ key: UnsafePointer<UInt8>?) -> srtp_err_status_t {
    if !kind.isGCM, let start = key?.advanced(by: Int(kind.rawValue) - Self.saltLength) {
      for index in 0..<Self.saltLength { salt[index] = start[index] }
    }
    return status(EVP_CipherInit_ex(context, kind.cipher, nil, key, nil, 1) == 1)
  }

  /// In counter mode the first block is the salt mixed with what libsrtp gives (RFC 3711 §4.1.1).
  private func start(_ vector: UnsafeMutablePointer<UInt8>?, isEncrypting: Bool) -> srtp_err_status_t {
    guard !kind.isGCM else {
      return status(EVP_CipherInit_ex(context, nil, nil, nil, vector, isEncrypting ? 1 : 0) == 1)
    }
    return withUnsafeBytes(of: salt ^ UnsafeRawPointer(vector!).loadUnaligned(as: SIMD16<UInt8>.self)) { block in
      status(EVP_CipherInit_ex(context, nil, nil, nil, block.baseAddress?.assumingMemoryBound(to: UInt8.self), 1) == 1)
    }
  }

  private func transform(_ bytes: UnsafeMutablePointer<UInt8>?, count: Int32) -> srtp_err_status_t {
    var written: Int32 = 0
    return status(count == 0 || EVP_CipherUpdate(context, bytes, &written, bytes, count) == 1)
  }

  private func finish() -> Bool {
    var nothing = UInt8(0)
    var written = Int32(0)
    return EVP_CipherFinal_ex(context, &nothing, &written) == 1
  }

  private func seal(into tag: UnsafeMutablePointer<UInt8>?, count: inout UInt32) -> srtp_err_status_t {
    count = UInt32(tagLength)
    return status(finish() && EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, tagLength, tag) == 1)
  }

  /// The tag is at the end of `bytes`.
  private func open(_ bytes: UnsafeMutablePointer<UInt8>?, count: inout UInt32) -> srtp_err_status_t {
    let length = Int32(clamping: count) - tagLength
    guard length >= 0, let bytes,
      EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, tagLength, bytes + Int(length)) == 1,
      transform(bytes, count: length) == srtp_err_status_ok, finish()
    else { return srtp_err_status_auth_fail }
    count = UInt32(length)
    return srtp_err_status_ok
  }
}

/// HMAC-SHA1. Its state is an `EVP_MAC_CTX`.
private enum SRTPAuthenticator {
  private static let digestLength: Int32 = 20
  nonisolated(unsafe) private static let mac = EVP_MAC_fetch(nil, "HMAC", nil)

  nonisolated(unsafe) static let type: UnsafePointer<srtp_auth_type_t> = {
    var type = srtp_auth_type_t()
    type.id = srtp_auth_type_id_t(SRTP_HMAC_SHA1)
    type.test_data = srtp_crypto_kernel_get_auth_type(type.id)?.pointee.test_data
    type.description = UnsafePointer(strdup("OpenSSL HMAC-SHA1"))
    type.alloc = { SRTPAuthenticator.make($0, keyLength: $1, tagLength: $2) }
    type.dealloc = { authenticator in
      EVP_MAC_CTX_free(OpaquePointer(authenticator?.pointee.state))
      authenticator?.deallocate()
      return srtp_err_status_ok
    }
    type.`init` = { status(shim_start_hmac_sha1(OpaquePointer($0), $1, Int($2)) == 1) }
    type.start = { status(EVP_MAC_init(OpaquePointer($0), nil, 0, nil) == 1) }
    type.update = { status(EVP_MAC_update(OpaquePointer($0), $1, Int($2)) == 1) }
    type.compute = { state, bytes, count, tagLength, tag in
      withUnsafeTemporaryAllocation(of: UInt8.self, capacity: Int(SRTPAuthenticator.digestLength)) { digest in
        var written = 0
        guard EVP_MAC_update(OpaquePointer(state), bytes, Int(count)) == 1,
          EVP_MAC_final(OpaquePointer(state), digest.baseAddress, &written, digest.count) == 1, tagLength <= written
        else { return srtp_err_status_auth_fail }
        tag?.update(from: digest.baseAddress!, count: Int(tagLength))
        return srtp_err_status_ok
      }
    }
    return permanent(type)
  }()

  private static func make(_ result: UnsafeMutablePointer<srtp_auth_pointer_t?>?, keyLength: Int32, tagLength: Int32)
    -> srtp_err_status_t
  {
    guard let context = mac.flatMap(EVP_MAC_CTX_new) else { return srtp_err_status_alloc_fail }
    let authenticator = srtp_auth_t(
      type: type, state: UnsafeMutableRawPointer(context), out_len: tagLength, key_len: keyLength, prefix_len: 0)
    result?.pointee = UnsafeMutablePointer(mutating: permanent(authenticator))
    return srtp_err_status_ok
  }
}
