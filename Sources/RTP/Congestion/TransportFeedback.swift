import Basics

/// When each of a run of packets arrived (draft-holmer-rmcat-transport-wide-cc-extensions-01 §3.1).
package struct TransportFeedback: Equatable, Sendable {
  /// Arrival times count in these, on the receiver's own clock.
  static let ticksPerSecond = 4000
  static let maxPackets = 400
  private static let maxRun = 4096

  package var media: UInt32
  package var firstSequence: UInt16
  package var serial: UInt8
  /// Nil for a packet that did not come.
  package var arrivals: [Int64?]

  package init(media: UInt32, firstSequence: UInt16, serial: UInt8, arrivals: [Int64?]) {
    self.media = media
    self.firstSequence = firstSequence
    self.serial = serial
    self.arrivals = arrivals
  }

  init?(body: Span<UInt8>) {
    guard let media = body.bigEndian(UInt32.self, at: 4), let first = body.bigEndian(UInt16.self, at: 8),
      let count = body.bigEndian(UInt16.self, at: 10).map(Int.init), count <= Self.maxRun,
      let reference = body.bigEndian(UInt32.self, at: 12)
    else { return nil }
    var symbols = [UInt16]()
    var offset = 16
    symbols.reserveCapacity(count + 14)
    while symbols.count < count {
      guard let chunk = body.bigEndian(UInt16.self, at: offset) else { return nil }
      offset += 2
      switch chunk >> 14 {
      case 2: for index in 0..<14 { symbols.append(chunk >> (13 - index) & 1) }
      case 3: for index in 0..<7 { symbols.append(chunk >> (12 - 2 * index) & 3) }
      default: symbols += repeatElement(chunk >> 13, count: Int(chunk & 0x1FFF))
      }
    }
    self.init(media: media, firstSequence: first, serial: UInt8(truncatingIfNeeded: reference), arrivals: [])
    var time = Int64(reference >> 8) * 256
    arrivals.reserveCapacity(count)
    for symbol in symbols.prefix(count) {
      guard symbol == 1 || symbol == 2 else {
        arrivals.append(nil)
        continue
      }
      let delta =
        symbol == 1
        ? body.byte(at: offset).map(Int64.init)
        : body.bigEndian(UInt16.self, at: offset).map { Int64(Int16(bitPattern: $0)) }
      guard let delta else { return nil }
      time = time + delta
      offset = offset + Int(symbol)
      arrivals.append(time)
    }
  }

  func write(to packet: inout [UInt8]) {
    let reference = (arrivals.lazy.compactMap { $0 }.first ?? 0) >> 8
    packet.append(bigEndian: media)
    packet.append(bigEndian: UInt32(firstSequence) << 16 | UInt32(arrivals.count))
    packet.append(bigEndian: UInt32(truncatingIfNeeded: reference) << 8 | UInt32(serial))
    var time = reference << 8
    var deltas = [UInt8]()
    for start in stride(from: 0, to: arrivals.count, by: 7) {
      var chunk: UInt16 = 0xC000
      for (index, arrival) in arrivals[start...].prefix(7).enumerated() {
        guard let delta = arrival.map({ Int16(clamping: $0 - time) }) else { continue }
        let isSmall = (0...255).contains(delta)
        chunk |= (isSmall ? 1 : 2) << (12 - 2 * index)
        if isSmall { deltas.append(UInt8(delta)) } else { deltas.append(bigEndian: delta) }
        time += Int64(delta)
      }
      packet.append(bigEndian: chunk)
    }
    packet += deltas
  }
}

/// Notes arrivals, for the far end's congestion control.
struct ArrivalLog {
  private static let interval = Duration.milliseconds(70)

  private var sequences = SequenceUnwrapper()
  private var first: Int64?
  private var arrivals: [Int64?] = []
  private var serial: UInt8 = 0
  private var media: UInt32 = 0
  private(set) var due: Instant?

  mutating func arrived(_ wrapped: UInt16, from ssrc: UInt32, at now: Instant) {
    let sequence = sequences.unwrap(wrapped)
    if first == nil || sequence - (first ?? 0) > 8 * TransportFeedback.maxPackets {
      first = sequence
      arrivals = []
    }
    guard let index = first.map({ Int(sequence - $0) }), index >= 0 else { return }
    while arrivals.count <= index { arrivals.append(nil) }
    arrivals[index] = arrivals[index] ?? now.ticksSinceZero(rate: TransportFeedback.ticksPerSecond)
    media = ssrc
    due = due ?? now + Self.interval
  }

  mutating func takeFeedback(at now: Instant) -> TransportFeedback? {
    guard let time = due, now >= time, let start = first else { return nil }
    // A gap among the newest packets may be only reordering, so it waits for the next report.
    let recent = (now - .milliseconds(25)).ticksSinceZero(rate: TransportFeedback.ticksPerSecond)
    let settled = (arrivals.lastIndex { $0.map { $0 <= recent } == true } ?? -1) + 1
    let count = min(arrivals[settled...].firstIndex(of: nil) ?? arrivals.count, TransportFeedback.maxPackets)
    let reported = Array(arrivals.prefix(count))
    arrivals.removeFirst(count)
    first = start + Int64(count)
    due = arrivals.isEmpty ? nil : count == TransportFeedback.maxPackets ? now : now + Self.interval
    guard reported.contains(where: { $0 != nil }) else { return nil }
    serial &+= 1
    return TransportFeedback(
      media: media, firstSequence: UInt16(truncatingIfNeeded: start), serial: serial, arrivals: reported)
  }
}
