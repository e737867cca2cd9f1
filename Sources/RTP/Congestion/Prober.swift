import Basics

/// Finds out whether the path takes more than the limit, by padding up to a higher rate for a moment.
///
/// A cluster that builds no queue is followed at once by a faster one, as with libwebrtc's `ProbeController`. These are
/// longer than libwebrtc's 15 ms, which a shaper's token bucket lets through at any rate. So each is cut short as soon
/// as feedback shows a queue.
struct Prober {
  struct Result {
    let rate: Double
    /// Whether the path was full at that rate.
    let isCapacity: Bool
  }

  private struct Cluster {
    let rate: Double
    let start: Instant
    let end: Instant
    let queueBefore: Double
    /// The rate of the cluster that this one follows.
    let passedRate: Double?
    var isSending = true
    var sentBits = 0.0
    var packets = (received: 0, lost: 0)
    /// When the queue was last as short as before, and the bits that have arrived since.
    var lastCalm: (sent: Instant, arrival: Instant)?
    var bitsSinceCalm = 0
  }

  /// From the last congestion or failure.
  private static let interval = Duration.seconds(1)
  /// While the sender leaves the limit unused. libwebrtc waits 5 s, which would keep a viewer on a low layer for too long.
  private static let idleInterval = Duration.seconds(3)
  /// A cluster exceeds the limit by as much as builds this queue in a round trip: NADA's `QBOUND` (RFC 8698 §4.3).
  private static let queueBound = Duration.milliseconds(50)
  private static let excessRange = 0.15...0.4
  /// After a success there is likely to be more room.
  private static let followerBoldness = 2.0
  private static let followerLength = Duration.milliseconds(160)
  private static let firstLengths = Duration.milliseconds(400)...Duration.milliseconds(1600)
  /// A queue that is this much longer than before, in seconds, for `maxQueuedTime`, fails the cluster.
  private static let maxQueueGrowth = 0.008
  private static let maxQueuedTime = Duration.milliseconds(50)
  /// Probing ends when the limit is this many times what the sources want.
  private static let headroom = 1.5
  /// How long a cluster waits for its feedback.
  private static let timeout = Duration.seconds(2)

  private var cluster: Cluster?
  private var firstLength = firstLengths.lowerBound
  private var lastFailure = Instant.zero
  private var passedRate: Double?

  /// When padding is next due.
  var deadline: Instant? {
    guard let cluster, cluster.isSending else { return nil }
    return cluster.start + .seconds(cluster.sentBits / cluster.rate)
  }

  mutating func wantsPadding(at now: Instant) -> Bool {
    if let end = cluster?.end, now >= end { cluster?.isSending = false }
    return deadline.map { $0 <= now } == true
  }

  /// For every packet, since media is part of the cluster.
  mutating func sent(bits: Int) { cluster?.sentBits += Double(bits) }

  mutating func startIfDue(on path: BandwidthEstimator, wantedRate: Double, at now: Instant) {
    if let end = cluster?.end, now - end > Self.timeout { cluster = nil }
    let passedRate = passedRate.take()
    guard cluster == nil, let limit = path.limit, limit < wantedRate * Self.headroom, path.isCalm else { return }
    guard passedRate != nil || path.queue < Self.maxQueueGrowth else { return }
    let interval = path.isApplicationLimited ? Self.idleInterval : Self.interval
    // A sender that fills its limit meets a capacity that has not changed by itself.
    let mayHaveRoom = path.isApplicationLimited || path.isCapacityOutdated
    guard passedRate != nil || mayHaveRoom && now - max(lastFailure, path.lastCongestion) >= interval else { return }
    let excess = (Self.queueBound / path.roundTrip).clamped(to: Self.excessRange)
    cluster = Cluster(
      rate: passedRate.map { $0 * (1 + excess * Self.followerBoldness) } ?? limit * (1 + excess), start: now,
      end: now + (passedRate == nil ? firstLength : Self.followerLength), queueBefore: path.queue,
      passedRate: passedRate)
  }

  mutating func lost(sent: Instant) {
    if let start = cluster?.start, sent >= start { cluster?.packets.lost += 1 }
  }

  /// Returns a rate that the path has been shown to carry, if this packet settles the cluster.
  mutating func received(bits: Int, sent: Instant, arrival: Instant, queue: Double, inherentLoss: Double) -> Result? {
    guard var current = cluster, sent >= current.start else { return nil }
    current.packets.received += 1
    current.bitsSinceCalm += bits
    if current.lastCalm == nil || queue < current.queueBefore + Self.maxQueueGrowth {
      current.lastCalm = (sent, arrival)
      current.bitsSinceCalm = 0
    }
    cluster = current
    guard let calm = current.lastCalm else { return nil }
    if sent - calm.sent > Self.maxQueuedTime, arrival > calm.arrival {
      return fail(current, capacity: Double(current.bitsSinceCalm) / (arrival - calm.arrival).inSeconds, at: sent)
    }
    guard calm.sent >= current.end - PacketGroup.span else { return nil }
    let loss = Double(current.packets.lost) / Double(current.packets.lost + current.packets.received)
    guard loss <= inherentLoss + LossBasedBound.maxExcess else { return fail(current, capacity: nil, at: sent) }
    cluster = nil
    passedRate = current.rate
    return Result(rate: current.rate, isCapacity: false)
  }

  /// What a first cluster gets through may be other flows' share, so only a follower's rate is believed.
  private mutating func fail(_ failed: Cluster, capacity: Double?, at time: Instant) -> Result? {
    cluster = nil
    lastFailure = time
    guard let passedRate = failed.passedRate, let capacity else { return nil }
    // The cluster before was too short to empty a token bucket.
    if capacity < passedRate { firstLength = min(firstLength * 2, Self.firstLengths.upperBound) }
    return Result(rate: min(capacity, failed.rate), isCapacity: true)
  }
}
