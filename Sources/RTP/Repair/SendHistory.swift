import Basics

/// One sending of a video packet, which may have been a repair.
struct SentVideo {
  let ssrc: UInt32
  let sequence: UInt16
  let bits: Int
  let time: Instant
}

/// The packets that a stream sent lately, and those of them that are to be sent again.
struct SendHistory {
  /// It is kept small, since each connection has hundreds.
  struct Entry {
    /// Shared with every other connection that sent it.
    let bytes: [UInt8]
    let sent: Instant
    fileprivate var resent = Instant.zero
    private let bounds: Range<Int32>
    let timestamp: UInt32
    let stamp: HeaderExtensions.Stamp
    let sequence: UInt16
    let isMarked: Bool
    fileprivate var isQueued = false

    init(_ header: RTPHeader, stamp: HeaderExtensions.Stamp, bytes: [UInt8], range: Range<Int>, sent: Instant) {
      timestamp = header.timestamp
      sequence = header.sequence
      isMarked = header.isMarked
      self.stamp = stamp
      self.bytes = bytes
      self.sent = sent
      bounds = Int32(range.lowerBound)..<Int32(range.upperBound)
    }

    var range: Range<Int> { Int(bounds.lowerBound)..<Int(bounds.upperBound) }
  }

  /// libsrtp's replay window is this long.
  private static let capacity = 1000
  private static let lifetime = Duration.milliseconds(1500)
  /// Repairs may take this share of what the path carries. Unbudgeted, they are what sinks a narrow link.
  static let share = 0.4
  private static let maxSaving = 0.5

  private var entries = Queue<Entry>()
  private var requests = Queue<UInt16>()
  private var savedBits = 100_000.0
  private var lastRefill: Instant?

  var hasRequest: Bool { !requests.isEmpty }

  mutating func remember(_ entry: Entry) {
    let oldest = entry.sent - Self.lifetime
    while !entries.isEmpty, entries.count >= Self.capacity || entries[0].sent < oldest { entries.popFirst() }
    entries.append(entry)
  }

  mutating func forget(sentBy time: Instant) {
    while let oldest = entries.first, oldest.sent <= time { entries.popFirst() }
  }

  /// Returns false if the budget ran out, in which case only a key frame can help the receiver.
  mutating func request(_ sequences: [UInt16], pathRate: Int, roundTrip: Duration?, at now: Instant) -> Bool {
    let maxSaved = refill(pathRate: pathRate, at: now)
    for sequence in sequences {
      guard let index = index(of: sequence), case let entry = entries[index], !entry.isQueued,
        entry.resent == .zero || now - entry.resent >= min((roundTrip ?? .zero) * 0.7, .milliseconds(100))
      else { continue }
      guard savedBits > 0 else { return false }
      queue(at: index)
      // A repair was lost too. Each further round holds the picture up, so a second copy goes if the budget is easy.
      if entry.resent != .zero, savedBits > maxSaved / 2 { queue(at: index) }
    }
    return true
  }

  /// Sends a packet again unasked, unless a later copy is on its way. Half of the budget is left for requests.
  mutating func replace(_ lost: SentVideo, pathRate: Int, at now: Instant) {
    let maxSaved = refill(pathRate: pathRate, at: now)
    guard savedBits > maxSaved / 2, let index = index(of: lost.sequence), !entries[index].isQueued,
      entries[index].resent <= lost.time
    else { return }
    queue(at: index)
  }

  mutating func nextResend(at now: Instant) -> Entry? {
    while let sequence = requests.popFirst() {
      guard let index = index(of: sequence) else { continue }
      entries[index].resent = now
      entries[index].isQueued = false
      return entries[index]
    }
    return nil
  }

  /// Returns the most that can be saved.
  private mutating func refill(pathRate: Int, at now: Instant) -> Double {
    let allowance = Self.share * Double(max(pathRate, 100_000))
    let maxSaved = max(allowance * Self.maxSaving, 100_000)
    savedBits = min(savedBits + allowance * (now - (lastRefill ?? now)).inSeconds, maxSaved)
    lastRefill = now
    return maxSaved
  }

  private mutating func queue(at index: Int) {
    savedBits -= Double(8 * entries[index].range.count)
    entries[index].isQueued = true
    requests.append(entries[index].sequence)
  }

  private func index(of sequence: UInt16) -> Int? {
    entries.first.map { Int(sequence &- $0.sequence) }.flatMap { $0 < entries.count ? $0 : nil }
  }
}
