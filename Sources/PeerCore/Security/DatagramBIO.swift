import CMedia

/// An OpenSSL BIO in which one write is one datagram. OpenSSL 3.0 has none in memory.
final class DatagramBIO {
  var incoming: [UInt8]?
  var outgoing: [[UInt8]] = []

  /// The returned BIO must not outlive this object.
  func makeHandle() -> OpaquePointer? {
    let handle = BIO_new(Self.method)
    BIO_set_data(handle, Unmanaged.passUnretained(self).toOpaque())
    BIO_set_init(handle, 1)
    return handle
  }

  private static func behind(_ handle: OpaquePointer?) -> DatagramBIO {
    Unmanaged<DatagramBIO>.fromOpaque(BIO_get_data(handle)).takeUnretainedValue()
  }

  nonisolated(unsafe) private static let method: OpaquePointer? = {
    let method = BIO_meth_new(shim_bio_new_type(), "datagrams")
    BIO_meth_set_write(method) { handle, bytes, count in
      DatagramBIO.behind(handle).outgoing.append([UInt8](UnsafeRawBufferPointer(start: bytes, count: Int(count))))
      return count
    }
    BIO_meth_set_read(method) { handle, bytes, capacity in
      shim_bio_clear_retry(handle)
      guard let datagram = DatagramBIO.behind(handle).incoming.take()?.prefix(Int(capacity)) else {
        shim_bio_retry_read(handle)
        return -1
      }
      UnsafeMutableRawBufferPointer(start: bytes, count: Int(capacity)).copyBytes(from: datagram)
      return Int32(datagram.count)
    }
    BIO_meth_set_ctrl(method) { _, command, _, _ in command == BIO_CTRL_FLUSH ? 1 : 0 }
    return method
  }()
}
