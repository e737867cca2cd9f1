import Basics
import ICEAgent
import Interfaces
import PeerNet
import PeerRuntime

/// A server of Kurento Room and Tree, WHIP and WHEP that forwards packets without decoding them, and its web page.
@ControlActor
public final class RoomServer {
  public struct Configuration: Sendable {
    /// `HOST:PORT`. Port 0 picks a free one.
    public var listen = "127.0.0.1:8443"
    /// Origins whose pages may use the server, besides its own and those on loopback.
    public var allowedOrigins: [String] = []
    /// The PEM files of a certificate chain and its key.
    public var tls: (certificate: String, key: String)?
    /// If set, clients need it for everything but the page's files.
    public var token: String?
    public var network = NetworkConfiguration()

    public init() {}
  }

  package nonisolated static let roomPath = "/room"
  package nonisolated static let treePath = "/kurento-tree/websocket"
  private static let maxMessageBytes = 256 << 10

  /// This process's servers, from the moment that they listen until they begin to stop.
  package static var listening: [RoomServer] { registry.compactMap(\.server) }
  private static var registry: [Entry] = []

  private struct Entry {
    weak var server: RoomServer?
  }

  package let hub = Hub()
  package let trees: Trees
  private let configuration: Configuration
  private let connections: ServedConnections
  private let sessions = Sessions()
  private let whip: WHIPService
  private let origins: OriginPolicy
  private var http: HTTPServer!

  /// Starts listening.
  public convenience init(configuration: Configuration = Configuration()) throws(NetworkError) {
    let identity = try configuration.tls.map { files throws(NetworkError) in
      try TLSIdentity(certificate: files.certificate, key: files.key)
    }
    try self.init(configuration, identity: identity)
  }

  /// The same, but it reads the TLS files off the control thread.
  package convenience init(configuration: Configuration) async throws {
    var identity: TLSIdentity?
    if let files = configuration.tls {
      identity = try await TLSIdentity.read(certificate: files.certificate, key: files.key)
    }
    try self.init(configuration, identity: identity)
  }

  private init(_ configuration: Configuration, identity: TLSIdentity?) throws(NetworkError) {
    self.configuration = configuration
    connections = ServedConnections(network: configuration.network)
    trees = Trees(hub: hub)
    whip = WHIPService(hub: hub, connections: connections)
    origins = try OriginPolicy(allowing: configuration.allowedOrigins)
    http = try HTTPServer(listeningOn: HostAndPort(parsing: configuration.listen), tls: identity) {
      [weak self] request in
      self?.respond(to: request) ?? WHIPRefusal(HubError.closed).response
    }
    Self.registry.append(Entry(server: self))
    if !http.address.isLoopback, configuration.token == nil {
      Log.warning(
        "Anyone who can reach \(http.address) can watch, publish and chat. Set \(option("token", swift: "the token")).")
    }
  }

  /// The address of the Room protocol, for clients on this machine.
  public var url: String { "\(isSecure ? "wss" : "ws")://\(localAddress)\(Self.roomPath)" }

  /// As it is bound, so its host may be a wildcard.
  package var address: HostAndPort { http.address }
  package var isSecure: Bool { configuration.tls != nil }
  package var needsToken: Bool { configuration.token != nil }

  public func pageURL(room: String? = nil) -> String {
    "\(isSecure ? "https" : "http")://\(localAddress)/" + (room.map { "?room=" + percentEncoded($0) } ?? "")
  }

  /// Tells everyone that their room has closed, and closes every connection.
  public func stop() async {
    Self.registry.removeAll { $0.server === self || $0.server == nil }
    await http.close()
    hub.close()
    await sessions.endAll()
    await connections.closeAll()
  }

  private var localAddress: HostAndPort {
    HostAndPort(
      host: ["0.0.0.0": "127.0.0.1", "::": "::1"][http.address.host] ?? http.address.host, port: http.address.port)
  }

  /// Whether a client with this token may come in. It takes the same time wherever a wrong one differs.
  package func admits(token given: String?) -> Bool {
    guard let token = configuration.token else { return true }
    let given = given ?? ""
    return zip(token.utf8, given.utf8).reduce(token.utf8.count ^ given.utf8.count) { $0 | Int($1.0 ^ $1.1) } == 0
  }

  private func respond(to request: HTTPRequest) -> HTTPResponse {
    let origin = request.headers["origin"]
    let reliesOnLoopback = http.address.isLoopback && configuration.token == nil
    if let refusal = origins.refusal(origin: origin, host: request.headers["host"], reliesOnLoopback: reliesOnLoopback)
    {
      return .text(status: 403, refusal)
    }
    guard let origin else { return route(request) }
    return route(request).adding([
      "Access-Control-Allow-Origin": origin,
      "Access-Control-Expose-Headers": "Location, ETag, Accept-Patch, Link, \(streamCountHeader)",
      "Vary": "Origin",
    ])
  }

  private func route(_ request: HTTPRequest) -> HTTPResponse {
    let whipRoute = WHIPRoute(path: request.path)
    guard whipRoute != nil || request.method == "GET" || request.method == "HEAD" else {
      return .text(status: 405, "Only GET is allowed here. WHIP is at /NAME/whip, and WHEP at /NAME/whep.")
    }
    if request.method == "OPTIONS", request.headers["Access-Control-Request-Method"] != nil {
      return WHIPService.options
    }
    if let file = Page.file(at: request.path) { return file }
    guard admits(token: request.bearerToken) else {
      return WHIPRefusal.unauthorized.response.adding(["WWW-Authenticate": "Bearer"])
    }
    if let whipRoute { return .later { [whip] in await whip.respond(to: request, at: whipRoute) } }
    switch request.path {
    case Self.roomPath:
      return socket { [hub, connections] in RoomMethods(hub: hub, connections: connections, client: $0) }
    case Self.treePath:
      return socket { [trees, connections] in TreeMethods(trees: trees, connections: connections, client: $0) }
    case "/getAllRooms":
      let names = JSONValue.array(hub.roomNames.map(JSONValue.string))
      return .content(
        type: "application/json", body: Array(names.description.utf8), headers: ["Cache-Control": "no-store"])
    default:
      return .text(
        status: 404, "Nothing is here. The page is at /, Room at /room, and Tree at /kurento-tree/websocket.")
    }
  }

  private func socket(speaking service: @escaping @ControlActor (ClientSession) -> any SessionMethods) -> HTTPResponse {
    .webSocket(maxMessageSize: Self.maxMessageBytes) { [sessions] in sessions.serve($0, speaking: service) }
  }
}
