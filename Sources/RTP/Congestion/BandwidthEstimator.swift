import Basics

/// Estimates what a path carries, from the queue that builds on it and the packets that it loses.
///
/// There is no limit until the path shows one. Then the estimate falls to below what got through, and climbs by a
/// share each second while the path stays calm. Rates are in bits per second, with every header counted.
struct BandwidthEstimator {
  static let lowest = 50_000.0
  private static let interval = Duration.milliseconds(200)
  private static let congestedQueue = 0.050
  private static let calmQueue = 0.025

  private(set) var estimate: Double?
  private var delivered = RateMeter(window: .milliseconds(700))
  private var counts = (received: 0, lost: 0)
  private var nextUpdate: Instant?
  private var lastDecrease = Instant.zero
  private var idleSince: Instant?
  /// What got through when the path was last full.
  private var capacity: Double?

  /// One-way delays, in seconds, include the unknown offset between the two clocks. The least of an interval is free of
  /// jitter and of the burst of a frame; the least of a minute is the empty path.
  private var leastDelay: Double?
  private var baseDelays: [(since: Instant, delay: Double)] = []
  private var lastQueue = 0.0
  private var futileDecreases = 0
  private var queueAtDecrease = 0.0

  private var loss = 0.0
  /// Loss that sending less did not reduce, as on a poor radio link.
  private var backgroundLoss = 0.0
  private var lossEpisode: (loss: Double, estimate: Double)?

  /// `arrival` spaces the packet among others; `delay` is nil if the packet carried no time of sending.
  mutating func received(bytes: Int, delay: Double?, arrival: Instant) {
    delivered.add(8 * bytes, at: arrival)
    counts.received += 1
    if let delay { leastDelay = min(leastDelay ?? delay, delay) }
  }

  mutating func lost(_ count: Int) { counts.lost = max(0, counts.lost + count) }

  /// For a far end that sends only receiver reports.
  mutating func reported(loss fraction: Double, sending rate: Int, at now: Instant) {
    loss = fraction
    adjust(queue: nil, hasNewLoss: true, throughput: Double(rate) * (1 - fraction), elapsed: 1, at: now)
  }

  /// `arrival` is the latest that was passed to `received`.
  mutating func update(arrival: Instant, at now: Instant) {
    guard let due = nextUpdate else {
      nextUpdate = now + Self.interval
      return
    }
    guard now >= due else { return }
    nextUpdate = now + Self.interval
    // Light loss takes many packets to measure, and heavy loss few.
    let hasNewLoss = counts.received + counts.lost >= (2 * counts.lost > counts.received ? 40 : 150)
    if hasNewLoss {
      loss = Double(counts.lost) / Double(counts.received + counts.lost)
      counts = (0, 0)
    }
    let queue = leastDelay.take().map { queueDelay(of: $0, at: now) }
    guard let throughput = delivered.perSecond(at: arrival).map(Double.init) else { return }
    adjust(
      queue: queue, hasNewLoss: hasNewLoss, throughput: throughput,
      elapsed: min(0.5, (now - due + Self.interval).inSeconds), at: now)
    lastQueue = queue ?? lastQueue
  }

  private mutating func queueDelay(of delay: Double, at now: Instant) -> Double {
    if baseDelays.last.map({ now - $0.since > .seconds(10) }) != false {
      baseDelays = baseDelays.suffix(5) + [(now, delay)]
    }
    baseDelays[baseDelays.count - 1].delay = min(baseDelays[baseDelays.count - 1].delay, delay)
    return delay - (baseDelays.map(\.delay).min() ?? delay)
  }

  private mutating func adjust(queue: Double?, hasNewLoss: Bool, throughput: Double, elapsed: Double, at now: Instant) {
    let mayDecrease = now - lastDecrease > .milliseconds(700)
    if let queue, queue > Self.congestedQueue, lastQueue > Self.calmQueue {
      if mayDecrease, queue > lastQueue - 0.01 { yield(toQueue: queue, throughput: throughput, at: now) }
    } else if loss > backgroundLoss + 0.12 {
      // A full path would show a queue too. If it has none to show, repairs soon take its loss past this.
      if queue != nil, loss < 0.25 {
        if hasNewLoss { backgroundLoss += (loss - backgroundLoss) / 8 }
      } else if mayDecrease, hasNewLoss {
        yield(toLossAt: throughput, now: now)
      }
    } else if queue ?? 0 < Self.calmQueue {
      futileDecreases = 0
      lossEpisode = hasNewLoss ? nil : lossEpisode
      if hasNewLoss { backgroundLoss = min(backgroundLoss, backgroundLoss * 0.95 + loss * 0.05) }
      grow(throughput: throughput, elapsed: elapsed, at: now)
    }
  }

  private mutating func yield(toQueue queue: Double, throughput: Double, at now: Instant) {
    // Delay that sending less does not shorten is a longer route, or someone else's queue.
    futileDecreases = abs(queue - queueAtDecrease) < 0.02 && loss < backgroundLoss + 0.02 ? futileDecreases + 1 : 0
    queueAtDecrease = queue
    guard futileDecreases < 2 else {
      baseDelays = []
      futileDecreases = 0
      capacity = nil
      return
    }
    decrease(to: throughput * (queue > 0.25 ? 0.75 : 0.85), throughput: throughput, at: now)
  }

  private mutating func yield(toLossAt throughput: Double, now: Instant) {
    if let lossEpisode, let estimate, estimate < lossEpisode.estimate * 0.75, loss > lossEpisode.loss * 0.6, loss < 0.3
    {
      backgroundLoss = loss
      self.lossEpisode = nil
      capacity = nil
      return
    }
    // Loss is learned of late. By then the sender may be far below the estimate, and the path no longer full.
    decrease(to: max(throughput * 0.95, (estimate ?? 0) / 2), throughput: throughput, at: now)
    lossEpisode = lossEpisode ?? (loss, throughput)
  }

  private mutating func decrease(to rate: Double, throughput: Double, at now: Instant) {
    estimate = max(Self.lowest, min(estimate ?? rate, rate))
    capacity = throughput
    lastDecrease = now
    idleSince = nil
  }

  private mutating func grow(throughput: Double, elapsed: Double, at now: Instant) {
    guard let current = estimate else { return }
    // A rate that is not being used has not been tested. After a while the limit is forgotten instead.
    guard current < 1.5 * throughput / max(0.5, 1 - loss) + 20_000 else {
      idleSince = idleSince ?? now
      if let idleSince, now - idleSince > .seconds(10) {
        estimate = nil
        capacity = nil
        self.idleSince = nil
      }
      return
    }
    let isNearCapacity = capacity.map { (0.85 * $0...1.15 * $0).contains(current) } == true
    estimate = current * (1 + (isNearCapacity ? 0.06 : 0.18) * elapsed)
    idleSince = nil
  }
}
