import Basics
import Interfaces
import PeerCore
import PeerRuntime

/// An element in an application's own pipeline on Kurento Media Server. A publication feeds it, and a subscription
/// receives what comes out of it.
@ControlActor
package final class KurentoElement: RemoteRoom {
  /// Kurento connects these without complaint, and then no media flows.
  private static let sourcesOnly: Set = ["PlayerEndpoint", "HttpPostEndpoint"]
  private static let sinksOnly: Set = ["RecorderEndpoint"]
  /// An element has one source for each of audio, video and data.
  private static let maxSources = 3

  package nonisolated let quirks = ServerQuirks.kurento
  package nonisolated let canEcho = true
  package nonisolated let roster: LiveRoster

  private let client: KurentoClient
  private let access: RoomAccess
  private let element: KurentoID
  private let pipeline: KurentoID
  private let type: String

  /// `streamName` is what the one stream is called in the roster.
  package init(_ id: String, streamName: String, joining access: RoomAccess) async throws {
    guard let element = KurentoID(.string(id)) else { throw KurentoError.noSuchElement(id) }
    let client = try await KurentoClient(opening: access)
    do {
      try await client.subscribe(to: .objectDestroyed, of: .manager)
      guard let found = try await client.describe(element) else { throw KurentoError.noSuchElement(id) }
      guard found.hierarchy?.contains("kurento.MediaElement") == true else {
        throw KurentoError.notAnElement(type: found.type)
      }
      guard let pipeline = KurentoID(try await client.read("getMediaPipeline", of: element)) else {
        throw KurentoError.noSuchElement(id)
      }
      self.pipeline = pipeline
      type = found.type
    } catch {
      await client.leave()
      throw error
    }
    self.client = client
    self.access = access
    self.element = element
    roster = LiveRoster(soleStream: streamName)
  }

  package func publish(_ plan: ConnectionPlan) async throws -> any MediaSession {
    var wiring = wiring(tag: RoomConvention.feeder(access.user))
    // A test that only wants its media back must not displace what feeds the application's element.
    if access.purpose != .testing || plan.receivedCodecs.isEmpty {
      guard !Self.sourcesOnly.contains(type) else { throw KurentoError.takesNoMedia(type: type) }
      try await releaseLeftovers(taggedAs: wiring.tag)
      wiring.sink = element
    }
    return try await SignaledConnection(plan, signaling: KurentoEndpoint(wiring, for: plan, client: client))
  }

  package func subscribe(to stream: PublishedStream, _ plan: ConnectionPlan) async throws -> any MediaSession {
    guard !Self.sinksOnly.contains(type) else { throw KurentoError.givesNoMedia(type: type) }
    var wiring = wiring(tag: RoomConvention.viewer(access.user))
    wiring.source = element
    return try await SignaledConnection(plan, signaling: KurentoEndpoint(wiring, for: plan, client: client))
  }

  package func probe() async throws -> String {
    "\(try await client.version()) has the element, which is a \(type.quoted)"
  }

  package func leave() async { await client.leave() }

  private func wiring(tag: KurentoTag) -> KurentoEndpoint.Wiring {
    KurentoEndpoint.Wiring(pipeline: pipeline, tag: tag, lossOfPeer: KurentoError.noSuchElement(element.text))
  }

  /// The application's session holds every element of its pipeline, so Kurento would never collect these.
  private func releaseLeftovers(taggedAs tag: KurentoTag) async throws {
    let connections = try await client.read("getSourceConnections", of: element)?.array ?? []
    for source in Set(connections.prefix(Self.maxSources).compactMap { KurentoID($0["source"]) }) {
      guard RoomConvention.tags(in: try await client.read("getTags", of: source)).contains(tag) else { continue }
      try await client.release(leftover: source, of: access.user)
    }
  }
}
