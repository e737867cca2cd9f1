import Basics
import Interfaces
import PeerNet
import PeerRPC
import PeerRuntime

/// A WHIP or WHEP address. The two protocols differ only in the direction of the offer.
package struct WHIPGateway: Gateway {
  package let room: RoomClient? = nil
  private var publishing: WebServiceProxy
  private var watching: WebServiceProxy

  /// If a segment of the path is `whip`, subscribers go to the same address with `whep` in its place.
  package init(url: WebURL, as text: String, trust: TLSTrust, token: String?, tokenHosts: [HostPattern])
    throws(NetworkError)
  {
    publishing = try WebServiceProxy(serverURL: text)
    (publishing.trust, publishing.timeout, publishing.largestResponse) = (trust, .seconds(15), 256 << 10)
    publishing.keepsPOSTOnRedirect = true
    publishing.trustedHosts = tokenHosts
    publishing.headers["Authorization"] = token.map { "Bearer " + $0 }
    var segments = url.path.split(separator: "/", omittingEmptySubsequences: false)
    if !segments.contains("whep"), let index = segments.lastIndex(of: "whip") { segments[index] = "whep" }
    let sibling = url.origin + segments.joined(separator: "/") + (url.query.map { "?" + $0 } ?? "")
    watching = publishing.following(sibling) ?? publishing
  }

  package func channel(for role: SignalingRole) async -> any Signaling {
    if case .publisher = role { await WHIPEndpoint(publishing) } else { await WHIPEndpoint(watching) }
  }

  /// A server need not know OPTIONS, so any answer but a refusal of the token will do.
  package func probe() async throws -> String {
    let status: Int
    do {
      status = try await publishing.send("OPTIONS").status
    } catch WebServiceError.refused(let response) {
      guard response.status != 401, response.status != 403 else { throw WHIPError(refusal: response) }
      status = response.status
    }
    return "the server answers OPTIONS with HTTP \(status)"
  }
}

/// One session of WHIP (RFC 9725) or WHEP.
@ControlActor
private final class WHIPEndpoint: Signaling {
  private static let maxServers = 8

  /// The server's candidates are all in its answer.
  nonisolated let remoteCandidates: AsyncThrowingStream<ICECandidate, any Error>
  nonisolated let needsCandidatesInOffer = true

  private let endpoint: WebServiceProxy
  private let sink: AsyncThrowingStream<ICECandidate, any Error>.Continuation
  private let created = Promise<WebResponse>()
  private var creation: Task<Void, Never>?
  /// Nil if the server named none.
  private var session: WebServiceProxy?
  private var entityTag: String?
  private var local = ICEFragment(reading: "")
  private var answer = ""
  private var servers: [String] = []
  private var unsent: [String] = []
  private var isTrickling = false
  private var isRestarting = false
  private var takesCandidates = true

  init(_ endpoint: WebServiceProxy) {
    self.endpoint = endpoint
    (remoteCandidates, sink) = AsyncThrowingStream.makeStream()
  }

  func exchange(offer: String) async throws -> String {
    let offer = Self.adapted(offer)
    local = ICEFragment(reading: offer)
    // It runs on if the caller is cancelled, since only the response tells what there is to delete.
    creation = Task { do { created.succeed(try await create(offer)) } catch { created.fail(error) } }
    let response = try await created.value
    guard response.text.utf8.prefix(16).contains("v=0".utf8) else {
      throw WHIPError.noAnswer(url: withoutSecrets(response.url), contentType: response.contentType)
    }
    (answer, entityTag) = (response.text, response.headers["ETag"])
    servers = Array(response.headers.values("Link").flatMap(iceServers).prefix(Self.maxServers))
    return answer
  }

  func suggestedServers() -> [String] { servers }

  /// Candidates that come while a request is under way share the next one.
  func send(_ candidate: ICECandidate) async throws {
    guard takesCandidates, !candidate.candidate.isEmpty else { return }
    unsent.append(candidate.candidate)
    guard !isTrickling else { return }
    isTrickling = true
    defer { isTrickling = false }
    while !unsent.isEmpty, takesCandidates {
      var fragment = local
      (fragment.candidates, fragment.isComplete, unsent) = (unsent, false, [])
      if let status = await patch(fragment, ifMatch: entityTag)?.status, status >= 300, status != 412 {
        takesCandidates = false
      }
    }
  }

  /// With a PATCH that changes nothing, since MediaMTX answers no GET of a session.
  func checkSession() async -> SessionCheck {
    guard session != nil else { return .unsupported }
    var fragment = local
    fragment.candidates = []
    guard !isRestarting, let status = await patch(fragment, ifMatch: entityTag)?.status else { return .unanswered }
    return status < 300 ? .alive : status == 404 || status == 410 ? .gone : .unanswered
  }

  func restart(offer: @Sendable () async throws -> String) async throws -> String? {
    guard session != nil else { return nil }
    isRestarting = true
    defer { isRestarting = false }
    (local, unsent) = (ICEFragment(reading: try await offer()), [])
    guard let response = await patch(local, ifMatch: "*"), response.status == 200 else { return nil }
    var remote = ICEFragment(reading: response.text)
    guard remote.user != nil, remote.password != nil else { return nil }
    // A server that names no candidates is where it was.
    if remote.candidates.isEmpty { remote.candidates = ICEFragment(reading: answer).candidates }
    (answer, entityTag) = (remote.applied(to: answer), response.headers["ETag"] ?? entityTag)
    return answer
  }

  func close() async {
    sink.finish()
    guard let creation = creation.take() else { return }
    _ = try? await within(.seconds(1)) { [created] in try await created.value }
    creation.cancel()
    guard var session = session.take() else { return }
    session.timeout = .seconds(2)
    do {
      _ = try await session.send("DELETE")
    } catch WebServiceError.refused(let response) where [401, 403].contains(response.status) {
      guard let host = response.untrustedHost else { return }
      Log.warning(
        "\(host) would not end the session without the token. If you trust it, add \(option("token-host", swift: "Seat.tokenHosts")) \(host)."
      )
    } catch {}
  }

  /// RFC 9725 asks for `rtcp-mux-only`. MediaMTX refuses a viewer that lacks G.711 if a stream has that sound or none,
  /// so a viewer lists it last. An answer that picks it then has no sound in common, and leaves the picture.
  private static func adapted(_ offer: String) -> String {
    offer.replacing("a=rtcp-mux\r\n", with: "a=rtcp-mux\r\na=rtcp-mux-only\r\n").split(separator: "\r\nm=").map {
      section in
      guard section.hasPrefix("audio "), section.contains("\r\na=recvonly") else { return section }
      return section.replacing("\r\n", with: " 0 8\r\n", maxReplacements: 1)
        .replacing("a=rtpmap:", with: "a=rtpmap:0 PCMU/8000\r\na=rtpmap:8 PCMA/8000\r\na=rtpmap:", maxReplacements: 1)
    }.joined(separator: "\r\nm=")
  }

  private func create(_ offer: String) async throws -> WebResponse {
    var endpoint = endpoint
    endpoint.headers["Accept"] = "application/sdp"
    do {
      let response = try await endpoint.send("POST", text: offer, type: "application/sdp")
      session = self.endpoint.following(locationOf: response)
      Log.debug("The offer got HTTP \(response.status)\(session == nil ? ", and no session to delete later" : "").")
      return response
    } catch WebServiceError.refused(let response) {
      throw WHIPError(refusal: response)
    }
  }

  /// Nil if nothing came back. A session's URL is its secret, so no error that names it gets out.
  private func patch(_ fragment: ICEFragment, ifMatch tag: String?) async -> WebResponse? {
    guard var session else { return nil }
    (session.headers["If-Match"], session.timeout) = (tag, .seconds(3))
    do {
      return try await session.send("PATCH", text: fragment.description, type: ICEFragment.mediaType)
    } catch WebServiceError.refused(let response) {
      Log.debug("A PATCH got HTTP \(response.status).")
      return response
    } catch {
      return nil
    }
  }
}
