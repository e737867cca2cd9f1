import Basics
import CMedia
import PeerRuntime

/// Serves a listening stream socket whose messages are lines.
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
  /// A reader that falls this far behind is disconnected.
  private static let maxBacklog = 4 << 20

  package private(set) var isClosed = false
  private let stream: ByteStream
  private var incoming = LineSplitter(maxLine: maxLine)
  private var outgoing: [UInt8] = []
  private var writer: Task<Void, Never>?

  init(_ stream: ByteStream) { self.stream = stream }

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

  /// Never waits.
  package func send(_ line: String) {
    guard !isClosed, outgoing.count < Self.maxBacklog else { return close() }
    outgoing += line.utf8
    outgoing.append(UInt8(ascii: "\n"))
    guard writer == nil else { return }
    writer = Task {
      while case let bytes = outgoing, !bytes.isEmpty {
        outgoing = []
        do { try await stream.write(bytes) } catch { close() }
      }
      writer = nil
    }
  }

  /// Returns once everything that was sent is with the system.
  package func flush() async { await writer?.value }

  package func close() {
    isClosed = true
    outgoing = []
    stream.shutDown()
  }
}
