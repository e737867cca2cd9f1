import Basics

/// Notices a queue that sending less does not drain. Yielding to its delay would leave the whole link to a flow that
/// yields only to loss, as TCP does (RFC 8298 §4.1.2.3).
///
/// While competing, this sender helps to keep the queue up, and could be left competing with itself. So it eases off
/// now and then, and a queue that then drains was its own.
struct CompetingFlows {
  enum Finding {
    /// One that is known has only paused, or let the queue run empty.
    case competitor(isKnown: Bool)
    /// The delay is steady, so it is no queue. There may have been one as well.
    case longerRoute(wasOnlyCause: Bool)
  }

  /// The path as the estimator sees it now.
  struct View {
    /// The standing queue, in seconds.
    let queue: Double
    let isCalm: Bool
    let hasOverflowed: Bool
    /// From a decrease until feedback shows it, on an empty path.
    let responseTime: Duration
    let rate: Double
  }

  /// A stretch for which the queue has stood since an overuse.
  private struct Episode {
    let start: Instant
    var peak: Double
    var hasOverflowed = false
    var hasBeenCalm = false
    /// The queue since the last look at it.
    var look: (start: Instant, first: Double, range: ClosedRange<Double>)
  }

  /// The share of the rate that is sent while easing off.
  static let easedShare = 0.6
  /// A sender that is alone drains its queue within this, its response time, and `drainTimePerQueue` times the queue.
  private static let minDrainTime = Duration.milliseconds(1000)
  private static let drainTimePerQueue = 2.5
  private static let settlingTime = Duration.milliseconds(400)
  /// A queue that is still draining falls by `minDrained` in `lookInterval`. A route's delay swings by no more than
  /// `maxRouteSwing` in `minSteadyTime`, in which TCP's queue grows by more. After a loss it takes twice as long.
  private static let lookInterval = Duration.milliseconds(700)
  private static let minSteadyTime = Duration.milliseconds(2500)
  private static let minDrained = 0.07
  private static let maxRouteSwing = 0.012
  /// On a slow link the delay also swings with the size of each packet.
  private static let smallPacketBits = 2000.0
  /// A queue that has been empty in between is a competitor's if it stays above this, or reaches twice as much.
  private static let minRefill = 0.045
  /// All senders ease off at the same multiples of this on the wall clock, or each would hold the others' queue up.
  private static let easingPeriod: Int64 = 8
  /// TCP empties a short queue for a moment after each loss.
  private static let minCalm = (inEpisode: Duration.milliseconds(600), competing: Duration.seconds(2))
  private static let memory = Duration.seconds(10)

  private(set) var isCompeting = false
  private var episode: Episode?
  /// The next look, and the queue at the last.
  private var easing: (nextLook: Instant, queue: Double)?
  private var lastPeriod: Int64 = 0
  private var calmSince: Instant?
  private var lastCompeted: Instant?

  var isEasingOff: Bool { easing != nil }
  var isInEpisode: Bool { episode != nil }

  mutating func noteOveruse(queue: Double, at now: Instant) {
    episode = episode ?? Episode(start: now, peak: queue, look: (now, queue, queue...queue))
  }

  mutating func update(_ path: View, wallTime: Duration, at now: Instant) -> Finding? {
    let period = wallTime.components.seconds / Self.easingPeriod
    defer { lastPeriod = period }
    calmSince = path.isCalm ? calmSince ?? now : nil
    guard isCompeting else { return followEpisode(path, at: now) }

    if let calmSince, isEasingOff || now - calmSince > Self.minCalm.competing {
      self = CompetingFlows()
      lastCompeted = now
    } else if let (nextLook, earlierQueue) = easing, now >= nextLook {
      // It goes on for as long as the queue drains. TCP would fill it again.
      easing = earlierQueue - path.queue >= Self.minDrained ? (now + Self.lookInterval, path.queue) : nil
    } else if period != lastPeriod, !isEasingOff, !path.isCalm {
      easing = (now + path.responseTime + .seconds(path.queue), .infinity)
    }
    return nil
  }

  private mutating func followEpisode(_ path: View, at now: Instant) -> Finding? {
    if let calmSince {
      if now - calmSince > Self.minCalm.inEpisode { episode = nil }
      episode?.hasBeenCalm = true
      episode?.look = (now, path.queue, path.queue...path.queue)
      return nil
    }
    guard var current = episode else { return nil }
    current.hasOverflowed = current.hasOverflowed || path.hasOverflowed
    let queue = path.queue
    current.peak = max(current.peak, queue)
    current.look.range = min(current.look.range.lowerBound, queue)...max(current.look.range.upperBound, queue)
    episode = current
    let look = current.look
    guard now - look.start >= Self.lookInterval else { return nil }

    let isKnown = lastCompeted.map { current.start - $0 < Self.memory } == true
    let drainTime = isKnown ? Self.settlingTime : Self.minDrainTime + .seconds(current.peak * Self.drainTimePerQueue)
    let isOverdue = now - current.start > path.responseTime + drainTime && look.first - queue < Self.minDrained
    let maxSwing = Self.maxRouteSwing + Self.smallPacketBits / path.rate
    let isSteady = !isKnown && look.range.upperBound - look.range.lowerBound <= maxSwing
    if isSteady {
      guard now - look.start >= Self.minSteadyTime * (current.hasOverflowed ? 2 : 1) else { return nil }
      episode = nil
      return .longerRoute(wasOnlyCause: current.peak - queue < Self.minDrained)
    }
    // Senders like this one also fill a queue again and again, but never a long one.
    let isLong =
      !(current.hasBeenCalm || isKnown) || look.range.lowerBound > Self.minRefill || queue > 2 * Self.minRefill
    guard isOverdue, isLong else {
      episode?.look = (now, queue, queue...queue)
      return nil
    }
    episode = nil
    isCompeting = true
    return .competitor(isKnown: isKnown)
  }
}
