import Basics
import Testing

@Suite struct BlockingTests {
  @Test func linesThatAStoppedReaderMissesAreCountedAndReportedOnce() {
    let isReading = Monitor(false)
    let written = Monitor<[String]>([])
    let queue = WriteQueue(name: "test") { count in
      written.update { $0.append("\(count) dropped") }
      return true
    }
    func add(_ line: String) {
      queue.add(size: 10_000, maxBacklog: 25_000) {
        _ = isReading.wait { $0 ? true : nil }
        written.update { $0.append(line) }
        return true
      }
    }
    for line in ["a", "b", "c", "d", "e"] { add(line) }
    #expect(!queue.flush(until: .now) && queue.droppedCount == 2)
    isReading.update { $0 = true }
    #expect(queue.flush(until: .now + .seconds(60)))
    add("f")
    #expect(queue.flush(until: .now + .seconds(60)))
    #expect(written.read { $0 } == ["a", "b", "c", "2 dropped", "f"])
  }

  @Test func linesThatCannotBeWrittenAreReportedOnceWritingWorks() {
    let isFull = Monitor(true)
    let reported = Monitor<[Int]>([])
    let queue = WriteQueue(name: "test") { count in
      guard !isFull.read({ $0 }) else { return false }
      reported.update { $0.append(count) }
      return true
    }
    for isFullNow in [true, true, false] {
      isFull.update { $0 = isFullNow }
      queue.add(size: 1, maxBacklog: 1000) { !isFullNow }
      #expect(queue.flush(until: .now + .seconds(60)))
    }
    #expect(reported.read { $0 } == [2])
  }

  @Test func aTaskCanBeCancelledWhileItsCallHangs() async throws {
    let hasBegun = Promise<Void>()
    let isReleased = Monitor(false)
    defer { isReleased.update { $0 = true } }
    let task = Task {
      try await onThread(named: "test") {
        hasBegun.succeed(())
        _ = isReleased.wait { $0 ? true : nil }
      }
    }
    try await hasBegun.value
    task.cancel()
    await #expect(throws: CancellationError.self) { try await task.value }
  }
}
