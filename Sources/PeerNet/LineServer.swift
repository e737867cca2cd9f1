import Basics
import CMedia
import PeerRuntime

/// Serves a listening stream socket whose messages are lines, each of which may be followed by bytes.
@ControlActor
package final class LineServer {
  private let listener: Listener

  package init(adopting descriptor: Int32, serve: @escaping @ControlActor (LineConnection) -> Void) throws {
    listener = try Listener(adopting: descriptor)
    listener.start { connection in
      let socket = GObjectRef(sharing: g_socket_connection_get_socket(connection.pointer()))
      serve(LineConnection(ByteStream(connection, over: socket)))
    }
  }

  package func close() async { await listener.close() }
}

@ControlActor
package final class LineConnection {
  package nonisolated static let maxLine = 1 << 20

  package private(set) var isClosed = false
  private let stream: ByteStream
  private var incoming = LineSplitter(maxLine: maxLine)
  private let outgoing: SendBuffer

  init(_ stream: ByteStream) {
    self.stream = stream
    outgoing = SendBuffer(for: stream)
    outgoing.onFailure = { [weak self] in self?.close() }
  }

  package var hasHungUp: Bool { isClosed || stream.hasHungUp }

  /// Nil at the end. The last line needs no line end.
  package func readLine() async throws(LineSplitter.LineTooLong) -> [UInt8]? {
    while !isClosed {
      if let line = try incoming.next() { return line }
      guard let bytes = try? await stream.read(), !bytes.isEmpty else { return incoming.takeRest() }
      incoming.add(bytes[...])
    }
    return nil
  }

  /// The bytes after a line. Nil if the stream ends first. Without `keeps`, they are skipped and the result is empty.
  package func read(count: Int, keeps: Bool) async -> [UInt8]? {
    var bytes: [UInt8] = []
    var missing = count
    while true {
      let part = incoming.takeBytes(upTo: missing)
      if keeps { bytes += part }
      missing -= part.count
      guard missing > 0 else { return bytes }
      guard let more = try? await stream.read(upTo: missing), !more.isEmpty else { return nil }
      incoming.add(more[...])
    }
  }

  /// Never waits. Whoever sends a payload calls `flush` before the next one.
  package func send(_ line: String, payload: [UInt8] = []) {
    guard !isClosed, !outgoing.isFull else { return close() }
    outgoing.send("\(line)\n".utf8, payload: payload)
  }

  /// Returns once everything that was sent is with the system.
  package func flush() async { await outgoing.flush() }

  package func close() {
    isClosed = true
    stream.shutDown()
  }
}
