/// A quantity that a load test measures many times.
package enum LoadMetric: String, Sendable, CaseIterable {
  case join, firstFrame, delay, loss, freezes, longestGap, bitrate, frameRate, loopLag

  package var unit: FigureUnit {
    switch self {
    case .join, .firstFrame, .delay, .longestGap, .loopLag: .milliseconds
    case .loss: .percent
    case .bitrate: .kilobits
    case .frameRate: .framesPerSecond
    case .freezes: .count
    }
  }
}

extension Assertion.Subject {
  /// A count of clients, or their share.
  static let failures = Self(name: "failures", units: [.count, .percent], isSampled: false)
  static let localDrops = Self(name: "localDrops", units: [.count], isSampled: false)

  package static let ofLoad =
    LoadMetric.allCases.map { Self(name: $0.rawValue, units: [$0.unit]) } + [failures, localDrops]
}
