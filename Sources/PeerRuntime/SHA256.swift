import CMedia

package final class SHA256 {
  private let checksum = g_checksum_new(G_CHECKSUM_SHA256)

  package init() {}

  deinit { g_checksum_free(checksum) }

  package func add(_ bytes: ArraySlice<UInt8>) {
    bytes.withUnsafeBufferPointer { g_checksum_update(checksum, $0.baseAddress, $0.count) }
  }

  /// RFC 2104.
  package static func hmac(of message: [UInt8], key: [UInt8]) -> [UInt8] {
    let hmac = g_hmac_new(G_CHECKSUM_SHA256, key, gsize(key.count))
    defer { g_hmac_unref(hmac) }
    g_hmac_update(hmac, message, message.count)
    var digest = [UInt8](repeating: 0, count: g_checksum_type_get_length(G_CHECKSUM_SHA256))
    var length = gsize(digest.count)
    g_hmac_get_digest(hmac, &digest, &length)
    return digest
  }

  /// In lower-case hexadecimal. Nothing can be added afterwards.
  package var digest: String { String(cString: g_checksum_get_string(checksum)) }
}
