import Basics
import PeerRuntime
import RTP
import Testing

@testable import PeerTracks

@Suite struct FanoutTests {
  private let loop = MediaLoop(manualFrom: at(0))

  private func batch(_ frame: EncodedFrame) -> PacketBatch {
    var packetizer = Packetizer(start: at(0))
    return packetizer.packetize(frame)
  }

  private func subscribe(_ count: Int, to fanout: Fanout) -> [(subscriber: RecordingSubscriber, link: Subscription)] {
    (0..<count).map { _ in
      let subscriber = RecordingSubscriber()
      return (subscriber, fanout.subscribe(on: loop, deliver: subscriber.deliver))
    }
  }

  @Test func eachLoopDeliversToItsOwnSubscribersUntilTheyCancel() {
    let fanout = Fanout()
    let here = subscribe(2, to: fanout)
    let otherLoop = MediaLoop(manualFrom: at(0))
    let there = RecordingSubscriber()
    _ = fanout.subscribe(on: otherLoop, deliver: there.deliver)

    fanout.send(batch(vp8Frame(0, isKey: true)))
    here[0].link.cancel()
    fanout.send(batch(vp8Frame(1)))
    loop.turn()
    #expect(here.map(\.subscriber.frames.vp8Numbers) == [[0], [0, 1]])
    #expect(there.batches.isEmpty)
    otherLoop.turn()
    #expect(there.frames.vp8Numbers == [0, 1])
  }

  @Test func aLoopThatFallsBehindIsToldWhatItMissedAndHoldsUpNoOther() {
    let fanout = Fanout()
    let prompt = subscribe(1, to: fanout)[0].subscriber
    let slowLoop = MediaLoop(manualFrom: at(0))
    let slow = RecordingSubscriber()
    _ = fanout.subscribe(on: slowLoop, deliver: slow.deliver)

    for number in 0..<Fanout.maxInFlight + 9 {
      if number == Fanout.maxInFlight + 7 { slowLoop.turn() }
      fanout.send(batch(opusFrame(number)))
      loop.turn()
    }
    slowLoop.turn()
    #expect(prompt.batches.map { $0.packets[0].lostBefore } == Array(repeating: 0, count: Fanout.maxInFlight + 9))
    #expect(slow.batches.map { $0.packets[0].lostBefore } == Array(repeating: 0, count: Fanout.maxInFlight) + [7, 0])
  }

  @Test(arguments: [Fanout.minSubscribersToBatch - 1, Fanout.minSubscribersToBatch])
  func videoForManySubscribersLeavesWithTheNextAudio(count: Int) {
    let audio = Fanout(batchesWithAudio: true)
    let video = Fanout(batchesWithAudio: true)
    _ = subscribe(count, to: audio)
    let viewers = subscribe(count, to: video).map(\.subscriber)

    audio.send(batch(opusFrame(0)))
    loop.turn(until: at(5))
    video.send(batch(vp8Frame(0, isKey: true)))
    loop.turn(until: at(20))
    #expect(viewers.allSatisfy { $0.batches.count == (count < Fanout.minSubscribersToBatch ? 1 : 0) })
    audio.send(batch(opusFrame(1)))
    loop.turn()
    #expect(viewers.allSatisfy { $0.batches.count == 1 })
  }

  @Test func heldVideoLeavesWithoutAudioAndIsNotOvertakenWhenSubscribersGo() {
    let video = Fanout(batchesWithAudio: true)
    let viewers = subscribe(Fanout.minSubscribersToBatch, to: video)
    loop.batcher.flush()
    video.send(batch(vp8Frame(0, isKey: true)))
    for viewer in viewers.dropFirst() { viewer.link.cancel() }
    video.send(batch(vp8Frame(1)))
    loop.turn(until: at(23))
    #expect(viewers[0].subscriber.batches.isEmpty)
    loop.turn(until: at(24))
    video.send(batch(vp8Frame(2)))
    loop.turn()
    #expect(viewers[0].subscriber.frames.vp8Numbers == [0, 1, 2])
  }

  @Test func theWorstPathCountsButOneSlowViewerCannotStarveTheRest() {
    let fanout = Fanout()
    let links = subscribe(2, to: fanout).map(\.link)
    #expect(fanout.path == PathReport())
    links[0].report(PathReport(videoLimit: 900_000, audioLimit: 30_000, loss: 0.01))
    links[1].report(PathReport(videoLimit: 400_000, loss: 0.2))
    #expect(fanout.path == PathReport(videoLimit: 400_000, audioLimit: 30_000, loss: 0.2))
    links[1].report(PathReport(videoLimit: 50_000))
    #expect(fanout.path.videoLimit == Fanout.minSharedVideoRate)
    links[0].cancel()
    #expect(fanout.path == PathReport(videoLimit: 50_000))
  }

  @Test func aReportAfterCancellingLimitsNoOne() {
    let fanout = Fanout()
    let link = subscribe(2, to: fanout)[0].link
    link.cancel()
    link.report(PathReport(videoLimit: 200_000))
    #expect(fanout.path == PathReport())
  }
}
