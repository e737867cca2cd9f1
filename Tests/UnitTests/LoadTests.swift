import Basics
import PeerJobs
import Testing

@Suite struct LoadTests {
  /// Frames at 25 fps, each of which arrives on time.
  private func watch(_ numbers: some Sequence<Int>, areKnown: Bool) -> Viewing {
    var (viewing, last) = (Viewing(), Int?.none)
    for number in numbers {
      let time = Instant.zero + .milliseconds(40 * number)
      let followsLoss = last.map { number > $0 + 1 } ?? false
      viewing.add(number: areKnown ? number : nil, captureTime: time, followsLoss: followsLoss, at: time)
      last = number
    }
    return viewing
  }

  @Test(arguments: [true, false]) func missingFramesAreLossAndALongGapIsAFreeze(areKnown: Bool) {
    let viewing = watch([10..<20, 22..<30, 40..<50].joined(), areKnown: areKnown)
    #expect((viewing.frames, viewing.framesExpected(due: 45)) == (28, 40))
    #expect(viewing.gaps(until: .zero + .seconds(2)) == (1, .milliseconds(440)))
  }

  @Test func aStreamThatStopsEarlyHasLostItsEnd() {
    let viewing = watch(10..<20, areKnown: true)
    #expect(viewing.framesExpected(due: 100) == 90)
    #expect(viewing.gaps(until: .zero + .seconds(4)) == (1, .milliseconds(3240)))
  }

  @Test func aLongTimelineStaysSmallAndKeepsItsWorstSecond() {
    var timeline = LoadTimeline()
    for second in 1...10_000 {
      var point = LoadTimeline.Point()
      (point.seconds, point.localDrops, point.loss) = (Double(second), 1, second == 777 ? 50 : 0)
      timeline.add(point)
    }
    #expect(timeline.points.count == 625 && timeline.points.last?.seconds == 10_000)
    #expect(timeline.points.allSatisfy { $0.localDrops == 16 })
    #expect(timeline.points.filter { $0.loss == 50 }.map(\.seconds) == [784])
  }
}
