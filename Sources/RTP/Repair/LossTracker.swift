import Basics

/// Knows which packets are missing, when to ask for each, and how long a gap is worth waiting for.
struct LossTracker {
  private struct Missing {
    let sequence: Int64
    let since: Instant
    var due: Instant
    /// The first time.
    var asked: Instant?
    var tries = 0
  }

  private static let maxMissing = 512
  private static let maxTries = 10
  /// Once a request has failed, the next few overlap. A sender may forget the packet soon: aiortc keeps only 128.
  private static let hastyTries = 1...4
  /// Half of the wait is over by then. Chance seldom fails this often, so the sender has probably forgotten the packet.
  private static let triesBeforeKeyFrame = 7

  /// Whether the far end resends on request.
  let canAsk: Bool
  private var missing: [Missing] = []
  /// From a request to its answer.
  private var repairTime: Duration?
  /// How late packets have come unasked. It rises at once and fades slowly.
  private var lateness = Duration.zero
  private var lastFade = Instant.zero

  init(canAsk: Bool) { self.canAsk = canAsk }

  private var retryInterval: Duration {
    ((repairTime ?? .milliseconds(60)) * 1.1 + .milliseconds(10)).clamped(to: .milliseconds(20) ... .milliseconds(400))
  }

  /// How long packets behind a gap are held: the jitter buffer's depth. With no gap nothing is held at all.
  var maxWait: Duration {
    let reordering = (lateness * 1.5 + .milliseconds(10)).clamped(
      to: .milliseconds(canAsk ? 20 : 60) ... .milliseconds(300))
    return canAsk
      ? (reordering + retryInterval * 8).clamped(to: .milliseconds(250) ... .milliseconds(1200)) : reordering
  }

  var deadline: Instant? { canAsk ? missing.lazy.filter { $0.tries < Self.maxTries }.map(\.due).min() : nil }

  /// Returns whether the packet had been asked for.
  mutating func arrived(_ sequence: Int64, after highest: Int64?, isRepair: Bool, at now: Instant) -> Bool {
    if now - lastFade > .seconds(1) {
      lateness = lateness * 0.9
      lastFade = now
    }
    if let highest, sequence > highest + 1 {
      let wait = min(lateness, .milliseconds(40))
      missing += (max(highest + 1, sequence - Int64(Self.maxMissing))..<sequence).map {
        Missing(sequence: $0, since: now, due: now + wait)
      }
      missing.removeFirst(max(0, missing.count - Self.maxMissing))
    }
    guard sequence < highest ?? .min, let index = missing.lastIndex(where: { $0.sequence == sequence }) else {
      return false
    }
    let entry = missing.remove(at: index)
    if let asked = entry.asked, isRepair {
      // It is unknown which request was answered, so a sample may be too long, and short ones count for more.
      let sample = now - asked
      repairTime = repairTime.map { $0 + (sample - $0) / (sample < $0 ? 3 : 16) } ?? min(sample, .milliseconds(200))
    } else {
      lateness = max(lateness, min(now - entry.since, .milliseconds(300)))
    }
    return entry.asked != nil
  }

  /// For a packet that has come as a copy in another. Returns whether it was missing.
  mutating func recover(_ sequence: Int64) -> Bool {
    guard let index = missing.lastIndex(where: { $0.sequence == sequence }) else { return false }
    missing.remove(at: index)
    return true
  }

  /// `losingHope` is called once for each packet that is unlikely to come any more.
  mutating func takeRequests(at now: Instant, losingHope: () -> Void) -> [UInt16] {
    guard let first = missing.first else { return [] }
    // A packet that is not asked for is remembered for longer, to learn how late such packets come.
    let memory = canAsk ? maxWait : .milliseconds(400)
    if now - first.since > memory { missing.removeAll { now - $0.since > memory } }
    guard canAsk else { return [] }
    var requests: [UInt16] = []
    for index in missing.indices
    where missing[index].due <= now + .milliseconds(3) && missing[index].tries < Self.maxTries {
      let wait =
        Self.hastyTries.contains(missing[index].tries) ? max(retryInterval / 2, .milliseconds(20)) : retryInterval
      missing[index].asked = missing[index].asked ?? now
      missing[index].due = now + wait
      missing[index].tries += 1
      if missing[index].tries == Self.triesBeforeKeyFrame { losingHope() }
      requests.append(UInt16(truncatingIfNeeded: missing[index].sequence))
      if requests.count == 128 { break }
    }
    return requests
  }
}
