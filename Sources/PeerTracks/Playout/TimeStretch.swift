import Basics

/// Makes audio shorter or longer by one period of its pitch, which keeps the pitch and is hard to hear.
///
/// The two periods that are most alike are faded into each other, as in WSOLA.
extension [Int16] {
  /// 10 ms, the period of a deep voice.
  static let maxPeriod = 480
  /// Likeness is judged on one sample in this many, which is enough for the pitch of speech.
  private static let searchStride = 4

  func shortenedByOnePeriod() -> [Int16] {
    guard let size = periodSize else { return self }
    return Self.fade(from: self[..<size], to: self[size..<2 * size]) + self[(2 * size)...]
  }

  func lengthenedByOnePeriod() -> [Int16] {
    guard let size = periodSize else { return self }
    return self[..<size] + Self.fade(from: self[size..<2 * size], to: self[..<size]) + self[size...]
  }

  /// In elements, of both channels. Nil if the audio is too short to have a period.
  private var periodSize: Int? {
    let longest = Swift.min(count / AudioFrame.channels / 2, Self.maxPeriod)
    guard longest >= Self.searchStride else { return nil }
    var best = (period: longest, difference: Int.max)
    withUnsafeBufferPointer { samples in
      for period in (longest / 4...longest).reversed() {
        var difference = 0
        var index = 0
        while index < longest * AudioFrame.channels {
          let step = Int(samples[index]) - Int(samples[index + period * AudioFrame.channels])
          difference += step * step
          index += Self.searchStride * AudioFrame.channels
        }
        if difference < best.difference { best = (period, difference) }
      }
    }
    return best.period * AudioFrame.channels
  }

  private static func fade(from old: ArraySlice<Int16>, to new: ArraySlice<Int16>) -> [Int16] {
    zip(old, new).enumerated().map { index, pair in
      Int16((Int(pair.0) * (old.count - index) + Int(pair.1) * index) / old.count)
    }
  }
}
