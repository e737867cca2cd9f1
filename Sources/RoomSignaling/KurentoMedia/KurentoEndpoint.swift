import Basics
import Interfaces
import PeerCore
import PeerRuntime

/// The signaling of one connection: a `WebRtcEndpoint` that this client makes, connects and releases.
@ControlActor
final class KurentoEndpoint: Signaling {
  /// What an endpoint is connected to.
  struct Wiring {
    let pipeline: KurentoID
    let tag: KurentoTag
    /// Where the endpoint's media goes.
    var sink: KurentoID?
    /// Where its media comes from. With none, an endpoint that is asked for media returns its own.
    var source: KurentoID?
    /// What it means if the sink or the source is gone.
    var lossOfPeer: any Error = SessionError.goneAtServer

    var peer: KurentoID? { sink ?? source }
  }

  nonisolated let remoteCandidates: AsyncThrowingStream<ICECandidate, any Error>

  private let client: KurentoClient
  private let wiring: Wiring
  private let sentKinds: Set<MediaKind>
  private let receives: Bool
  private let candidates: AsyncThrowingStream<ICECandidate, any Error>.Continuation
  private let roster: LiveRoster?
  private var id: KurentoID?

  /// The connection ends when `publisher` stops publishing in that roster.
  init(
    _ wiring: Wiring, for plan: ConnectionPlan, client: KurentoClient,
    following publisher: (user: String, roster: LiveRoster)? = nil
  ) {
    self.wiring = wiring
    self.client = client
    sentKinds = Set(plan.tracks.map(\.kind))
    receives = !plan.receivedCodecs.isEmpty
    roster = publisher?.roster
    (remoteCandidates, candidates) = AsyncThrowingStream.bounded()
    client.session.observers[ObjectIdentifier(self)] = { self.observe($0) }
    roster?.observers[ObjectIdentifier(self)] = { [candidates, user = publisher?.user] event in
      switch event {
      case .participantLeft(user), .participantUnpublished(user): candidates.finish(throwing: wiring.lossOfPeer)
      default: break
      }
    }
  }

  func exchange(offer: String) async throws -> String {
    do {
      return try await build(answering: offer)
    } catch  where error.meansObjectIsGone && wiring.peer != nil {
      throw wiring.lossOfPeer
    }
  }

  func send(_ candidate: ICECandidate) async throws {
    guard let id, !candidate.candidate.isEmpty else { return }
    let complete = KurentoCandidate(
      candidate: candidate.candidate, sdpMid: candidate.sdpMid ?? "",
      sdpMLineIndex: Int32(clamping: candidate.sdpMLineIndex ?? 0))
    try await client.invoke("addIceCandidate", on: id, ["candidate": complete.encoded()])
  }

  func close() async {
    client.session.observers[ObjectIdentifier(self)] = nil
    roster?.observers[ObjectIdentifier(self)] = nil
    candidates.finish()
    guard let id = id.take() else { return }
    // It runs on after the wait, so that a session which is being resumed still releases the endpoint.
    let released = Promise<Void>()
    Task { [client] in
      try? await client.release(id)
      released.succeed(())
    }
    _ = try? await within(KurentoClient.maxFarewellWait) { try await released.value }
  }

  private func build(answering offer: String) async throws -> String {
    let id = try await client.create("WebRtcEndpoint", ["mediaPipeline": wiring.pipeline.json])
    self.id = id
    // The tag of a user tells others to subscribe, so it waits until the offer has been taken.
    let announcesUser = wiring.tag.key == RoomConvention.userKey
    if !announcesUser { try await client.add(wiring.tag, to: id) }
    try await client.subscribe(to: .candidateFound, of: id)
    try await client.subscribe(to: .error, of: id)
    if receives { try await liftBitrateCap(of: id) }
    guard let answer = try await client.invoke("processOffer", on: id, ["offer": .string(offer)]).string else {
      throw KurentoError.malformedReply(operation: "processOffer")
    }
    if let sink = wiring.sink {
      // Each kind displaces what fed the sink before, so a kind that is not sent is left alone.
      for kind in MediaKind.allCases where sentKinds.contains(kind) {
        try await client.invoke("connect", on: id, ["sink": sink.json, "mediaType": kind.kurentoName])
      }
    }
    if receives { try await client.invoke("connect", on: wiring.source ?? id, ["sink": id.json]) }
    try await client.invoke("gatherCandidates", on: id)
    if announcesUser { try await client.add(wiring.tag, to: id) }
    return answer
  }

  /// By default each viewer holds its publisher to 500 kbit/s. With no cap, the viewer's own estimate counts.
  private func liftBitrateCap(of id: KurentoID) async throws {
    do {
      try await client.invoke("setMaxVideoSendBandwidth", on: id, ["maxVideoSendBandwidth": 0])
    } catch let refusal as KurentoError {
      Log.debug("\(refusal)")
    }
  }

  private func observe(_ event: KurentoEvent) {
    switch event {
    case .candidate(let candidate, of: id): candidates.yield(candidate)
    case .mediaError(let text, of: id): candidates.finish(throwing: RoomError.mediaError(text))
    case .destroyed(id): candidates.finish(throwing: SessionError.goneAtServer)
    case .destroyed(wiring.peer): candidates.finish(throwing: wiring.lossOfPeer)
    case .lost(let error): candidates.finish(throwing: error)
    case .resumed:
      for object in [wiring.peer, id].compactMap(\.self) {
        Task { if try await client.describe(object) == nil { observe(.destroyed(object)) } }
      }
    default: break
    }
  }
}
