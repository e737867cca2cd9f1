import Basics
import Testing

@testable import RTP

@Suite struct CameraPayloadTests {
  private typealias Sent = (payload: String, timestamp: UInt32, isMarked: Bool)

  /// Each frame, with the index of the payload that ended it.
  private func join(_ payloads: [Sent]) -> [(frame: [UInt8], timestamp: UInt32, isKey: Bool, after: Int)] {
    var joiner = AccessUnitJoiner(.h264)
    var frames: [([UInt8], UInt32, Bool, Int)] = []
    for (index, sent) in payloads.enumerated() {
      let header = RTPHeader(isMarked: sent.isMarked, payloadType: 96, sequence: 0, timestamp: sent.timestamp, ssrc: 1)
      let payload = bytes(sent.payload)
      _ = joiner.add(payload.span, of: header) { frames.append(($0, $1, $2, index)) }
    }
    return frames
  }

  @Test func aMarkerEndsItsFrameAtOnceUnlessItIsOnAParameterSet() {
    let frames = join([("7c01 ff", 1, true), ("6742", 2, true), ("7c85 88", 3, false), ("7c45 99", 3, true)])
    #expect(frames.map(\.frame) == [bytes("00000001 6742 00000001 65 88 99")])
    #expect(frames.map(\.timestamp) == [3] && frames.map(\.after) == [3])
  }

  @Test func framesWithNoMarkersAndOneTimestampAreToldApart() {
    let frames = join([("6588", 7, false), ("6511", 7, false), ("419a", 7, false), ("419b", 7, false)])
    #expect(frames.map(\.frame) == [bytes("00000001 6588 00000001 6511"), bytes("00000001 419a")])
    #expect(frames.map(\.isKey) == [true, false])
  }

  @Test func aCameraThatMarksEachSliceLosesOnlyItsFirstFrame() {
    let frames = join((1...3).flatMap { [("419a", $0, true), ("4111", $0, true)] })
    #expect(frames.last?.frame == bytes("00000001 419a 00000001 4111") && frames.map(\.timestamp) == [1, 2])
  }

  @Test func aKeyFrameThatIsSentAsOneSPSIsAFrameOfItsOwn() {
    let frames = join([("7c87 42 00000001 68ce", 1, false), ("7c47 00000001 6588", 1, true), ("419a", 2, true)])
    #expect(frames.map(\.timestamp) == [1, 2] && frames.map(\.after) == [1, 2])
    #expect(frames.map(\.isKey) == [true, false])
    #expect(frames.first?.frame == bytes("00000001 6742 00000001 68ce 00000001 6588"))
  }

  @Test func aacFramesShareAPacketOrSpanSeveral() {
    var aac = AACPayload()
    func frames(_ hex: String, at timestamp: UInt32) -> [[UInt8]]? {
      let payload = bytes(hex)
      return aac.frames(in: payload.span, timestamp: timestamp)
    }
    #expect(frames("0020 0010 0008 aabb cc", at: 0) == [[0xAA, 0xBB], [0xCC]])
    #expect(frames("0010 0018 aabb", at: 1) == [] && frames("0010 0018 cc", at: 1) == [[0xAA, 0xBB, 0xCC]])
    #expect(frames("0010 0018 aabb", at: 2) == [] && frames("0010 0008 dd", at: 3) == [[0xDD]], "The rest was lost")
    #expect(frames("0020 0010 0010 aabb", at: 4) == nil && frames("0020 0010", at: 5) == nil)
    for damaged in mutations(of: bytes("0020 0010 0008 aabb cc"), count: 300) {
      #expect((aac.frames(in: damaged.span, timestamp: 6) ?? []).allSatisfy { $0.count < 8192 })
    }
  }

  @Test func tracksStartByRTPInfoAndThenByTheirFirstReports() {
    var timeline = CameraTimeline(tracks: [(90_000, .max - 999), (8000, nil)])
    func report(second: UInt64, _ timestamp: UInt32) -> SenderInfo {
      SenderInfo(ntpTime: second << 32, timestamp: timestamp, packetCount: 0, byteCount: 0)
    }
    #expect(timeline.ticks(of: 8000, on: 0) == 9000 && timeline.ticks(of: 500, on: 1) == 0)
    timeline.note(report(second: 101, 89_000), on: 0)
    timeline.note(report(second: 9000, 4500), on: 1)
    #expect(timeline.hasReport(on: 0) && !timeline.hasReport(on: 1), "Hours off")
    timeline.note(report(second: 101, 4500), on: 1)
    timeline.note(report(second: 103, 4500), on: 1)
    #expect(timeline.ticks(of: 89_000, on: 0) == 90_000 && timeline.ticks(of: 4500, on: 1) == 8000)
  }

  @Test func aFalseStartIsIgnored() {
    var timeline = CameraTimeline(tracks: [(90_000, 0)])
    #expect([1_000_000_000, 1_000_003_000].map { timeline.ticks(of: $0, on: 0) } == [0, 3000])
  }
}
