import Basics

/// Measurements of one quantity. Past 65,536 it keeps a uniform sample of them, so that a long run stays small.
package struct Samples: Sendable {
  private static let capacity = 65_536

  private var kept: [Double] = []
  private var count = 0
  private var sum = 0.0
  private var random = SeededRandom(seed: 1)
  package private(set) var lowest: Double?
  package private(set) var highest: Double?

  package init() {}

  /// One measurement, or none.
  init(_ value: Double?) { if let value { add(value) } }

  package var mean: Double? { count == 0 ? nil : sum / Double(count) }

  package mutating func add(_ value: Double) {
    count += 1
    sum += value
    lowest = min(lowest ?? value, value)
    highest = max(highest ?? value, value)
    if kept.count < Self.capacity {
      kept.append(value)
    } else if case let slot = Int.random(in: 0..<count, using: &random), slot < Self.capacity {
      kept[slot] = value
    }
  }

  /// By nearest rank.
  package func percentile(_ percent: Int) -> Double? {
    kept.isEmpty ? nil : kept.sorted()[max(0, (kept.count * percent + 99) / 100 - 1)]
  }
}
