import Basics
import PeerRuntime
import RTP
import Testing

@testable import PeerTracks

@Suite(.endsHangs) struct ForwardingTests {
  private let loop = MediaLoop(manualFrom: at(0))
  private let publisher = ScriptedPublisher()
  private let forwarder = Forwarder(codecs: [.vp8, .h264])

  init() { forwarder.forward(publisher.track) }

  @Test func aLateViewerGetsTheLastGroupAndThenLiveFramesWithNoGapOrOverlap() {
    let early = RecordingSubscriber()
    early.subscribe(to: forwarder, on: loop)
    #expect(publisher.keyFrameRequests == 0)
    // These are still on their way to the loop when the late viewer comes.
    publisher.send(0..<8, keyFrames: [0, 5])
    let late = RecordingSubscriber()
    late.subscribe(to: forwarder, on: loop)
    publisher.send(8..<10)
    loop.turn()
    #expect(early.frames.vp8Numbers == Array(0..<10))
    #expect(late.frames.vp8Numbers == Array(5..<10))
    #expect(late.frames.map(\.captureTime) == [278, 279, 280, 320, 360].map(at))
    #expect(publisher.keyFrameRequests == 0)
  }

  @Test func aViewerWhoComesBeforeTheFirstFrameCostsNoKeyFrame() {
    let viewer = RecordingSubscriber()
    viewer.subscribe(to: forwarder, on: loop)
    publisher.send(0..<3, keyFrames: [0])
    loop.turn()
    #expect(viewer.batches.count == 3 && publisher.keyFrameRequests == 0)
  }

  @Test func aGroupThatIsTooLongToKeepCostsAKeyFrame() {
    publisher.send(0...PictureGroupCache.maxFrames, keyFrames: [0])
    let viewer = RecordingSubscriber()
    viewer.subscribe(to: forwarder, on: loop)
    loop.turn()
    #expect(viewer.batches.isEmpty && publisher.keyFrameRequests == 1)
    forwarder.requestKeyFrame(in: .vp8)
    #expect(publisher.keyFrameRequests == 2)
  }

  @Test func theSlowestViewersLimitReachesThePublisher() {
    let link = RecordingSubscriber().subscribe(to: forwarder, on: loop)
    let limits = [600_000, 40_000, nil].enumerated().map { number, limit in
      if let limit { link.report(PathReport(videoLimit: limit)) } else { link.cancel() }
      publisher.send([number])
      return publisher.onwardLimit
    }
    #expect(limits == [600_000, Fanout.minSharedVideoRate, nil])
  }

  @Test func aSwitchedSourceRunsOnInTimeAndLetsNothingOfTheOldOneThrough() {
    let other = ScriptedPublisher(start: at(-777_000))
    let switched = SwitchedSource(codecs: [.vp8])
    let viewer = RecordingSubscriber()
    viewer.subscribe(to: switched, on: loop).report(PathReport(videoLimit: 500_000))
    switched.change(to: publisher.track)
    publisher.send(0..<3, keyFrames: [0])
    loop.turn()
    publisher.send([3])
    switched.change(to: other.track)
    other.send(10..<14, keyFrames: [11])
    loop.turn()

    #expect(viewer.frames.vp8Numbers == [0, 1, 2, 11, 12, 13])
    #expect(viewer.batches.map { $0.packets[0].timestamp } == [0, 1, 2, 10, 11, 12, 13].map { $0 * 3600 })
    #expect(other.keyFrameRequests == 0 && other.onwardLimit == 500_000)
  }

  @Test func aTrackTellsOfItsEnd() async throws {
    let track = publisher.track
    let frames = track.encodedFrames()
    let cancelled = Task { try await track.waitUntilEnded() }
    cancelled.cancel()
    await #expect(throws: CancellationError.self) { try await cancelled.value }
    #expect(!track.hasEnded)

    let waiter = Task { try await track.waitUntilEnded() }
    publisher.send(0..<2, keyFrames: [0])
    track.end()
    try await waiter.value
    #expect(track.hasEnded)
    #expect(await frames.reduce(into: []) { $0.append($1) }.vp8Numbers == [0, 1])
    #expect(await track.encodedFrames().first { _ in true } == nil)
  }

  @Test func aTrackThatHasEndedIsFreed() {
    weak var freed: RemoteTrack?
    do {
      let track = ScriptedPublisher().track
      freed = track
      RecordingSubscriber().subscribe(to: track, on: loop).cancel()
      _ = track.onDecodedFrame { _ in }
      track.end()
    }
    #expect(freed == nil)
  }

  private func inProcessTrack(keepsTrueTimes: Bool = false) -> InProcessTrack {
    InProcessTrack(
      forwarder, codec: .vp8, label: TrackLabel(id: "copy"), mid: "0", keepsTrueTimes: keepsTrueTimes,
      at: Placement(on: loop))
  }

  @Test func aSourceMayWaitOnlyIfEverySubscriberDoes() {
    let stream = LocalStream(kinds: [.video])
    let links = (0..<2).map { _ in
      InProcessTrack(stream.sources[.video]!, codec: .vp8, label: TrackLabel(id: ""), mid: "0", at: Placement(on: loop))
    }
    links[0].setMayWait(true)
    links[0].start()
    #expect(stream.mayWait)
    links[1].start()
    #expect(!stream.mayWait)
    links[1].close()
    #expect(stream.mayWait)
    links[0].close()
  }

  @Test(arguments: [(true, [80, 120, 160, 200]), (false, [158, 159, 160, 200])])
  func anInProcessTrackStartsWithTheLastGroup(keepsTrueTimes: Bool, times: [Int]) async {
    publisher.send(0..<5, keyFrames: [2])
    let link = inProcessTrack(keepsTrueTimes: keepsTrueTimes)
    let stream = link.track.encodedFrames()
    link.start()
    publisher.send([5])
    loop.turn()
    publisher.send([6])
    link.close()
    loop.turn()

    let frames = await stream.reduce(into: []) { $0.append($1) }
    #expect(frames.vp8Numbers == [2, 3, 4, 5] && frames.map(\.captureTime) == times.map(at))
    #expect([link.outbound.framesSent, link.outbound.keyFramesSent, link.outbound.packetsSent] == [4, 1, 12])
    #expect(link.inbound.packetsReceived == 12 && (12_000..<12_100).contains(link.inbound.bytesReceived))
  }

  @Test func anInProcessTrackWaitsForAKeyFrameAndSpacesItsRequests() {
    let link = inProcessTrack()
    link.start()
    let atStart = publisher.keyFrameRequests
    publisher.send(0..<5)
    loop.turn(until: at(299))
    #expect(link.inbound.packetsReceived == 0 && publisher.keyFrameRequests == atStart + 1)
    loop.turn(until: at(300))
    #expect(publisher.keyFrameRequests == atStart + 2)

    link.track.requestKeyFrame()
    publisher.send([5], keyFrames: [5])
    loop.turn(until: at(1000))
    #expect(publisher.keyFrameRequests == atStart + 2, "The key frame answered it")
    #expect(link.outbound.framesSent == 1 && link.inbound.pliCount == 2)
    link.close()
    loop.turn()
  }

  @Test func anInProcessTrackPassesItsLimitBackUntilItCloses() {
    let link = inProcessTrack()
    link.start()
    link.track.limitRate(to: 700_000)
    publisher.send([0], keyFrames: [0])
    loop.turn()
    publisher.send([1])
    #expect(publisher.onwardLimit == 700_000 && link.videoLimit == 700_000)
    link.close()
    loop.turn()
    publisher.send([2])
    #expect(publisher.onwardLimit == nil && link.track.hasEnded)
  }
}
