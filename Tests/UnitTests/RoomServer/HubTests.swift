import Basics
import Interfaces
import PeerRPC
import PeerRuntime
import PeerTracks
import RTP
import RoomServer
import Synchronization
import Testing

@ControlActor
@Suite struct HubTests {
  @ControlActor
  private final class Ears {
    var events: [Hub.Event] = []

    init(_ participant: Hub.Participant) { participant.onEvent = { [unowned self] in events.append($0) } }
  }

  private let hub: Hub

  init() {
    var limits = Hub.Limits()
    limits.maxRooms = 2
    limits.maxParticipants = 3
    limits.maxSilence = .zero
    hub = Hub(limits: limits)
  }

  private func track(_ codec: MediaCodec, in stream: String? = nil) -> RemoteTrack {
    RemoteTrack(
      TrackLabel(id: "id", streamName: stream), on: StreamID(mid: "0"), codec: codec, codecs: CodecConfiguration()
    ) {}
  }

  private func feed(_ tracks: [RemoteTrack]? = nil, isSending: Bool = true) throws -> Hub.Feed {
    let count = Mutex(0)
    return Hub.Feed(try PublisherTracks().forward(tracks ?? [track(.vp8)]), lifetime: Lifetime()) {
      count.withLock { count in
        if isSending { count += 1 }
        return count
      }
    }
  }

  @Test func aRoomHearsWhatItsParticipantsDoAndGoesWithTheLast() throws {
    let ana = try hub.join("lab", as: "ana")
    let stranger = try hub.join("hall", as: "ben")
    let (here, elsewhere) = (Ears(ana), Ears(stranger))
    let ben = try hub.join("lab", as: "ben")
    let first = try feed([track(.vp8, in: "rear"), track(.opus)])
    try ben.publish(first)
    first.lifetime.end()
    try ana.send(message: "hi")
    try ben.publish(feed())
    ben.lifetime.end()

    #expect(
      here.events == [
        .joined(user: "ben"), .published(user: "ben", streamNames: [nil, "rear"]), .unpublished(user: "ben"),
        .message("hi", from: "ana"), .published(user: "ben", streamNames: [nil]), .left(user: "ben"),
      ])
    #expect(elsewhere.events.isEmpty)
    ana.lifetime.end()
    #expect(hub.roomNames == ["hall"])
  }

  @Test func viewersEndWithTheFeedAndNotTheReverse() throws {
    let ana = try hub.join("lab", as: "ana")
    #expect(throws: HubError.notPublishing(user: "ana")) { try ana.watch(for: Lifetime()) }
    let published = try feed()
    try ana.publish(published)
    let viewers = [Lifetime(), Lifetime()]
    for viewer in viewers { #expect(try ana.watch(for: viewer).count == 1) }

    viewers[0].end()
    #expect(ana.viewerCount == 1 && ana.isPublishing)
    ana.lifetime.end()
    #expect(ana.viewerCount == 0 && viewers[1].hasEnded && published.lifetime.hasEnded)
  }

  @Test func eachLimitHasItsError() throws {
    let ana = try hub.join("lab", as: "ana")
    for user in ["ben", "cy"] { _ = try hub.join("lab", as: user) }
    _ = try hub.join("hall", as: "ana")
    try ana.publish(feed())
    let crowd = (0...Hub.maxStreams).map { track(.vp8, in: "camera-\($0)") }

    #expect(throws: HubError.roomFull(limit: 3)) { try hub.join("lab", as: "di") }
    #expect(throws: HubError.tooManyRooms(limit: 2)) { try hub.join("attic", as: "di") }
    #expect(throws: HubError.invalidName) { try hub.join("hall", as: "") }
    #expect(throws: HubError.invalidName) { try hub.join("hall", as: String(repeating: "é", count: 129)) }
    #expect(throws: HubError.messageTooLong) { try ana.send(message: String(repeating: "x", count: 16385)) }
    #expect(throws: HubError.alreadyPublishing) { try ana.publish(feed()) }
    #expect(throws: HubError.noTracks) { try feed([]) }
    #expect(throws: HubError.tooManyStreams(9)) { try feed(crowd) }
    #expect(try feed(crowd.dropLast()).streams.count == 8)
    #expect(hub.roomNames == ["hall", "lab"])
  }

  @Test func onlyAnAbandonedNameCanBeTaken() throws {
    let first = try hub.join("lab", as: "ana")
    #expect(throws: HubError.nameTaken(user: "ana", room: "lab")) { try hub.join("lab", as: "ana") }
    first.isAbandoned = { true }
    let second = try hub.join("lab", as: "ana")
    #expect(first.lifetime.hasEnded && hub.room(named: "lab")?.participant(named: "ana") === second)
  }

  @Test func onlyASilentEncoderMakesWayForAnother() async throws {
    let crashed = try await hub.publish(feed(isSending: false), in: "lab", as: "cam")
    let restarted = try await hub.publish(feed(), in: "lab", as: "cam")
    #expect(crashed.lifetime.hasEnded)
    try hub.join("lab", as: "ana").publish(feed(isSending: false))
    for user in ["cam", "ana"] {
      await #expect(throws: HubError.nameTaken(user: user, room: "lab")) {
        try await hub.publish(feed(), in: "lab", as: user)
      }
    }
    #expect(restarted.isPublishing)
  }

  @Test func closingTellsEveryoneFirstAndLetsNobodyIn() throws {
    let participants = try ["ana", "ben"].map { try hub.join("lab", as: $0) }
    let ears = participants.map { Ears($0) }
    hub.close()
    #expect(ears.map(\.events.first) == [.roomClosed, .roomClosed])
    #expect(hub.roomNames.isEmpty)
    #expect(throws: HubError.closed) { try hub.join("lab", as: "cy") }
  }

  @Test(arguments: MediaCodec.allCases) func everyCodecIsForwarded(codec: MediaCodec) throws {
    let streams = try feed([track(codec), track(codec, in: "2")]).streams
    #expect(streams.map { $0.video?.codecs ?? $0.audio?.codecs } == [[codec], [codec]])
  }

  @Test func aViewerGetsTheStreamsThatItHasRoomFor() throws {
    let streams = try feed([track(.opus, in: "rear"), track(.vp8, in: "rear"), track(.vp8), track(.opus, in: "mic")])
      .streams
    func given(audio: Int, video: Int) -> [String] {
      streams.tracks(fitting: [.audio: audio, .video: video]).map { "\($0.streamName ?? "main") \($0.kind.rawValue)" }
    }
    #expect(given(audio: 0, video: 1) == ["main video"])
    #expect(given(audio: 1, video: 1) == ["main video", "mic audio"])
    #expect(given(audio: 1, video: 2) == ["main video", "rear audio", "rear video"])
    #expect(given(audio: 8, video: 8) == ["main video", "rear audio", "rear video", "mic audio"])
    #expect(given(audio: 1, video: 0) == ["rear audio"])
  }

  @Test func aTreesSourceIsReplacedOnlyWhileItHasNoSinks() async throws {
    let trees = Trees(hub: hub)
    try trees.create("oak")
    let tree = try trees.tree("oak")
    let feeds = try [feed(), feed(), feed()]
    for feed in feeds.prefix(2) { try await tree.setSource(feed) }
    tree.addSink(Lifetime())
    await #expect(throws: HubError.nameTaken(user: "oak", room: "oak")) { try await tree.setSource(feeds[2]) }
    #expect(feeds[0].lifetime.hasEnded)
    #expect(try tree.publisher().lifetime === feeds[1].lifetime)
  }

  @Test func aStreamNamedWebcamIsNotTakenForTheMainOne() {
    let names = [nil, "webcam", "2"]
    let streams = names.map(RoomStream.init(streamName:))
    #expect(streams.map { $0.sender("ana") } == ["ana_webcam", "ana_webcam.named", "ana_2"])
    #expect(streams.map { $0.endpointName("ana") } == ["ana", "ana/webcam.named", "ana/2"])
    #expect(streams.map(\.streamName) == names)
  }
}
