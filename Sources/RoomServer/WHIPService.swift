import Basics
import Interfaces
import PeerCore
import PeerNet
import PeerRPC
import PeerRuntime
import SDP

/// `/ROOM[/USER]/whip` or `…/whep`, and below that a session's id.
struct WHIPRoute {
  let room: String
  let user: String?
  let isPublishing: Bool
  let session: String?

  init?(path: String) {
    let segments = path.split(separator: "/").map(String.init)
    guard let verb = segments.lastIndex(where: { $0 == "whip" || $0 == "whep" }), (1...2).contains(verb),
      segments.count <= verb + 2
    else { return nil }
    (room, user, isPublishing) = (segments[0], verb == 2 ? segments[1] : nil, segments[verb] == "whip")
    session = segments.dropFirst(verb + 1).first
  }

  func path(ofSession id: String) -> String {
    [room, user, isPublishing ? "whip" : "whep", id].compactMap { $0.map { "/" + percentEncoded($0) } }.joined()
  }
}

/// WHIP (RFC 9725) into the rooms, and WHEP out of them.
@ControlActor
final class WHIPService {
  private struct Session {
    let guest: Guest
    /// The client's, with its latest credentials.
    var offer: String
    var entityTag = "\"\(randomToken(length: 16))\""
  }

  private struct Refusal: Error {
    let status: Int
    let reason: String

    init(_ status: Int, _ reason: String) { (self.status, self.reason) = (status, reason) }

    init(_ error: any Error) {
      switch error {
      case let refusal as Refusal: self = refusal
      case let error as JSONRPCError:
        let statuses: [RoomErrorCode?: Int] = [.nameTaken: 409, .notStreaming: 404, .sdp: 422, .transportRequest: 400]
        self.init(statuses[RoomErrorCode(rawValue: error.code)] ?? 503, error.message)
      case SDPError.noCommonMedia, ConnectionError.notConnected, ConnectionError.cannotRenegotiate:
        self.init(422, "\(error)")
      default: self.init(error is SDPError ? 400 : 503, "\(error)")
      }
    }
  }

  private static let sdp = "application/sdp"

  private let rooms: Rooms
  private var sessions: [String: Session] = [:]

  init(rooms: Rooms) { self.rooms = rooms }

  /// The answer to OPTIONS, which as a browser's preflight carries no token.
  static var options: HTTPResponse {
    let methods = "OPTIONS, GET, HEAD, POST, PATCH, DELETE"
    return .empty(status: 200).adding([
      "Allow": methods, "Accept-Post": sdp, "Access-Control-Allow-Methods": methods,
      "Access-Control-Allow-Headers": "Authorization, Content-Type, If-Match",
    ])
  }

  func respond(to request: HTTPRequest, at route: WHIPRoute) async -> HTTPResponse {
    do {
      guard route.session.map({ sessions[$0] != nil }) != false else {
        throw Refusal(404, "The session has ended. Post a new offer.")
      }
      switch (request.method, route.session) {
      case ("OPTIONS", _): return Self.options
      case ("GET", _), ("HEAD", _): return .empty(status: 204)
      case ("POST", nil): return try await create(request, at: route)
      case ("PATCH", let id?): return try await update(id, by: request)
      case ("DELETE", let id?):
        sessions[id]?.guest.end()
        return .empty(status: 200)
      default:
        let allowed = "OPTIONS, GET, HEAD, " + (route.session == nil ? "POST" : "PATCH, DELETE")
        return .text(status: 405, "Only \(allowed) are allowed here.").adding(["Allow": allowed])
      }
    } catch {
      let refusal = Refusal(error)
      return .text(status: refusal.status, refusal.reason)
    }
  }

  private func create(_ request: HTTPRequest, at route: WHIPRoute) async throws -> HTTPResponse {
    let offer = try Self.text(of: request, as: Self.sdp)
    let guest =
      route.isPublishing
      ? try await Guest.publishing(offer, as: route.user ?? route.room, in: route.room, of: rooms, canRestart: true) {
        try Self.refusePartial(answer: $0, to: offer)
      }
      : try await Guest.watching(publisher(at: route), offer: offer, of: rooms, canRestart: true)
    let answer = try await withCandidates(guest.answer, of: guest, for: request)
    guard !guest.hasEnded else { throw Refusal(404, "The stream ended meanwhile.") }
    let session = Session(guest: guest, offer: offer)
    sessions[guest.id] = session
    guest.onEnd = { [weak self, id = guest.id] in self?.sessions[id] = nil }
    // A client that gave the token in the query would not add it again.
    let query = request.queryToken.map { "?token=" + percentEncoded($0) } ?? ""
    return .content(
      status: 201, type: Self.sdp, body: Array(answer.utf8),
      headers: [
        "Location": route.path(ofSession: guest.id) + query, "ETag": session.entityTag,
        "Accept-Patch": ICEFragment.mediaType,
      ])
  }

  private func update(_ id: String, by request: HTTPRequest) async throws -> HTTPResponse {
    let fragment = ICEFragment(reading: try Self.text(of: request, as: ICEFragment.mediaType))
    guard let session = sessions[id] else { throw ConnectionError.closed }
    guard let condition = request.headers["If-Match"] else {
      throw Refusal(428, "Send If-Match with the session's ETag, or with * to restart ICE.")
    }
    guard ["*", "\"*\"", session.entityTag].contains(condition) else {
      throw Refusal(412, "The ETag is not that of the latest ICE session.")
    }
    guard fragment.user != nil || !fragment.candidates.isEmpty || fragment.isComplete else {
      throw Refusal(400, "The fragment has no ICE credentials and no candidates.")
    }
    let guest = session.guest
    guard fragment.restarts(ICEFragment(reading: session.offer)) else {
      for candidate in fragment.candidates { try? await guest.connection.add(ICECandidate(candidate: candidate)) }
      return .empty(status: 204)
    }
    let restarted = Session(guest: guest, offer: fragment.applied(to: session.offer))
    let bare = try await guest.connection.answer(offer: restarted.offer)
    if !guest.hasEnded { sessions[id] = restarted }
    let answer = ICEFragment(reading: try await withCandidates(bare, of: guest, for: request))
    return .content(
      type: ICEFragment.mediaType, body: Array(answer.description.utf8), headers: ["ETag": restarted.entityTag])
  }

  private func withCandidates(_ answer: String, of guest: Guest, for request: HTTPRequest) async throws -> String {
    var gathered = try await guest.connection.localCandidates.collect()
    gathered.candidates = gathered.candidates.leadingWithReachable(
      hostHeader: request.headers["Host"], publicAddress: rooms.network.publicAddress)
    return ICEFragment.inlining(gathered, in: answer)
  }

  /// Without a user: the one who is named like the room, or else the first who publishes.
  private func publisher(at route: WHIPRoute) throws -> Member {
    let publishers = rooms.room(named: route.room)?.members.filter(\.isPublishing) ?? []
    guard
      let publisher = publishers.first(where: { $0.name == route.user ?? route.room })
        ?? (route.user == nil ? publishers.first : nil)
    else {
      throw Refusal(
        404, "\(route.user.map { "\($0.quoted) is not" } ?? "Nobody is") publishing in \(route.room.quoted).")
    }
    return publisher
  }

  private static func text(of request: HTTPRequest, as type: String) throws -> String {
    guard request.headers.contentType == type else { throw Refusal(415, "The Content-Type must be \(type).") }
    guard let body = request.body else {
      throw Refusal(413, "The body may have at most \(HTTPRequest.maxBody) bytes. Offer fewer codecs.")
    }
    return String(decoding: body, as: UTF8.self)
  }

  /// An encoder would show that it is live while its picture goes nowhere (RFC 9725 §4.4.3).
  private static func refusePartial(answer: String, to offer: String) throws {
    let pairs = zip(try SessionDescription(parsing: offer).sections, try SessionDescription(parsing: answer).sections)
    for (offered, answered) in pairs where MediaKind(rawValue: offered.media) != nil && !offered.isRejected {
      guard answered.lines.has("inactive"), !offered.lines.has("recvonly"), !offered.lines.has("inactive") else {
        continue
      }
      throw Refusal(
        422, "The \(offered.media) cannot be taken. Send one Opus track and one VP8 or H.264 track, in one bundle.")
    }
  }
}
