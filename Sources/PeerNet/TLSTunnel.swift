import Basics
import CMedia
import PeerRuntime

/// A port on loopback whose connections are carried on, over TLS, to one server.
@ControlActor
package final class TLSTunnel {
  private static let maxConnections = 16

  package nonisolated let entrance: HostAndPort
  private let listener: Listener
  private var streams: [ByteStream] = []

  /// The first TLS connection is made at once, so that a bad certificate is reported with its reason.
  package init(to server: HostAndPort, trusting trust: TLSTrust) async throws {
    guard let url = WebURL("https://\(server)") else { throw NetworkError.unknownHost(server.host) }
    var spare = Optional(try await Dialer.connect(to: url, trusting: trust, within: .seconds(5)))
    listener = try Listener(on: HostAndPort(host: "127.0.0.1", port: 0))
    entrance = listener.address
    listener.start { [weak self] connection in
      guard let self, streams.count < 2 * Self.maxConnections else { return }
      let near = ByteStream(connection, over: GObjectRef(sharing: g_socket_connection_get_socket(connection.pointer())))
      streams.append(near)
      Task { [ready = spare.take()] in
        defer { near.shutDown() }
        let far: ByteStream =
          if let ready { ready } else { try await Dialer.connect(to: url, trusting: trust, within: .seconds(5)) }
        self.streams.append(far)
        defer { far.shutDown() }
        try await race([Self.copying(near, to: far), Self.copying(far, to: near)])
      }
    }
  }

  package func close() async {
    await listener.close()
    for stream in streams { stream.shutDown() }
    streams = []
  }

  private nonisolated static func copying(_ source: ByteStream, to target: ByteStream)
    -> @Sendable () async throws -> Void
  {
    { while case let bytes = try await source.read(), !bytes.isEmpty { try await target.write(bytes) } }
  }
}
