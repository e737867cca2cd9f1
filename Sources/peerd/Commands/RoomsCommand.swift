import Basics
import Interfaces
import PeerJobs
import PeerNet
import PeerRPC

extension Command {
  static let rooms = Command(
    name: "rooms", operands: "URL", summary: "List the open rooms of a Room server",
    settings: Seat.settings.filter { ["token", "token-file", "ca-file", "insecure"].contains($0.name) },
    examples: ["peerd rooms ws://127.0.0.1:8443/room", "peerd rooms https://example.org:8443 --json"]
  ) { settings, output in
    guard let address = settings.operands.first else { throw UsageError.required("The server's URL") }
    if let extra = settings.operands.dropFirst().first { throw UsageError.unexpectedOperand(extra) }
    var proxy = try WebServiceProxy(serverURL: directoryURL(of: address))
    let seat = try Seat(settings)
    proxy.trust = seat.trust
    proxy.timeout = .seconds(10)
    proxy.headers["Authorization"] = seat.token.map { "Bearer " + $0 }
    return { [proxy] in
      let names = try await RoomDirectory(transport: proxy).getAllRooms()
      if names.isEmpty { Log.info("No room is open.") }
      output.result(
        json: ["rooms": .array(names.map(JSONValue.string))],
        text: names.isEmpty ? nil : names.map(\.printable).joined(separator: "\n"))
    }
  }

  /// The list lies beside the WebSocket, whether the URL names that, the page or the list itself.
  private static func directoryURL(of address: String) throws(NetworkError) -> String {
    guard let url = WebURL(address) else {
      throw .malformedURL(withoutSecrets(address), example: "wss://example.org:8443/room")
    }
    var segments = url.path.split(separator: "/")
    if url.scheme.hasPrefix("ws") || ["room", "getAllRooms", "index.html"].contains(segments.last) {
      _ = segments.popLast()
    }
    let userAndHost = address.drop { $0 != ":" }.dropFirst(3).prefix { !"/?#".contains($0) }
    return "\(url.isSecure ? "https" : "http")://\(userAndHost)/" + segments.joined(separator: "/")
      + (url.query.map { "?" + $0 } ?? "")
  }
}
