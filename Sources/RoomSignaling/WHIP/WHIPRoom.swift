import Basics
import PeerCore
import PeerNet
import PeerRPC
import PeerRuntime

/// A WHIP or WHEP address. The two protocols differ only in the direction of the offer.
package struct WHIPRoom: RemoteRoom {
  private static let timeout = Duration.seconds(15)
  private static let maxResponseSize = 256 << 10

  package let roster: LiveRoster
  private var publishing: WebServiceProxy
  private var watching: WebServiceProxy

  /// If a segment of the path is `whip`, subscribers go to the same address with `whep` in its place.
  @ControlActor
  package init(url: WebURL, streamName: String, access: RoomAccess) throws(NetworkError) {
    roster = LiveRoster(soleStream: streamName)
    publishing = try WebServiceProxy(serverURL: access.address)
    publishing.trust = access.trust
    publishing.timeout = Self.timeout
    publishing.largestResponse = Self.maxResponseSize
    publishing.keepsPOSTOnRedirect = true
    publishing.trustedHosts = access.tokenHosts
    publishing.headers["Authorization"] = access.token.map { "Bearer " + $0 }
    var segments = url.path.split(separator: "/", omittingEmptySubsequences: false)
    if !segments.contains("whep"), let index = segments.lastIndex(of: "whip") { segments[index] = "whep" }
    let sibling = url.origin + segments.joined(separator: "/") + (url.query.map { "?" + $0 } ?? "")
    watching = publishing.following(sibling) ?? publishing
  }

  package func publish(_ plan: ConnectionPlan) async throws -> any MediaSession {
    try await SignaledConnection(plan, signaling: WHIPSignaling(publishing))
  }

  /// Many servers refuse an offer with two tracks of a kind. So room for more is made only if the server says that it
  /// has more.
  package func subscribe(to stream: PublishedStream, _ plan: ConnectionPlan) async throws -> any MediaSession {
    var offered = plan
    offered.receivedTracksPerKind = 1
    let signaling = await WHIPSignaling(watching)
    let session = try await SignaledConnection(offered, signaling: signaling)
    offered.receivedTracksPerKind = min(await signaling.streamCount, plan.receivedTracksPerKind)
    guard offered.receivedTracksPerKind > 1 else { return session }
    await session.close()
    return try await SignaledConnection(offered, signaling: WHIPSignaling(watching))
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

  /// Each session has deleted itself, and there is nothing else.
  package func leave() {}
}
