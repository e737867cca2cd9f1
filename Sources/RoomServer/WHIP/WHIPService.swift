import Basics
import ICEAgent
import Interfaces
import PeerCore
import PeerNet
import PeerRuntime
import SDP

/// WHIP (RFC 9725) into the rooms, and WHEP out of them.
@ControlActor
final class WHIPService {
  private struct Session {
    let connection: ServedConnection
    /// A token for another room or user must not reach it by its id.
    let path: String
    /// The client's, with its latest credentials.
    var offer: String
    let entityTag = "\"\(randomToken(length: 16))\""
  }

  private static let sdp = "application/sdp"

  private let hub: Hub
  private let connections: ServedConnections
  /// The servers that clients are told of.
  private let links: [String: String]
  private var sessions: [String: Session] = [:]

  init(hub: Hub, connections: ServedConnections, clientICEServers: [ICEServer]) {
    links = clientICEServers.isEmpty ? [:] : ["Link": clientICEServers.map(Self.link).joined(separator: ", ")]
    self.hub = hub
    self.connections = connections
  }

  /// The answer to OPTIONS, which as a browser's preflight carries no token.
  static var options: HTTPResponse {
    let methods = "OPTIONS, GET, HEAD, POST, PATCH, DELETE"
    return .empty(status: 200).adding([
      "Allow": methods, "Accept-Post": sdp, "Access-Control-Allow-Methods": methods,
      "Access-Control-Allow-Headers": "Authorization, Content-Type, If-Match",
    ])
  }

  func respond(to request: HTTPRequest, at route: WHIPRoute, under grant: Grant) async -> HTTPResponse {
    do {
      try route.check(grant)
      guard route.session.map({ sessions[$0]?.path == route.path(ofSession: $0) }) != false else {
        throw WHIPRefusal(404, "The session has ended. Post a new offer.")
      }
      switch (request.method, route.session) {
      case ("OPTIONS", _): return Self.options.adding(links)
      case ("GET", _), ("HEAD", _): return .empty(status: 204)
      case ("POST", nil): return try await create(request, at: route, under: grant).adding(links)
      case ("PATCH", let id?): return try await update(id, by: request)
      case ("DELETE", let id?):
        sessions[id]?.connection.lifetime.end()
        return .empty(status: 200)
      default:
        let allowed = "OPTIONS, GET, HEAD, " + (route.session == nil ? "POST" : "PATCH, DELETE")
        return .text(status: 405, "Only \(allowed) are allowed here.").adding(["Allow": allowed])
      }
    } catch {
      return WHIPRefusal(error).response
    }
  }

  private func create(_ request: HTTPRequest, at route: WHIPRoute, under grant: Grant) async throws -> HTTPResponse {
    let offer = try Self.text(of: request, as: Self.sdp)
    let publisher = route.isPublishing ? nil : try route.publisher(in: hub)
    let connection =
      if let publisher {
        try await connections.answerViewer(offer: offer, of: publisher, under: grant, pathLoss: .awaitsRestart)
      } else {
        try await publish(offer, at: route, under: grant)
      }
    let answer = try await withCandidates(connection.answer, of: connection, for: request)
    guard !connection.lifetime.hasEnded else { throw HubError.streamEnded }

    let id = randomToken(length: 26)
    let session = Session(connection: connection, path: route.path(ofSession: id), offer: offer)
    sessions[id] = session
    connection.lifetime.onEnd { self.sessions[id] = nil }
    // A client that gave the token in the query would not add it again.
    let query = request.queryToken.map { "?token=" + percentEncoded($0) } ?? ""
    var headers = [
      "Location": session.path + query, "ETag": session.entityTag, "Accept-Patch": ICEFragment.mediaType,
    ]
    headers[streamCountHeader] = publisher.map { String($0.streams.count) }
    return .content(status: 201, type: Self.sdp, body: Array(answer.utf8), headers: headers)
  }

  private func publish(_ offer: String, at route: WHIPRoute, under grant: Grant) async throws -> ServedConnection {
    let (connection, feed) = try await connections.answerPublisher(
      offer: offer, in: route.room, under: grant, pathLoss: .awaitsRestart)
    return try await feed.lifetime.endingOnError {
      try Self.refusePartial(answer: connection.answer, to: offer)
      try await hub.publish(feed, in: route.room, as: route.userName)
      return connection
    }
  }

  private func update(_ id: String, by request: HTTPRequest) async throws -> HTTPResponse {
    let fragment = ICEFragment(reading: try Self.text(of: request, as: ICEFragment.mediaType))
    guard let session = sessions[id] else { throw ConnectionError.closed }
    guard let condition = request.headers["If-Match"] else {
      throw WHIPRefusal(428, "Send If-Match with the session's ETag, or with * to restart ICE.")
    }
    guard ["*", "\"*\"", session.entityTag].contains(condition) else {
      throw WHIPRefusal(412, "The ETag is not that of the latest ICE session.")
    }
    guard fragment.user != nil || !fragment.candidates.isEmpty || fragment.isComplete else {
      throw WHIPRefusal(400, "The fragment has no ICE credentials and no candidates.")
    }
    let connection = session.connection
    guard fragment.restarts(ICEFragment(reading: session.offer)) else {
      for candidate in fragment.candidates { await connection.add(ICECandidate(candidate: candidate)) }
      return .empty(status: 204)
    }
    let restarted = Session(connection: connection, path: session.path, offer: fragment.applied(to: session.offer))
    let bare = try await connection.peer.answer(offer: restarted.offer)
    if !connection.lifetime.hasEnded { sessions[id] = restarted }
    let answer = ICEFragment(reading: try await withCandidates(bare, of: connection, for: request))
    return .content(
      type: ICEFragment.mediaType, body: Array(answer.description.utf8), headers: ["ETag": restarted.entityTag])
  }

  private func withCandidates(_ answer: String, of connection: ServedConnection, for request: HTTPRequest) async throws
    -> String
  {
    var gathered = try await connection.peer.localCandidates.collect()
    gathered.candidates = gathered.candidates.leadingWithReachable(
      hostHeader: request.headers["Host"], publicAddress: connections.network.publicAddress)
    return ICEFragment.inlining(gathered, in: answer)
  }

  /// RFC 9725 §4.6.
  private static func link(to server: ICEServer) -> String {
    func quoted(_ text: String) -> String {
      "\"" + text.printable.flatMap { "\\\"".contains($0) ? "\\\($0)" : "\($0)" } + "\""
    }
    let credentials = "; username=\(quoted(server.user)); credential=\(quoted(server.password))"
    return "<\(server.uri)>; rel=\"ice-server\"" + (server.kind == .stun ? "" : credentials)
  }

  private static func text(of request: HTTPRequest, as type: String) throws -> String {
    guard request.headers.contentType == type else { throw WHIPRefusal(415, "The Content-Type must be \(type).") }
    guard let body = request.body else {
      throw WHIPRefusal(413, "The body may have at most \(HTTPRequest.maxBody) bytes. Offer fewer codecs.")
    }
    return String(decoding: body, as: UTF8.self)
  }

  /// An encoder would show that it is live while its video goes nowhere (RFC 9725 §4.4.3).
  private static func refusePartial(answer answerText: String, to offerText: String) throws {
    let offer = try SessionDescription(parsing: offerText)
    let answer = try SessionDescription(parsing: answerText)
    for (offered, answered) in zip(offer.sections, answer.sections) {
      guard let kind = MediaKind(rawValue: offered.media), !offered.isRejected, offer.direction(of: offered).sends,
        answered.isRejected || !answer.direction(of: answered).receives
      else { continue }
      let codecs = MediaCodec.all(of: kind).names
      throw WHIPRefusal(
        422, "The \(kind.rawValue) cannot be taken. Send it as \(codecs), with all tracks in one bundle.")
    }
  }
}
