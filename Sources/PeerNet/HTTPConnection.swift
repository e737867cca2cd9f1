import Basics
import CMedia
import PeerRuntime

/// A socket that an `HTTPServer` has accepted, and the time that it has left.
@ControlActor
final class HTTPConnection {
  /// For the TLS handshake, the headers and the body together, however steadily they trickle in.
  private static let maxRequestTime = Duration.seconds(10)
  private static let maxResponseTime = Duration.seconds(60)

  /// Nil once the request is whole.
  private(set) var awaitsRequestSince: Instant? = .now
  private let reference: WeakGObjectRef
  private var deadline: ControlTimer?

  init(_ socket: UnsafeMutablePointer<GSocket>) {
    reference = WeakGObjectRef(socket)
    setDeadline(after: Self.maxRequestTime)
  }

  var socket: GObjectRef? { reference.object }

  func noteRequest() {
    awaitsRequestSince = nil
    setDeadline(after: Self.maxResponseTime)
  }

  /// A WebSocket has its own timeout.
  func clearDeadline() { deadline = nil }

  /// libsoup then sees the end of the stream, and lets the socket go.
  func shutDown() {
    awaitsRequestSince = nil
    if let socket { g_socket_shutdown(socket.pointer(), 1, 1, nil) }
  }

  private func setDeadline(after limit: Duration) {
    deadline = ControlTimer(after: limit) { [weak self] in self?.shutDown() }
  }
}
