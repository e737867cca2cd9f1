import Basics
import ICEAgent
import Interfaces
import PeerNet
import PeerRuntime
import PeerTracks

/// A server of Kurento Room and Tree, WHIP and WHEP that forwards packets without decoding them, and its web page.
@ControlActor
public final class RoomServer {
  /// Where a server listens, and whom it lets in.
  public struct Configuration: Sendable {
    /// `HOST:PORT`. Port 0 picks a free one.
    public var listen = "127.0.0.1:8443"
    /// Origins whose pages may use the server, besides its own and those on loopback.
    public var allowedOrigins: [String] = []
    /// The PEM files of a certificate chain and its key.
    public var tls: (certificate: String, key: String)?
    /// If set, clients need it for everything but the page's files.
    public var token: String?
    /// If set, clients need a token that is signed with it, or else `token`.
    public var secret: TokenSecret?
    /// With `ports`, `servers` or `isRelayOnly`, each connection has a UDP port of its own. Otherwise media shares the
    /// port number of `listen`.
    public var network = NetworkConfiguration()
    /// The STUN and TURN servers that pages and WHIP clients are told to use.
    public var clientICEServers: [ICEServer] = []
    /// For snapshots, and for smaller renditions in any codec but VP8.
    public var codecs = CodecConfiguration()
    package var offersMediaOverTCP = true

    /// On loopback, with no token.
    public init() {}
  }

  package nonisolated static let roomPath = "/room"
  package nonisolated static let treePath = "/kurento-tree/websocket"
  private static let maxMessageBytes = 256 << 10
  private static let ownTokenLifetime = Duration.seconds(100 * 365 * 86_400)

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
  private let snapshots: Snapshots
  private var http: HTTPServer!
  private var closing: (@ControlActor () async -> Void)?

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
    connections = ServedConnections(network: configuration.network, codecs: configuration.codecs)
    trees = Trees(hub: hub)
    whip = WHIPService(hub: hub, connections: connections, clientICEServers: configuration.clientICEServers)
    snapshots = Snapshots(hub: hub, codecs: configuration.codecs)
    origins = try OriginPolicy(allowing: configuration.allowedOrigins)
    http = try HTTPServer(listeningOn: HostAndPort(parsing: configuration.listen), tls: identity) {
      [weak self] request in
      self?.respond(to: request) ?? WHIPRefusal(HubError.closed).response
    }
    Self.registry.append(Entry(server: self))
    let mediaPort = MediaPort.suits(configuration.network) ? openMediaPort() : nil
    connections.port = mediaPort?.shared
    closing = { [http, hub, sessions, connections] in
      await http?.close()
      hub.close()
      await sessions.endAll()
      await connections.closeAll()
      await mediaPort?.close()
    }
    if configuration.secret?.isWeak == true {
      Log.warning("The secret can be guessed from a token. Use one of \(TokenSecret.minSafeBytes) bytes or more.")
    }
    if !http.address.isLoopback, !needsToken {
      Log.warning(
        "Anyone who can reach \(http.address) can watch, publish and chat. Set \(option("token", swift: "the token")).")
    }
  }

  /// The address of the Room protocol, for clients on this machine.
  public var url: String { "\(isSecure ? "wss" : "ws")://\(localAddress)\(Self.roomPath)" }

  /// As it is bound, so its host may be a wildcard.
  package var address: HostAndPort { http.address }
  package var isSecure: Bool { configuration.tls != nil }
  package var needsToken: Bool { configuration.token != nil || configuration.secret != nil }

  /// For the job that hosts it.
  package var ownToken: String? {
    configuration.token ?? configuration.secret?.makeToken(for: .everything, validFor: Self.ownTokenLifetime)
  }

  /// The address of the web page, for a browser on this machine.
  public func pageURL(room: String? = nil) -> String {
    "\(isSecure ? "https" : "http")://\(localAddress)/" + (room.map { "?room=" + percentEncoded($0) } ?? "")
  }

  /// Tells everyone that their room has closed, and closes every connection. Letting go of a server does the same, soon.
  public func stop() async {
    Self.registry.removeAll { $0.server === self || $0.server == nil }
    await closing.take()?()
  }

  deinit { Task { [closing] in await closing?() } }

  private func openMediaPort() -> MediaPort? {
    do {
      return try MediaPort(beside: http, network: configuration.network, overTCP: configuration.offersMediaOverTCP)
    } catch {
      Log.warning(
        "UDP port \(http.address.port) cannot be had (\(error)), so each connection takes a port of its own. "
          + "Choose another \(option("listen", swift: "RoomServer.Configuration.listen")) if a firewall is in the way.")
      return nil
    }
  }

  private var localAddress: HostAndPort {
    HostAndPort(
      host: ["0.0.0.0": "127.0.0.1", "::": "::1"][http.address.host] ?? http.address.host, port: http.address.port)
  }

  /// What a client with this token may do.
  package func grant(for given: String?) throws(AccessError) -> Grant {
    guard needsToken else { return .everything }
    guard let given else { throw .noToken }
    if let token = configuration.token, isSameSecret(given, token) { return .everything }
    guard let secret = configuration.secret else { throw .noToken }
    return try secret.grant(in: given, at: wallClockTime())
  }

  private func respond(to request: HTTPRequest) -> HTTPResponse {
    let origin = request.headers["origin"]
    let reliesOnLoopback = http.address.isLoopback && !needsToken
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
    do {
      let grant = try grant(for: request.bearerToken)
      guard let whipRoute else { return try get(request.path, under: grant) }
      return .later { [whip] in await whip.respond(to: request, at: whipRoute, under: grant) }
    } catch {
      return WHIPRefusal(error).response
    }
  }

  private func get(_ path: String, under grant: Grant) throws(AccessError) -> HTTPResponse {
    if let route = Snapshots.route(of: path) {
      try route.check(grant)
      return .later { [snapshots] in await snapshots.respond(at: route) }
    }
    switch path {
    case Self.roomPath:
      return socket(under: grant) { [hub, connections] in RoomMethods(hub: hub, connections: connections, client: $0) }
    case Self.treePath:
      return socket(under: grant) { [trees, connections] in
        TreeMethods(trees: trees, connections: connections, client: $0)
      }
    case "/getAllRooms":
      try grant.check(.watch)
      return .json(.array(hub.roomNames.filter { $0 == grant.room ?? $0 }.map(JSONValue.string)))
    case "/session":
      return .json(Page.session(under: grant, iceServers: configuration.clientICEServers))
    default:
      return .text(
        status: 404, "Nothing is here. The page is at /, Room at /room, and Tree at /kurento-tree/websocket.")
    }
  }

  private func socket(
    under grant: Grant, speaking service: @escaping @ControlActor (ClientSession) -> any SessionMethods
  ) -> HTTPResponse {
    .webSocket(maxMessageSize: Self.maxMessageBytes) { [sessions] in sessions.serve($0, under: grant, speaking: service)
    }
  }
}
