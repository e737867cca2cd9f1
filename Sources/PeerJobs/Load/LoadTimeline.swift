import Basics

/// A load test second by second. When it is full, neighbours merge and keep the worse of their figures.
package struct LoadTimeline: Sendable {
  package struct Point: Sendable {
    package var seconds = 0.0
    package var publishers = 0
    package var subscribers = 0
    package var failed = 0
    /// Received each second, by all subscribers together.
    package var megabits = 0.0
    package var delayP50: Double?
    package var delayP95: Double?
    package var loss: Double?
    package var loopLag = 0.0
    package var cpu = 0.0
    package var localDrops = 0

    package init() {}

    fileprivate func merged(with later: Point) -> Point {
      var point = later
      for figure in [\Point.delayP50, \.delayP95, \.loss] {
        point[keyPath: figure] = [self, later].compactMap { $0[keyPath: figure] }.max()
      }
      point.loopLag = max(loopLag, later.loopLag)
      point.cpu = max(cpu, later.cpu)
      point.megabits = min(megabits, later.megabits)
      point.localDrops = localDrops + later.localDrops
      return point
    }
  }

  private static let capacity = 1024

  package private(set) var points: [Point] = []
  private var secondsInPoint = 1
  private var secondsInLast = 1

  package init() {}

  package mutating func add(_ point: Point) {
    if secondsInLast < secondsInPoint, let last = points.popLast() {
      points.append(last.merged(with: point))
      secondsInLast += 1
      return
    }
    if points.count == Self.capacity {
      points = stride(from: 0, to: points.count, by: 2).map { points[$0].merged(with: points[$0 + 1]) }
      secondsInPoint *= 2
    }
    points.append(point)
    secondsInLast = 1
  }
}
