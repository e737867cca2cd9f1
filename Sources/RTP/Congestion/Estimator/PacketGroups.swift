import Basics

/// The packets of about one frame's time, as they came through (draft-ietf-rmcat-gcc-02 §5.2).
struct PacketGroup {
  /// GCC groups 5 ms. The least delay of a whole frame's time is free of the queue that a frame makes by itself.
  static let span = Duration.milliseconds(30)

  let firstSent: Instant
  let firstArrival: Instant
  var lastArrival: Instant
  var bits = 0
  /// The least time that one of its packets waited along the path, in seconds.
  var queue: Double
}

/// The latest groups, and what can be read from them: the queue, its trend, and the rate at which the path delivers.
struct PacketGroups {
  /// libwebrtc's trendline has 20 groups, of a sixth of the length.
  private static let trendLength = 10
  private static let minTrendLength = 4
  /// A queue that has lasted this long is no passing burst.
  private static let standingTime = Duration.milliseconds(90)
  /// After such a pause the old groups say nothing about the path.
  private static let maxPause = Duration.milliseconds(500)
  /// Above this queue, in seconds, the bottleneck was busy all the time.
  private static let busyQueue = 0.005
  /// libwebrtc measures the acknowledged rate over 150 ms, and then smooths it.
  private static let rateSpan = Duration.milliseconds(300)
  /// The rate over this shorter span is believed instead if it is under `collapsedShare` of the other.
  private static let recentSpan = Duration.milliseconds(100)
  private static let collapsedShare = 0.7

  private var closed = Queue<PacketGroup>()
  private var open: PacketGroup?

  var newest: PacketGroup? { closed.last }

  /// In seconds.
  var standingQueue: Double {
    guard let open else { return 0 }
    var least = open.queue
    for index in (0..<closed.count).reversed() {
      least = min(least, closed[index].queue)
      if open.lastArrival - closed[index].firstArrival >= Self.standingTime { return least }
    }
    return 0
  }

  /// The seconds by which the queue grows in a second, by least squares. It is the share by which the path is overused.
  var trend: Double {
    guard let origin = closed.first?.lastArrival, closed.count >= Self.minTrendLength else { return 0 }
    var sums = (x: 0.0, y: 0.0, xx: 0.0, xy: 0.0)
    for index in 0..<closed.count {
      let x = (closed[index].lastArrival - origin).inSeconds
      sums.x += x
      sums.y += closed[index].queue
      sums.xx += x * x
      sums.xy += x * closed[index].queue
    }
    let count = Double(closed.count)
    let spread = count * sums.xx - sums.x * sums.x
    return spread > 0 ? (count * sums.xy - sums.x * sums.y) / spread : 0
  }

  /// What got through while the queue stood, in bits per second. That is all that the path has for this sender.
  var saturatedRate: Double? {
    guard let rate = saturatedRate(over: Self.rateSpan) else { return nil }
    let recent = saturatedRate(over: Self.recentSpan) ?? rate
    return recent < rate * Self.collapsedShare ? recent : rate
  }

  /// Returns whether the packet closed a group.
  mutating func add(bits: Int, sent: Instant, arrival: Instant, queue: Double) -> Bool {
    var hasClosed = false
    if let group = open, max(sent - group.firstSent, arrival - group.firstArrival) >= PacketGroup.span {
      if closed.count == Self.trendLength { closed.popFirst() }
      if sent - group.firstSent > Self.maxPause { closed.removeAll() } else { closed.append(group) }
      open = nil
      hasClosed = true
    }
    var group = open ?? PacketGroup(firstSent: sent, firstArrival: arrival, lastArrival: arrival, queue: queue)
    group.bits += bits
    group.lastArrival = max(group.lastArrival, arrival)
    group.queue = min(group.queue, queue)
    open = group
    return hasClosed
  }

  private func saturatedRate(over maxSpan: Duration) -> Double? {
    guard let end = closed.last?.lastArrival else { return nil }
    var bits = 0
    var index = closed.count - 1
    while index > 0, closed[index].queue > Self.busyQueue, end - closed[index].lastArrival < maxSpan {
      bits += closed[index].bits
      index -= 1
    }
    let span = end - closed[index].lastArrival
    return span >= PacketGroup.span ? Double(bits) / span.inSeconds : nil
  }
}
