import Basics
import CMedia
import Glibc
import PeerRuntime

/// Which servers a `wss` or `https` client trusts.
public enum TLSTrust: Sendable, Equatable {
  /// The system's certificate authorities.
  case system
  /// Only the certificates in this PEM file, which may be the server's own self-signed one.
  case caFile(String)
  /// Any server. Anyone on the path can then read and change the signaling.
  case insecure
}

/// Opens TCP and TLS connections, directly and never through a proxy.
@ControlActor
enum Dialer {
  static func connect(to url: WebURL, trusting trust: TLSTrust) async throws -> ByteStream {
    let database = url.isSecure ? try await CAFile.read(for: trust)?.database : nil
    try Descriptors.checkRoom(for: .signaling)
    let target = GObjectRef(owning: g_network_address_new(url.authority.host, url.authority.port))
    let plain = try await connect(to: target, named: url.authority)
    let socket = GObjectRef(sharing: g_socket_connection_get_socket(plain.pointer()))
    g_socket_set_option(socket.pointer(), Int32(IPPROTO_TCP), TCP_NODELAY, 1, nil)
    guard url.isSecure else { return ByteStream(plain, over: socket) }

    // TLS makes a GLib context, which takes a descriptor.
    try Descriptors.checkRoom(for: .media)
    let verdict = CertificateVerdict(acceptsAny: trust == .insecure)
    do {
      let secure = GObjectRef(
        owning: try withGError { g_tls_client_connection_new(plain.pointer(), target.opaque, $0) }!)
      if let database { g_tls_connection_set_database(secure.pointer(), database.pointer()) }
      g_tls_connection_set_require_close_notify(secure.pointer(), 0)
      verdict.judge(for: secure)
      try await awaitGIO {
        g_tls_connection_handshake_async(secure.pointer(), G_PRIORITY_DEFAULT, $0.cancellable, $0.callback, $0.data)
      } finish: {
        g_tls_connection_handshake_finish(secure.pointer(), $0, $1)
      }
      return ByteStream(secure, over: socket, isSecure: true)
    } catch let error as GLibError {
      if let reason = verdict.complaint {
        throw NetworkError.untrustedCertificate(host: url.authority.host, reason: reason)
      }
      throw NetworkError.tlsFailed(address: url.authority.description, reason: error.description)
    }
  }

  private static func connect(to target: GObjectRef, named address: HostAndPort) async throws -> GObjectRef {
    let client = GObjectRef(owning: g_socket_client_new())
    g_socket_client_set_enable_proxy(client.pointer(), 0)
    do {
      let connection = try await awaitGIO {
        g_socket_client_connect_async(client.pointer(), target.opaque, $0.cancellable, $0.callback, $0.data)
      } finish: {
        g_socket_client_connect_finish(client.pointer(), $0, $1)
      }
      return GObjectRef(owning: connection!)
    } catch let error as GLibError {
      if error.domain == g_resolver_error_quark() { throw NetworkError.unknownHost(address.host) }
      throw NetworkError.unreachable(address: address.description, reason: error.cause)
    }
  }
}

/// Hears of a certificate that failed validation, and says why.
package final class CertificateVerdict {
  private let acceptsAny: Bool
  package private(set) var complaint: String?

  package init(acceptsAny: Bool) { self.acceptsAny = acceptsAny }

  /// A TLS connection and a libsoup message have the same signal.
  package func judge(for connection: GObjectRef) {
    let accept: @convention(c) (gpointer?, gpointer?, GTlsCertificateFlags, gpointer?) -> gboolean = {
      _, _, flags, data in
      let verdict = callbackOwner(data, as: CertificateVerdict.self)
      guard !verdict.acceptsAny else { return 1 }
      let reasons = [
        (G_TLS_CERTIFICATE_UNKNOWN_CA, "it is self-signed or from an unknown authority"),
        (G_TLS_CERTIFICATE_BAD_IDENTITY, "it is for another host"), (G_TLS_CERTIFICATE_EXPIRED, "it has expired"),
        (G_TLS_CERTIFICATE_NOT_ACTIVATED, "it is not valid yet by this machine's clock"),
      ]
      verdict.complaint = reasons.first { flags.rawValue & $0.0.rawValue != 0 }?.1 ?? "it is not valid"
      return 0
    }
    connectSignal("accept-certificate", of: connection.raw, owner: self, accept)
  }
}
