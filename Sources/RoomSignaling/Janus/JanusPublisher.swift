import Basics
import PeerCore
import PeerRuntime
import SDP

/// The signaling of a publication, on the handle of its participant.
@ControlActor
final class JanusPublisher: Signaling {
  nonisolated let remoteCandidates: AsyncThrowingStream<ICECandidate, any Error>
  /// What Janus has agreed to take.
  private(set) var feed: JanusFeed?
  private(set) var isOpen = true

  private let session: JanusSession
  private let handle: Int
  private let feedID: JanusID
  private let videoCodec: MediaCodec?
  private let sink: AsyncThrowingStream<ICECandidate, any Error>.Continuation

  /// Janus refuses the offer if the room lacks `videoCodec`.
  init(on handle: Int, of session: JanusSession, as feedID: JanusID, videoCodec: MediaCodec?) {
    self.handle = handle
    self.session = session
    self.feedID = feedID
    self.videoCodec = videoCodec
    (remoteCandidates, sink) = AsyncThrowingStream.bounded()
  }

  func exchange(offer: String) async throws -> String {
    var request: JSONObject = ["request": "publish", "descriptions": .array(try Self.streamLabels(in: offer))]
    request["videocodec"] = videoCodec.map { .string($0.rawValue) }
    return try await negotiate(request, offer: offer)
  }

  /// Janus sees the restart in the offer's new credentials.
  func restart(offer: @Sendable () async throws -> String) async throws -> String? {
    try await negotiate(["request": "configure"], offer: offer())
  }

  func send(_ candidate: ICECandidate) async throws { try await session.trickle(candidate, to: handle) }

  func close() async {
    isOpen = false
    sink.finish()
    guard feed.take() != nil else { return }
    _ = try? await within(JanusSession.maxFarewellWait) { [session, handle] in
      try await session.message(["request": "unpublish"], to: handle)
    }
  }

  func receive(_ message: JanusMessage) {
    guard message.sender == handle else { return }
    if let candidate = message.candidate { sink.yield(candidate) }
    if let reason = message.hangUp { lose(to: reason) }
  }

  func lose(to error: any Error) {
    feed = nil
    sink.finish(throwing: error)
  }

  private func negotiate(_ request: JSONObject, offer: String) async throws -> String {
    let reply = try await session.message(request, jsep: ["type": "offer", "sdp": .string(offer)], to: handle)
    guard let answer = reply.sdp(ofType: "answer") else { throw JanusError.malformedReply(to: "publish") }
    feed = feed ?? JanusFeed(id: feedID, display: nil, sections: reply.data["streams"])
    return answer
  }

  /// Janus passes on no `msid`, so the name of a further stream travels as its tracks' description.
  private static func streamLabels(in offer: String) throws -> [JSONValue] {
    try SessionDescription(parsing: offer).sections.compactMap { section in
      guard let id = section.msid.streamID, StreamNames.name(inStreamID: id) != nil else { return nil }
      return ["mid": JSONValue(section.mid), "description": .string(id)]
    }
  }
}
