import Basics
import PeerCore
import PeerJobs
import PeerNet
import PeerRuntime
import PeerTracks
import RTP
import RoomServer
import RoomSignaling
import Synchronization
import Testing

/// Stands in for an encoder with one subscriber.
private final class Camera: TrackSource {
  let codecs = [MediaCodec.vp8]
  let keyFrameRequested = Promise<Void>()
  let limited = Promise<Int>()
  private let packetizer = Mutex(Packetizer(start: at(0)))
  private let subscriber = Mutex<(loop: MediaLoop, deliver: @Sendable (PacketBatch) -> Void)?>(nil)

  func subscribe(to codec: MediaCodec, on loop: MediaLoop, deliver: @escaping @Sendable (PacketBatch) -> Void)
    -> Subscription
  {
    subscriber.withLock { $0 = (loop, deliver) }
    return Subscription(report: { if let limit = $0.videoLimit { self.limited.succeed(limit) } }, cancel: {})
  }

  func requestKeyFrame(in codec: MediaCodec) { keyFrameRequested.succeed(()) }

  /// Returns once the hub has the frame. Only the first is a key frame.
  func send(_ number: Int) async throws {
    let batch = packetizer.withLock { $0.packetize(vp8Frame(number, size: 100, isKey: number == 0)) }
    let (loop, deliver) = try #require(subscriber.withLock { $0 })
    let delivered = Promise<Void>()
    loop.post {
      deliver(batch)
      delivered.succeed(())
    }
    try await delivered.value
  }
}

@ControlActor
@Suite(.endsHangs) struct LocalRoomTests {
  private let hub = Hub()
  private let camera = Camera()

  private func join(as user: String) throws -> LocalRoom {
    try LocalRoom(joining: "lab", as: user, in: hub, via: HostAndPort(host: "127.0.0.1", port: 8443))
  }

  private func publish() async throws -> any MediaSession {
    let tracks = [Track(camera, kind: .video, streamName: "rear")]
    return try await join(as: "cam").publish(
      ConnectionPlan(tracks: tracks, receiving: [], configuration: MediaConfiguration()))
  }

  private func subscribe(in room: LocalRoom) async throws -> (session: any MediaSession, track: RemoteTrack) {
    var plan = ConnectionPlan(tracks: [], receiving: [.video], configuration: MediaConfiguration())
    plan.keepsTrueTimes = true
    let session = try await room.subscribe(to: try #require(room.roster.streams.first), plan)
    return (session, try #require(await session.receivedTracks.first))
  }

  private func reason(for loss: Promise<Never>) -> RoomError? {
    guard case .failure(let error) = loss.result else { return nil }
    return error as? RoomError
  }

  @Test func aPublicationCountsAsHeardOnlyOnceMediaIsInTheHub() async throws {
    let session = try await publish()
    #expect(await session.statistics.outbound[.video]?.packetsLost == nil)
    try await camera.send(0)
    let statistics = await session.statistics
    #expect(statistics.outbound[.video]?.packetsLost == 0 && statistics.route?.remote.port == 8443)
    hub.close()
  }

  @Test func aLateSubscriberGetsTrueTimesAndOneThatNeverReadsHoldsNobodyUp() async throws {
    _ = try await publish()
    for number in 0..<3 { try await camera.send(number) }
    let stalled = try await subscribe(in: join(as: "stalled"))
    let reader = try await subscribe(in: join(as: "reader"))
    let unread = stalled.track.encodedFrames()
    var frames = reader.track.encodedFrames().makeAsyncIterator()
    try await stalled.session.connect()
    try await reader.session.connect()

    var times: [Instant] = []
    for number in 0..<400 {
      if number >= 3 { try await camera.send(number) }
      times.append(try #require(await frames.next(isolation: #isolation)).captureTime)
    }
    #expect(zip(times, times.dropFirst()).allSatisfy { $1 - $0 == .milliseconds(40) })
    #expect(reader.track.streamName == "rear")
    hub.close()
    var kept = 0
    for await _ in unread { kept += 1 }
    #expect(kept < 400)
  }

  @Test func aViewersLimitAndKeyFrameRequestReachTheSource() async throws {
    _ = try await publish()
    try await camera.send(0)
    let (session, track) = try await subscribe(in: join(as: "viewer"))
    var frames = track.encodedFrames().makeAsyncIterator()
    track.limitRate(to: 300_000)
    try await session.connect()
    for number in 1...3 {
      _ = await frames.next(isolation: #isolation)
      try await camera.send(number)
    }
    #expect(try await camera.limited.value == 300_000)
    #expect(camera.keyFrameRequested.result == nil)
    track.requestKeyFrame()
    try await camera.keyFrameRequested.value
    hub.close()
  }

  @Test func endingsAndRefusalsAreThoseOfTheWire() async throws {
    let publication = try await publish()
    #expect(#expect(throws: RoomError.self) { try join(as: "cam") }?.code == .nameTaken)
    let room = try join(as: "viewer")
    let (session, _) = try await subscribe(in: room)
    await publication.close()
    #expect(reason(for: session.lost) == .streamEnded(user: "cam"))
    #expect(room.roster.streams.isEmpty)
    hub.close()
    #expect(reason(for: room.roster.lost) == .roomClosed("lab"))
  }

  @Test(arguments: [
    ("127.0.0.1", "127.0.0.1", true), ("127.0.0.1", "127.0.0.2", false), ("127.0.0.1", "192.0.2.1", false),
    ("0:0::1", "::1", true), ("0.0.0.0", "127.0.0.2", true), ("0.0.0.0", "192.0.2.1", true),
    ("0.0.0.0", "192.0.2.2", false), ("0.0.0.0", "::1", false), ("::", "192.0.2.1", true),
    ("::", "2001:db8:0::1", true), ("::", "2001:db8::2", false),
  ])
  func aListenerIsKnownByTheAddressesThatReachIt(bound: String, address: String, isReached: Bool) {
    let listener = HostAndPort(host: bound, port: 8443)
    #expect(listener.accepts(connectionsTo: address, interfaces: ["192.0.2.1", "2001:db8::1"]) == isReached)
  }
}
