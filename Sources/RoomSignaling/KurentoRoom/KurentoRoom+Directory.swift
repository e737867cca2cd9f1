import Basics
import Interfaces
import PeerNet
import PeerRPC
import PeerRuntime

extension KurentoRoom {
  private static let directoryTimeout = Duration.seconds(10)

  /// The open rooms. Their list lies beside the WebSocket, whether the URL names that, the page or the list itself.
  @ControlActor
  package static func rooms(at access: RoomAccess, url: WebURL) async throws -> [String] {
    var segments = url.path.split(separator: "/")
    if url.scheme.hasPrefix("ws") || ["room", "getAllRooms", "index.html"].contains(segments.last) {
      _ = segments.popLast()
    }
    let userAndHost = access.address.drop { $0 != ":" }.dropFirst(3).prefix { !"/?#".contains($0) }
    let origin = "\(url.isSecure ? "https" : "http")://\(userAndHost)"
    let query = url.query.map { "?" + $0 } ?? ""
    var proxy = try WebServiceProxy(serverURL: origin + "/" + segments.joined(separator: "/") + query)
    proxy.trust = access.trust
    proxy.timeout = directoryTimeout
    proxy.headers["Authorization"] = access.token.map { "Bearer " + $0 }
    return try await RoomDirectory(transport: proxy).getAllRooms()
  }
}
