import PeerRuntime

extension Setting {
  /// It belongs to the process, and so is no job's.
  package static let mediaThreads = Setting(
    "media-threads", "N", "How many threads carry connections (default: half of the processors)")
}

extension Settings {
  package func mediaThreads() throws(UsageError) -> Int? {
    let range = MediaLoop.threadRange
    return try read(.mediaThreads, expecting: "a whole number from \(range.lowerBound) to \(range.upperBound)") {
      Int($0).flatMap { range.contains($0) ? $0 : nil }
    }
  }
}
