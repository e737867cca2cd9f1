import CMedia

package final class SHA256 {
  private let checksum = g_checksum_new(G_CHECKSUM_SHA256)

  package init() {}

  deinit { g_checksum_free(checksum) }

  package func add(_ bytes: ArraySlice<UInt8>) {
    bytes.withUnsafeBufferPointer { g_checksum_update(checksum, $0.baseAddress, $0.count) }
  }

  /// In lower-case hexadecimal. Nothing can be added afterwards.
  package var digest: String { String(cString: g_checksum_get_string(checksum)) }
}
