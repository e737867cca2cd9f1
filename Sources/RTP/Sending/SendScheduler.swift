import Basics

/// Sends all of a connection's streams through one pacer, and shares one estimate of the path among them.
struct SendScheduler: ~Copyable {
  enum Progress { case started, other }

  private static let reviewInterval = Duration.milliseconds(100)
  /// While the congestion window is full, a packet this often finds out when the path is back.
  private static let keepAliveInterval = Duration.milliseconds(100)

  /// Audio never waits for the pacer.
  private var audio = SenderList([])
  private var video = SenderList([])
  private var pacer = Pacer()
  private var nextReview = Instant.zero
  /// Nil unless the congestion window is full.
  private var nextKeepAlive: Instant?
  private let ntp: NTPClock
  private var control = SendControl()
  private var repairDebt = RepairDebt()
  /// For all video together, and nil if nothing limits it.
  private(set) var videoLimit: VideoLimit?

  init(ntp: NTPClock) { self.ntp = ntp }

  var limit: Int? { control.limit }
  var estimate: Int { control.estimate }

  var deadline: Instant? {
    let hasVideo = video.contains(where: \.hasPacket)
    if let nextKeepAlive { return hasVideo || control.canPad ? nextKeepAlive : nil }
    return earliest(hasVideo ? pacer.nextOpening : nil, control.prober.deadline.map(Pacer.tick))
  }

  mutating func use(_ senders: [RTPSender]) {
    audio = SenderList(senders.filter { $0.kind == .audio })
    video = SenderList(senders.filter { $0.kind == .video })
    control.canPad = video.contains(where: \.canPad)
    nextReview = .zero
  }

  mutating func forgetPath() {
    control.changePath()
    nextReview = .zero
  }

  func path(of ssrc: UInt32) -> PathReport? { (video[ssrc: ssrc] ?? audio[ssrc: ssrc])?.reportedPath }

  mutating func expectREMBDips(from now: Instant) { control.dipFilter = DipFilter(at: now) }

  func enqueue(_ batch: PacketBatch, as ssrc: UInt32, at now: Instant) -> Progress {
    guard let sender = batch.codec.kind == .video ? video[ssrc: ssrc] : audio[ssrc: ssrc] else { return .other }
    let hadStarted = sender.hasStarted
    sender.enqueue(batch, pathLimit: pacer.pathRate, isPathStalled: nextKeepAlive != nil, at: now)
    return sender.hasStarted == hadStarted ? .other : .started
  }

  mutating func writeNextPacket(to packet: inout [UInt8], at now: Instant) -> Bool {
    for sender in audio where sender.hasPacket {
      if write(from: sender, to: &packet, at: now) { return true }
    }
    if let nextKeepAlive { return now >= nextKeepAlive && writeKeepAlive(to: &packet, at: now) }
    while let sender = nextVideoSender, pacer.allowsPacket(at: now) {
      if write(from: sender, to: &packet, at: now) { return true }
    }
    return control.prober.deadline != nil && control.wantsPadding(at: now) && writePadding(to: &packet, at: now)
  }

  mutating func receive(_ content: RTCPPacket.Content, at now: Instant) {
    let ntpTime = ntp.time(at: now)
    for sender in audio { sender.receive(content, ntpTime: ntpTime, pathRate: control.pathRate(at: now), at: now) }
    for sender in video { sender.receive(content, ntpTime: ntpTime, pathRate: repairRate(at: now), at: now) }
    switch content {
    case .transportFeedback(let feedback):
      let limitBefore = control.limit
      repair(control.receive(feedback, wallTime: ntp.wallTime(at: now), at: now), at: now)
      if nextKeepAlive != nil || control.limit ?? .max < limitBefore ?? .max { nextReview = now }
    case .remb(let rate, _):
      control.receive(remoteEstimate: rate, at: now)
    case .report(_, let blocks):
      // All streams take the same path, so the loss of one stands for them all.
      let sample = (video.first ?? audio.first)?.ssrc
      for block in blocks where block.ssrc == sample && block.highestSequence != 0 { control.receive(block, at: now) }
    default:
      break
    }
  }

  mutating func addEvents(to events: inout [RTPSession.Event], at now: Instant) {
    // The path comes first, since a source may ignore the requests of one that is too slow for it.
    if now >= nextReview {
      nextReview = now + Self.reviewInterval
      reviewPath(at: now) { sender, report in
        guard report.differs(from: sender.reportedPath) else { return }
        sender.reportedPath = report
        events.append(.pathChanged(report, ssrc: sender.ssrc))
      }
    }
    // A key frame that cannot be sent would only cost the other viewers. Without padding it has to test the path.
    let holdsRequests = nextKeepAlive != nil && control.canPad
    for sender in video where !holdsRequests && sender.takeKeyFrameRequest(at: now) {
      events.append(.keyFrameRequested(ssrc: sender.ssrc))
    }
  }

  /// Whichever has waited longest, so that a large frame of one stream holds up the others no more than its own.
  private var nextVideoSender: RTPSender? {
    var next: RTPSender?
    for sender in video where sender.hasPacket {
      if next.map({ sender.waitingSince < $0.waitingSince }) ?? true { next = sender }
    }
    return next
  }

  /// What one video stream budgets its retransmissions from.
  private func repairRate(at now: Instant) -> Int { control.pathRate(at: now) / max(video.count, 1) }

  private mutating func repair(_ lost: [SentVideo], at now: Instant) {
    guard let last = lost.last else { return }
    if repairDebt.add(lost, limit: control.limit, at: now) {
      for sender in video { sender.giveUpRepairs(ofPacketsSentBy: last.time) }
    }
    for packet in lost { video[ssrc: packet.ssrc]?.replace(packet, pathRate: repairRate(at: now), at: now) }
  }

  private mutating func writeKeepAlive(to packet: inout [UInt8], at now: Instant) -> Bool {
    nextKeepAlive = now + Self.keepAliveInterval
    return writePadding(to: &packet, at: now) || nextVideoSender.map { write(from: $0, to: &packet, at: now) } == true
  }

  private mutating func writePadding(to packet: inout [UInt8], at now: Instant) -> Bool {
    guard let sender = video.first(where: \.canPad) else { return false }
    sender.writePadding(to: &packet, stamp: .init(sentAt: now, transportSequence: control.transportSequence), at: now)
    control.sent(bytes: packet.count, .padding, isNumbered: true, at: now)
    return true
  }

  private mutating func write(from sender: RTPSender, to packet: inout [UInt8], at now: Instant) -> Bool {
    let stamp = HeaderExtensions.Stamp(sentAt: now, transportSequence: control.transportSequence)
    guard let written = sender.writeNextPacket(to: &packet, stamp: stamp, ntp: ntp, at: now) else { return false }
    control.sent(
      bytes: packet.count,
      sender.kind == .audio
        ? .audio : .video(ssrc: sender.ssrc, sequence: written.sequence, newBytes: written.newBytes),
      isNumbered: written.usedStamp && sender.parameters.extensions.transportSequence != nil, at: now)
    pacer.sent(bytes: packet.count + SendControl.overhead, at: now)
    return true
  }

  private mutating func reviewPath(at now: Instant, report: (RTPSender, PathReport) -> Void) {
    let demand = VideoDemand(rates: video.map { $0.offered.perSecond(at: now) })
    control.wantedVideoRate = zip(video, demand.rates).reduce(0) { $0 + max($1.0.wantedRate, $1.1 ?? 0) }
    pacer.isOverloaded = demand.total > control.limit ?? .max
    pacer.pathRate = pacer.isOverloaded ? control.target : control.limit
    nextKeepAlive = control.isWindowFull(at: now) ? nextKeepAlive ?? now + Self.keepAliveInterval : nil
    let videoLoss = video.first?.statistics.fractionLost ?? 0
    let shared = control.videoLimit(at: now)
    let lasting = control.lastingVideoLimit(loss: videoLoss, at: now)

    for sender in audio {
      if video.isEmpty {
        // Audio alone never tests a limit, which is then no more than what it has sent.
        sender.protect(againstLoss: control.randomLoss, limit: nil, at: now)
      } else if !control.isInLossTrial {
        // More copies during a trial would take what it has left of the video.
        sender.protect(againstLoss: control.randomLoss, limit: control.limit, at: now)
      }
      report(
        sender, PathReport(audioLimit: sender.parameters.bandwidthLimit, loss: sender.statistics.fractionLost ?? 0))
    }
    for (index, sender) in video.enumerated() {
      func limit(within total: Int?) -> Int? {
        [total.map { demand.share(of: $0, for: index) }, sender.parameters.bandwidthLimit].compactMap { $0 }.min()
      }
      var path = PathReport(videoLimit: limit(within: shared?.rate), loss: sender.statistics.fractionLost ?? 0)
      path.lastingVideoLimit = limit(within: lasting)
      report(sender, path)
    }

    let described = video.compactMap(\.parameters.bandwidthLimit)
    let isAllDescribed = !video.isEmpty && described.count == video.count
    let describedTotal = isAllDescribed ? described.reduce(0, +) : .max
    videoLimit = describedTotal < shared?.rate ?? .max ? (describedTotal, .description) : shared
  }
}
