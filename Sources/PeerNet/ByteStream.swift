import CMedia
import Glibc
import PeerRuntime

/// A TCP or TLS connection, read and written with async calls. One task may read while another writes.
@ControlActor
package final class ByteStream {
  private let stream: GObjectRef
  private let socket: GObjectRef
  private var watch: NetworkChanges.Watch?

  package init(_ stream: GObjectRef, over socket: GObjectRef) {
    self.stream = stream
    self.socket = socket
  }

  /// Empty at the end of the stream.
  package func read(upTo count: Int = 16 << 10) async throws -> [UInt8] {
    let input = g_io_stream_get_input_stream(stream.pointer())
    let bytes = try await awaitGIO {
      g_input_stream_read_bytes_async(input, gsize(count), G_PRIORITY_DEFAULT, $0.cancellable, $0.callback, $0.data)
    } finish: {
      g_input_stream_read_bytes_finish(input, $0, $1)
    }
    defer { g_bytes_unref(bytes) }
    return [UInt8](UnsafeRawBufferPointer(start: g_bytes_get_data(bytes, nil), count: Int(g_bytes_get_size(bytes))))
  }

  package func write(_ bytes: [UInt8]) async throws {
    let output = g_io_stream_get_output_stream(stream.pointer())
    let copy = g_memdup2(bytes, gsize(bytes.count))
    defer { g_free(copy) }
    try await awaitGIO {
      g_output_stream_write_all_async(
        output, copy, gsize(bytes.count), G_PRIORITY_DEFAULT, $0.cancellable, $0.callback, $0.data)
    } finish: {
      g_output_stream_write_all_finish(output, $0, nil, $1)
    }
  }

  /// For a connection without TLS. Returns how much the system took without waiting, and leaves an error to `write`.
  func writeAtOnce(_ bytes: [UInt8]) -> Int {
    max(0, send(g_socket_get_fd(socket.pointer()), bytes, bytes.count, Int32(MSG_DONTWAIT | MSG_NOSIGNAL)))
  }

  /// Whether the other side has closed both ways, and not only its own writing.
  var hasHungUp: Bool { g_socket_condition_check(socket.pointer(), G_IO_HUP).rawValue & G_IO_HUP.rawValue != 0 }

  /// TCP would go on for minutes from an address that is gone.
  func endWhenMachineMoves() {
    watch = NetworkChanges.watch { [weak self] in
      ControlActor.assumeIsolated { [self] in
        if let self, NetworkChanges.hasMoved(g_socket_get_fd(socket.pointer())) { shutDown() }
      }
    }
  }

  /// Ends reads and writes that are under way. The descriptor is closed when the stream is let go.
  package func shutDown() { g_socket_shutdown(socket.pointer(), 1, 1, nil) }
}
