import Basics

/// Counts what arrived from one source, for receiver reports (RFC 3550 §A.3, §A.8).
struct ReceptionRecord {
  private let rate: Int
  private var range: ClosedRange<Int64>?
  private var received: Int64 = 0
  private var atLastReport: (expected: Int64, received: Int64) = (0, 0)
  private var fractionLost: UInt8 = 0
  private var lastTransit: UInt32?
  private var jitterTicks = 0.0
  private var lastSenderReport: (shortTime: UInt32, arrival: Instant)?

  init(rate: Int) { self.rate = rate }

  private var expected: Int64 { range.map { $0.upperBound - $0.lowerBound + 1 } ?? 0 }
  var packetsLost: Int { Int(clamping: max(0, expected - received)) }
  var jitter: Duration { .ticks(Int64(jitterTicks), rate: rate) }

  mutating func packetArrived(sequence: Int64, timestamp: UInt32, isResent: Bool, at now: Instant) {
    range = min(range?.lowerBound ?? sequence, sequence)...max(range?.upperBound ?? sequence, sequence)
    received += 1
    guard !isResent else { return }
    let transit = UInt32(truncatingIfNeeded: now.ticksSinceZero(rate: rate)) &- timestamp
    if let lastTransit {
      jitterTicks += (Double(Int32(truncatingIfNeeded: transit &- lastTransit).magnitude) - jitterTicks) / 16
    }
    lastTransit = transit
  }

  mutating func senderReportArrived(_ info: SenderInfo, at now: Instant) { lastSenderReport = (info.shortTime, now) }

  /// A block that only accompanies feedback repeats the last interval's loss, since a few packets would tell nothing.
  mutating func report(on ssrc: UInt32, startingInterval: Bool, at now: Instant) -> ReportBlock {
    let due = expected - atLastReport.expected
    let came = received - atLastReport.received
    if startingInterval {
      atLastReport = (expected, received)
      fractionLost = due > 0 ? UInt8(clamping: (due - came) * 256 / due) : 0
    }
    var block = ReportBlock(ssrc: ssrc)
    block.fractionLost = fractionLost
    block.packetsLost = Int32(clamping: expected - received)
    block.highestSequence = UInt32(truncatingIfNeeded: range?.upperBound ?? 0)
    block.jitter = UInt32(clamping: Int64(jitterTicks))
    if let lastSenderReport {
      block.lastSenderReport = lastSenderReport.shortTime
      block.delaySinceSenderReport = UInt32(clamping: (now - lastSenderReport.arrival).ticks(rate: 65536))
    }
    return block
  }
}
