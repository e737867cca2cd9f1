import Basics

/// Sends all of a connection's streams through one pacer, and shares one estimate of the path among them.
struct SendScheduler: ~Copyable {
  enum Progress { case started, other }

  private static let reviewInterval = Duration.milliseconds(100)

  /// Audio never waits for the pacer.
  private var audio = SenderList([])
  private var video = SenderList([])
  private var pacer = Pacer()
  private var nextReview = Instant.zero
  private var control = SendControl()
  /// For all video together, and nil if nothing limits it.
  private(set) var videoLimit: VideoLimit?

  var estimate: Int? { control.estimate }

  var deadline: Instant? {
    video.contains(where: \.hasPacket) || audio.contains(where: \.hasPacket) ? pacer.nextOpening : nil
  }

  mutating func use(_ senders: [RTPSender]) {
    audio = SenderList(senders.filter { $0.kind == .audio })
    video = SenderList(senders.filter { $0.kind == .video })
    nextReview = .zero
  }

  func path(of ssrc: UInt32) -> PathReport? { (video[ssrc: ssrc] ?? audio[ssrc: ssrc])?.reportedPath }

  mutating func expectREMBDips(from now: Instant) { control.dipFilter = DipFilter(at: now) }

  func enqueue(_ batch: PacketBatch, as ssrc: UInt32, at now: Instant) -> Progress {
    guard let sender = batch.codec.kind == .video ? video[ssrc: ssrc] : audio[ssrc: ssrc] else { return .other }
    let hadStarted = sender.hasStarted
    sender.enqueue(batch, at: now)
    return sender.hasStarted == hadStarted ? .other : .started
  }

  mutating func writeNextPacket(to packet: inout [UInt8], at now: Instant) -> Bool {
    for sender in audio where sender.hasPacket {
      if write(from: sender, to: &packet, at: now) { return true }
    }
    while let sender = nextVideoSender, pacer.allowsPacket(at: now) {
      if write(from: sender, to: &packet, at: now) { return true }
    }
    return false
  }

  mutating func receive(_ content: RTCPPacket.Content, ntpTime: UInt64, at now: Instant) {
    for sender in audio { sender.receive(content, ntpTime: ntpTime, pathRate: control.pathRate(at: now), at: now) }
    for sender in video { sender.receive(content, ntpTime: ntpTime, pathRate: repairRate(at: now), at: now) }
    switch content {
    case .transportFeedback(let feedback):
      for lost in control.receive(feedback, at: now) {
        video[ssrc: lost.ssrc]?.replace(lost, pathRate: repairRate(at: now), at: now)
      }
    case .remb(let rate, _):
      control.receive(remoteEstimate: rate)
    case .report(_, let blocks):
      // All streams take the same path, so the loss of one stands for them all.
      let sample = (video.first ?? audio.first)?.ssrc
      for block in blocks where block.ssrc == sample && block.highestSequence != 0 { control.receive(block, at: now) }
    default:
      break
    }
  }

  mutating func addEvents(to events: inout [RTPSession.Event], at now: Instant) {
    for sender in video where sender.takeKeyFrameRequest(at: now) {
      events.append(.keyFrameRequested(ssrc: sender.ssrc))
    }
    guard now >= nextReview else { return }
    nextReview = now + Self.reviewInterval
    reviewPath(at: now) { sender, report in
      guard report.differs(from: sender.reportedPath) else { return }
      sender.reportedPath = report
      events.append(.pathChanged(report, ssrc: sender.ssrc))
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

  private mutating func write(from sender: RTPSender, to packet: inout [UInt8], at now: Instant) -> Bool {
    let stamp = HeaderExtensions.Stamp(sentAt: now, transportSequence: control.transportSequence)
    guard let written = sender.writeNextPacket(to: &packet, stamp: stamp, at: now) else { return false }
    let isVideo = sender.kind == .video
    control.sent(
      bytes: packet.count, videoBytes: isVideo ? written.newBytes : 0,
      video: isVideo ? (sender.ssrc, written.sequence) : nil,
      isNumbered: written.usedStamp && sender.parameters.extensions.transportSequence != nil, at: now)
    pacer.sent(bytes: packet.count + SendControl.overhead, at: now)
    return true
  }

  private mutating func reviewPath(at now: Instant, report: (RTPSender, PathReport) -> Void) {
    let demand = VideoDemand(rates: video.map { $0.offered.perSecond(at: now) })
    pacer.pathRate = control.estimate
    pacer.isOverloaded = demand.total > control.estimate ?? .max
    let videoLoss = video.first?.statistics.fractionLost ?? 0
    let shared = control.videoLimit(at: now)
    let lasting = control.lastingVideoLimit(loss: videoLoss, at: now)

    for sender in audio {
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
