import Basics

/// Estimates what a path carries, by Google Congestion Control (draft-ietf-rmcat-gcc-02). It serves either end.
///
/// Rates are in bits per second, with every header counted. Queues are in seconds. A constant with no other source
/// was chosen on RFC 8867's cases, which the unit tests run.
struct BandwidthEstimator {
  /// What is assumed before anything has got through. It is libwebrtc's start rate.
  private static let startRate = 300_000.0
  /// A shorter queue is as good as none: a busy machine at either end makes as much.
  private static let calmQueue = 0.025
  /// The first limit can make a copied stream be encoded, so it takes more evidence.
  private static let minQueueForFirstLimit = 0.05
  /// A queue that is this much longer still is overuse, even if it has grown too slowly to show as a trend.
  private static let creepMargin = 0.02
  /// The target falls so that a queue drains in about this many seconds, as with libwebrtc's window pushback.
  private static let drainTime = 0.5
  private static let minDrainingShare = 0.35
  /// A path that delivers under this share of the limit has narrowed again.
  private static let collapsedShare = 0.7
  /// One that delivers under this share of what is sent is being flooded.
  private static let floodedShare = 0.55
  /// The rate of a few frames strays this far from that of a second by chance, and then has only this weight.
  private static let noisyRatios = 0.75...1.3
  private static let noisyWeight = 0.25
  /// A queue that changes by this much in a second is far from level. While competing, such growth counts as a loss.
  private static let steepTrend = 0.3
  /// While competing, the limit grows no further beyond the delivered rate. A deep queue could hide the excess for long.
  private static let maxLeadWhileCompeting = 1.15
  /// Below this share of the limit the sender is application-limited, as in libwebrtc's `AlrDetector`.
  private static let minUsedShare = 0.65
  /// A limit that holds nothing back for this long is forgotten, since nothing tests it any more.
  private static let maxUnusedTime = Duration.seconds(10)
  /// The share that is kept after a loss while competing. It is more than TCP keeps, to pay for easing off.
  private static let competingBackoff = 0.88
  /// The share of the delivered rate that is kept after heavy loss. News of it is late, so it at most halves the limit.
  private static let lossBackoff = 0.95
  private static let maxIncreaseStep = Duration.seconds(1)

  /// From a decrease until packets leave at the new rate.
  var reactionTime = Duration.milliseconds(200)
  /// Whether a queue that will not drain is taken for another flow's.
  var mayCompete = true
  /// Of the empty path, with the wait for a report.
  var roundTrip = Duration.milliseconds(100)
  /// Below this no video would be sent, and a flow that sends none never wins its share back.
  var neededRate = 0.0
  private(set) var losses = LossBasedBound()
  private(set) var lastCongestion = Instant.zero
  private var base = BaseDelay()
  private var groups = PacketGroups()
  private var detector = OveruseDetector()
  private var competition = CompetingFlows()
  private var control = RateControl()
  private var delivered = RateMeter()
  private var deliveredRate: Double?
  private var highestDelivered = startRate
  /// What to go back to if the last decreases turn out to have been for nothing.
  private var beforeEpisode: (limit: Double?, rate: Double) = (nil, 0)
  private var beforeLossTrial: Double??
  private var competingSince = Instant.zero
  private var lastUpdate: Instant?
  private var unusedSince: Instant?
  private var hasNewLoss = false
  private(set) var queue = 0.0

  /// Nil until the path has shown one.
  var limit: Double? { control.limit }
  /// With no limit, it is the most that the path is known to carry.
  var estimate: Double { limit ?? highestDelivered }
  /// The limit without a trial that may yet be withdrawn.
  var lastingLimit: Double? { beforeLossTrial ?? limit }
  var isInLossTrial: Bool { beforeLossTrial != nil }
  var isCalm: Bool { queue < Self.calmQueue && !losses.isExcessive && !competition.isCompeting }
  var isCapacityOutdated: Bool { control.isCapacityOutdated }
  var isApplicationLimited: Bool { (deliveredRate ?? 0) < (limit ?? .infinity) * (1 - losses.loss) * Self.minUsedShare }

  /// What to send now: the limit, less what it takes to drain the queue.
  var target: Double? {
    let draining = max(Self.minDrainingShare, 1 - max(0, queue - Self.calmQueue) / Self.drainTime)
    let share = competition.isEasingOff ? CompetingFlows.easedShare : competition.isCompeting ? 1 : draining
    return limit.map { max(RateControl.minRate, $0 * share) }
  }

  /// `arrival` is on the receiver's clock. Returns how long the packet was queued.
  @discardableResult
  mutating func received(bits: Int, sent: Instant, arrival: Instant) -> Double {
    let waited = base.queue(in: (arrival - sent).inSeconds, at: arrival)
    delivered.add(bits, at: arrival)
    losses.received(bits: bits, sent: sent, hasQueue: waited > Self.minQueueForFirstLimit || queue > Self.calmQueue)
    if groups.add(bits: bits, sent: sent, arrival: arrival, queue: waited) {
      queue = groups.standingQueue
      // The trend takes a regression, and says nothing while there is no queue.
      detector.update(trend: queue > Self.calmQueue / 4 ? groups.trend : 0, at: arrival)
    }
    return waited
  }

  /// `count` is negative when a packet that was missing has come after all.
  mutating func lost(_ count: Int) {
    losses.lost(count)
    if count > 0 { hasNewLoss = true }
  }

  /// Call it after a run of packets. `wantedRate` is what would be sent with no limit, if that is known.
  mutating func update(wantedRate: Double?, wallTime: Duration, at now: Instant) {
    guard let newest = groups.newest else { return }
    deliveredRate = delivered.perSecond(at: newest.lastArrival).map(Double.init)
    if isCalm { highestDelivered = max(highestDelivered, deliveredRate ?? 0) }
    followCompetition(wallTime: wallTime, at: now)
    if let verdict = losses.takeVerdict() { follow(verdict, at: now) }

    let elapsed = takeElapsedTime(at: now)
    let showsNewRate = newest.firstSent > control.lastDecrease + reactionTime
    // A competitor takes its share by degrees. This is a link that is narrower than it was taken for.
    if competition.isCompeting, showsNewRate, newest.firstSent > competingSince + reactionTime * 3,
      groups.trend > Self.floodedShare, isFlooding
    {
      competition = CompetingFlows()
    }
    if competition.isCompeting {
      compete(newestSent: newest.firstSent, elapsed: elapsed, at: now)
    } else if isOverused || queue > Self.calmQueue && hasCollapsed {
      backOff(showsNewRate: showsNewRate, at: now)
    } else if isCalm, detector.usage == .normal {
      grow(wantedRate: wantedRate, elapsed: elapsed, at: now)
    }
    hasNewLoss = false
  }

  /// For a far end that sends only receiver reports.
  mutating func reported(loss: Double, among packets: Int, sending rate: Int, wantedRate: Double?, at now: Instant) {
    deliveredRate = Double(rate) * (1 - loss)
    follow(losses.judge(loss, among: packets, hasQueue: false), at: now)
    let elapsed = takeElapsedTime(at: now)
    guard isCalm else { return }
    highestDelivered = max(highestDelivered, deliveredRate ?? 0)
    grow(wantedRate: wantedRate, elapsed: elapsed, at: now)
  }

  mutating func probed(_ result: Prober.Result, at now: Instant) { control.probed(result, at: now) }

  private var isOverused: Bool {
    let minQueue = limit == nil ? Self.minQueueForFirstLimit : Self.calmQueue
    return detector.usage != .underuse && queue > minQueue + (detector.usage == .overuse ? 0 : Self.creepMargin)
  }

  /// What the path has for this sender, while it is overused.
  private var capacity: Double? {
    guard let saturated = groups.saturatedRate else { return nil }
    guard let deliveredRate, Self.noisyRatios.contains(saturated / deliveredRate) else { return saturated }
    return deliveredRate + (saturated - deliveredRate) * Self.noisyWeight
  }

  /// While a queue is level, the path delivers whatever is sent, and its rate tells nothing.
  private var hasCollapsed: Bool {
    guard let limit, let capacity else { return false }
    return capacity < limit * Self.collapsedShare && abs(groups.trend) > Self.steepTrend
  }

  private var isFlooding: Bool { capacity ?? .infinity < (target ?? .infinity) * Self.floodedShare }

  private mutating func takeElapsedTime(at now: Instant) -> Double {
    defer { lastUpdate = now }
    return min(now - (lastUpdate ?? now), Self.maxIncreaseStep).inSeconds
  }

  private mutating func backOff(showsNewRate: Bool, at now: Instant) {
    guard let capacity else { return }
    lastCongestion = now
    let isFirst = !competition.isInEpisode
    if isFirst { beforeEpisode = (limit, max(deliveredRate ?? 0, capacity)) }
    competition.noteOveruse(queue: queue, at: now)
    // The last decrease is given time to work, unless far less gets through than it allowed.
    let isStillOverused = showsNewRate && (isFirst || detector.usage == .overuse)
    guard isStillOverused || hasCollapsed else { return }
    beforeLossTrial = nil
    let floor = isFlooding ? 0 : neededRate
    decrease(to: max(RateControl.rate(below: capacity), floor), capacity: capacity, at: now)
  }

  private mutating func decrease(to rate: Double, capacity: Double, at now: Instant) {
    control.decrease(to: rate, capacity: capacity, at: now)
    losses.restart(from: now + reactionTime)
    lastCongestion = now
    unusedSince = nil
  }

  private mutating func grow(wantedRate: Double?, elapsed: Double, at now: Instant) {
    guard let limit else { return }
    if !isApplicationLimited { control.increase(over: elapsed) }
    let isUnused = isApplicationLimited && limit > wantedRate ?? 0
    unusedSince = isUnused ? unusedSince ?? now : nil
    guard let unusedSince, now - unusedSince > Self.maxUnusedTime else { return }
    highestDelivered = limit
    control.raise(to: nil)
  }

  private mutating func compete(newestSent: Instant, elapsed: Double, at now: Instant) {
    guard let limit else { return }
    let queuedRoundTrip = roundTrip + .seconds(queue)
    // An overflow lasts until TCP has reacted, and counts once.
    let isNewEvent = newestSent > control.lastDecrease + queuedRoundTrip
    if isNewEvent, queue > Self.calmQueue, hasNewLoss || groups.trend > Self.steepTrend {
      decrease(to: limit * Self.competingBackoff, capacity: limit, at: now)
    } else if !competition.isEasingOff, limit < (deliveredRate ?? 0) * Self.maxLeadWhileCompeting {
      control.increaseLikeTCP(over: elapsed, roundTrip: queuedRoundTrip.inSeconds)
    }
  }

  private mutating func followCompetition(wallTime: Duration, at now: Instant) {
    let view = CompetingFlows.View(
      queue: queue, isCalm: queue < Self.calmQueue,
      hasOverflowed: hasNewLoss && losses.randomLoss == 0, responseTime: roundTrip + reactionTime,
      rate: estimate)
    switch competition.update(view, wallTime: wallTime, at: now) {
    case .competitor where !mayCompete:
      competition = CompetingFlows()
    case .competitor(let isKnown):
      competingSince = now
      // Half of what the link had for this sender is a fair start against one more flow.
      control.raise(to: beforeEpisode.rate / (isKnown ? 1 : 2))
    case .longerRoute(let wasOnlyCause):
      if wasOnlyCause { control.raise(to: beforeEpisode.limit) }
      base = BaseDelay()
      groups = PacketGroups()
      queue = 0
    case nil:
      break
    }
  }

  private mutating func follow(_ verdict: LossBasedBound.Verdict, at now: Instant) {
    let beforeTrial = beforeLossTrial.take()
    switch verdict {
    case .overloaded:
      if let deliveredRate { backOffForLoss(to: deliveredRate, at: now) }
    case .trial(let observedRate):
      guard let deliveredRate else { return }
      beforeLossTrial = .some(limit)
      // A forwarded stream pauses while its own losses are repaired, so the last second alone may show too little.
      backOffForLoss(to: max(deliveredRate, observedRate ?? 0), at: now)
    case .inherent:
      if let beforeTrial { control.raise(to: beforeTrial) }
    case .acceptable:
      break
    }
  }

  private mutating func backOffForLoss(to capacity: Double, at now: Instant) {
    let backoff = competition.isCompeting ? Self.competingBackoff : Self.lossBackoff
    decrease(to: max(capacity * backoff, (limit ?? 0) / 2), capacity: capacity, at: now)
  }
}
