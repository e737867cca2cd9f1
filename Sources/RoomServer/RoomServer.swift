import Basics
import ICEAgent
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

  private static let largestMessage = 256 << 10

  private let configuration: Configuration
  private let rooms: Rooms
  private let sessions: Sessions
  private let trees: Trees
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
    (self.configuration, rooms) = (configuration, Rooms(network: configuration.network))
    (sessions, trees, whip) = (Sessions(rooms: rooms), Trees(rooms: rooms), WHIPService(rooms: rooms))
    origins = try OriginPolicy(allowing: configuration.allowedOrigins)
    http = try HTTPServer(listeningOn: HostAndPort(parsing: configuration.listen), tls: identity) {
      [weak self] request in
      self?.respond(to: request) ?? .text(status: 503, "The server has stopped.")
    }
    if !http.address.isLoopback, configuration.token == nil {
      Log.warning(
        "Anyone who can reach \(http.address) can watch, publish and chat. Set \(option("token", swift: "the token")).")
    }
  }

  /// The address of the Room protocol, for clients on this machine.
  public var url: String { "ws\(configuration.tls == nil ? "" : "s")://\(localAddress)/room" }

  package var needsToken: Bool { configuration.token != nil }

  public func pageURL(room: String? = nil) -> String {
    "http\(configuration.tls == nil ? "" : "s")://\(localAddress)/" + (room.map { "?room=" + percentEncoded($0) } ?? "")
  }

  /// Tells everyone that their room has closed, and closes every connection.
  public func stop() async {
    await http.close()
    await sessions.endAll()
  }

  private var localAddress: HostAndPort {
    HostAndPort(
      host: ["0.0.0.0": "127.0.0.1", "::": "::1"][http.address.host] ?? http.address.host, port: http.address.port)
  }

  /// Takes the same time wherever a wrong token differs.
  private func isAuthorized(_ request: HTTPRequest) -> Bool {
    guard let token = configuration.token else { return true }
    let given = request.bearerToken ?? ""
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
      "Access-Control-Allow-Origin": origin, "Access-Control-Expose-Headers": "Location, ETag, Accept-Patch, Link",
      "Vary": "Origin",
    ])
  }

  private func route(_ request: HTTPRequest) -> HTTPResponse {
    let stream = WHIPRoute(path: request.path)
    guard stream != nil || request.method == "GET" || request.method == "HEAD" else {
      return .text(status: 405, "Only GET is allowed here. WHIP is at /NAME/whip, and WHEP at /NAME/whep.")
    }
    if request.method == "OPTIONS", request.headers["Access-Control-Request-Method"] != nil {
      return WHIPService.options
    }
    if let file = Page.file(at: request.path) { return file }
    guard isAuthorized(request) else {
      return .text(
        status: 401, "This server needs its token. Send it as a bearer token, or add ?token=… to the address."
      )
      .adding(["WWW-Authenticate": "Bearer"])
    }
    if let stream { return .later { [whip] in await whip.respond(to: request, at: stream) } }
    switch request.path {
    case "/room": return socket { [rooms] in RoomMethods(rooms: rooms, client: $0) }
    case "/kurento-tree/websocket": return socket { [trees] in TreeMethods(trees: trees, client: $0) }
    case "/getAllRooms":
      let names = JSONValue.array(rooms.names.map(JSONValue.string))
      return .content(
        type: "application/json", body: Array(names.description.utf8), headers: ["Cache-Control": "no-store"])
    default:
      return .text(
        status: 404, "Nothing is here. The page is at /, Room at /room, and Tree at /kurento-tree/websocket.")
    }
  }

  private func socket(speaking service: @escaping @ControlActor (ClientSession) -> any SessionMethods) -> HTTPResponse {
    .webSocket(largestMessage: Self.largestMessage) { [sessions] in sessions.serve($0, speaking: service) }
  }
}
