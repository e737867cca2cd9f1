import Basics

/// A sum over the last second or so, in tenths of that window.
package struct RateMeter: Sendable {
  private let bucketLength: Int64
  private var buckets = InlineArray<11, Int>(repeating: 0)
  private var newest: Int64?
  private var oldest: Int64 = 0

  package init(window: Duration = .seconds(1)) { bucketLength = window.inNanoseconds / 10 }

  package mutating func add(_ amount: Int, at now: Instant) {
    let bucket = max(0, now.nanoseconds / bucketLength)
    if newest == nil { oldest = bucket }
    let current = newest ?? bucket
    for stale in stride(from: current + 1, through: min(bucket, current + 11), by: 1) { buckets[Int(stale % 11)] = 0 }
    newest = max(current, bucket)
    buckets[Int(max(current, bucket) % 11)] += amount
  }

  /// Over the whole buckets before `now`. Nil until there have been three.
  package func perSecond(at now: Instant) -> Int? {
    let end = now.nanoseconds / bucketLength
    guard let newest, case let start = max(end - 10, oldest + 1), end - start >= 3 else { return nil }
    let sum = (start..<end).reduce(0) { $0 + ($1 <= newest && $1 > newest - 11 ? buckets[Int($1 % 11)] : 0) }
    return Int(Double(sum) * 1e9 / Double((end - start) * bucketLength))
  }
}
