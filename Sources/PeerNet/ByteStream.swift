import CMedia
import Glibc
import PeerRuntime

/// A TCP or TLS connection, read and written with async calls. One task may read while another writes.
@ControlActor
package final class ByteStream {
  private static let maxRead = 256 << 10
  /// All streams read into this one, so that one that waits holds no memory.
  private static let buffer = UnsafeMutableRawPointer.allocate(byteCount: maxRead, alignment: 1)

  private let stream: GObjectRef
  private let isSecure: Bool
  private let socket: GObjectRef
  private var watch: NetworkChanges.Watch?

  package init(_ stream: GObjectRef, over socket: GObjectRef, isSecure: Bool = false) {
    self.isSecure = isSecure
    self.stream = stream
    self.socket = socket
  }

  /// Empty at the end of the stream.
  package func read(upTo count: Int = 16 << 10) async throws -> [UInt8] {
    let input = OpaquePointer(g_io_stream_get_input_stream(stream.pointer()))
    // A peer that never pauses must not keep the thread from the others.
    await Task.yield()
    while true {
      try Task.checkCancellation()
      do throws(GLibError) {
        let length = try withGError {
          g_pollable_input_stream_read_nonblocking(input, Self.buffer, gsize(min(count, Self.maxRead)), nil, $0)
        }
        return [UInt8](UnsafeRawBufferPointer(start: Self.buffer, count: length))
      } catch {
        guard error.isIO(G_IO_ERROR_WOULD_BLOCK) else { throw error }
      }
      try await SocketWaits.shared.untilReadable(g_socket_get_fd(socket.pointer()))
    }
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

  /// Returns how much the system took without waiting. It leaves an error to `write`, and all that needs TLS.
  func writeAtOnce(_ bytes: [UInt8]) -> Int {
    guard !isSecure else { return 0 }
    return max(0, send(g_socket_get_fd(socket.pointer()), bytes, bytes.count, Int32(MSG_DONTWAIT | MSG_NOSIGNAL)))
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

  /// The other side sees the end of the stream, after all that was written.
  func shutDownWriting() { g_socket_shutdown(socket.pointer(), 0, 1, nil) }

  /// Ends reads and writes that are under way. The descriptor is closed when the stream is let go.
  package func shutDown() { g_socket_shutdown(socket.pointer(), 1, 1, nil) }
}
