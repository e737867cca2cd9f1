import Basics

/// The RTP and RTCP of one connection, before encryption. It is told the time, and never touches a socket.
package final class RTPSession {
  package enum Event: Sendable {
    case received(PacketBatch)
    case keyFrameRequested
    case pathChanged(PathReport)
  }

  /// These and their parts are classes, because Swift copies a large struct to read one field of it.
  private final class Stream {
    let kind: MediaKind
    let parameters: StreamParameters
    let sender: RTPSender?
    let receiver: RTPReceiver?
    var nextReport: Instant

    init(_ parameters: StreamParameters, nextReport: Instant) {
      (kind, self.parameters, self.nextReport) = (parameters.format.codec.kind, parameters, nextReport)
      (sender, receiver) = (
        parameters.sends ? RTPSender(parameters) : nil, parameters.receives ? RTPReceiver(parameters) : nil
      )
    }
  }

  private static let reportInterval = Duration.seconds(1)
  /// A report that is due waits this long for a packet, with which it costs no wake-up of its own.
  static let reportLeeway = Duration.milliseconds(30)

  /// Audio first.
  private let streams: [Stream]
  /// These three repeat what `streams` holds, so that sending a packet reads less memory.
  private let audioSender: RTPSender?
  private let videoSender: RTPSender?
  private var nextReport: Instant
  private let name: String
  private let ntp: NTPClock
  private var timeline = SenderTimeline()
  private var pacer = Pacer()
  private var sendControl = SendControl()
  private var receiveControl = ReceiveControl()
  private let feedbackStream: Int?
  private var offeredVideo = RateMeter(window: .seconds(2))
  private var path = PathReport()
  private var limitReason: BitrateLimit?
  private var nextPathReport = Instant.zero

  package init(streams: [StreamParameters], name: String, ntp: NTPClock, at now: Instant) {
    self.streams = streams.map { Stream($0, nextReport: now + Self.reportInterval / 2) }.sorted {
      $0.kind == .audio && $1.kind == .video
    }
    audioSender = self.streams.first { $0.kind == .audio }?.sender
    videoSender = self.streams.first { $0.kind == .video }?.sender
    nextReport = now + Self.reportInterval / 2
    (self.name, self.ntp, feedbackStream) = (name, ntp, self.streams.lastIndex { $0.receiver != nil })
  }

  /// When `takeEvents` and `writeNextPacket` next have work, if nothing arrives first.
  package var deadline: Instant? {
    let isPacing = videoSender?.hasPacket == true || audioSender?.hasPacket == true
    let sending = earliest(isPacing ? pacer.nextOpening : nil, nextReport + Self.reportLeeway)
    guard let feedbackStream else { return sending }
    let feedback = streams[feedbackStream].receiver?.ssrc == nil ? nil : receiveControl.deadline
    return streams.reduce(earliest(sending, feedback)) { earliest($0, $1.receiver?.deadline) }
  }

  package var statistics: MediaStatistics {
    var statistics = MediaStatistics()
    (statistics.availableOutgoingBitrate, statistics.videoLimit, statistics.videoLimitedBy) = (
      sendControl.estimate, path.videoLimit, limitReason
    )
    for stream in streams {
      statistics.outbound[stream.kind] = stream.sender?.statistics
      statistics.inbound[stream.kind] = stream.receiver?.statistics
    }
    return statistics
  }

  package func send(_ batch: PacketBatch, at now: Instant) {
    let kind = batch.codec.kind
    if kind == .video { offeredVideo.add(8 * batch.bytes.count, at: now) }
    guard let sender = kind == .video ? videoSender : audioSender else { return }
    let hadStarted = sender.hasStarted
    sender.enqueue(batch, at: now)
    guard sender.hasStarted != hadStarted else { return }
    // A report ahead of the first packet lets the receiver align the tracks from the start.
    for stream in streams where stream.kind == kind { (stream.nextReport, nextReport) = (now, now) }
  }

  package func expectREMBDips(from now: Instant) { sendControl.dipFilter = DipFilter(at: now) }

  package func requestKeyFrame() {
    for index in streams.indices { streams[index].receiver?.requestKeyFrame() }
  }

  /// Tells the far end, by REMB, the most video that can be passed on from here.
  package func limitIncomingVideo(to rate: Int?) { receiveControl.onwardLimit = rate }

  package func receive(_ packet: Span<UInt8>, at now: Instant) {
    if isRTCP(packet) {
      for part in RTCPPacket.parse(compound: packet) { receive(part, at: now) }
    } else if let header = RTPHeader(parsing: packet) {
      guard let index = streams.firstIndex(where: { $0.receiver?.accepts(header) == true }) else {
        return countStray(header)
      }
      streams[index].receiver?.receive(header, payload: packet.extracting(header.payload), at: now)
      receiveControl.arrived(
        streams[index].parameters.extensions.read(from: packet, header: header), from: header.ssrc, bytes: packet.count,
        isVideo: streams[index].kind == .video, packetsLost: streams[index].receiver?.packetsLost ?? 0, at: now)
    }
  }

  /// Gives up every gap, so that the packets behind them are not lost when the connection ends.
  package func stopWaitingForGaps() {
    for stream in streams { stream.receiver?.stopWaitingForGaps() }
  }

  package func takeEvents(at now: Instant) -> [Event] {
    var events: [Event] = []
    if feedbackStream != nil {
      for stream in streams {
        for batch in stream.receiver?.takeOutput(at: now) ?? [] { events.append(.received(batch)) }
      }
    }
    if videoSender?.takeKeyFrameRequest(at: now) == true { events.append(.keyFrameRequested) }
    if now >= nextPathReport, let report = reviewPath(at: now) { events.append(.pathChanged(report)) }
    return events
  }

  /// Replaces `packet` with the next RTP or RTCP packet that is due, and says whether there was one.
  package func writeNextPacket(to packet: inout [UInt8], at now: Instant) -> Bool {
    packet.removeAll(keepingCapacity: true)
    return writeControl(to: &packet, at: now) || writeMedia(from: audioSender, to: &packet, at: now)
      || pacer.allowsPacket(at: now) && writeMedia(from: videoSender, to: &packet, at: now)
  }

  package func goodbyes(at now: Instant) -> [[UInt8]] {
    streams.indices.map { index in
      var packet: [UInt8] = []
      writeCompound(for: index, adding: [.goodbye], to: &packet, at: now)
      return packet
    }
  }

  /// A packet that no stream takes is charged to the likeliest one.
  private func countStray(_ header: RTPHeader) {
    guard !header.payload.isEmpty else { return }
    let receivers = streams.compactMap(\.receiver)
    (receivers.first { $0.resembles(header) } ?? receivers.last)?.countStray(header)
  }

  private func receive(_ part: RTCPPacket, at now: Instant) {
    for index in streams.indices {
      streams[index].sender?.receive(
        part.content, ntpTime: ntp.time(at: now), pathRate: sendControl.pathRate(at: now), at: now)
      if case .report(let info?, _) = part.content, streams[index].receiver?.ssrc == part.sender {
        streams[index].receiver?.receive(info, timeline: &timeline, at: now)
      }
    }
    switch part.content {
    case .transportFeedback(let feedback):
      for lost in sendControl.receive(feedback, at: now) {
        videoSender?.replace(lost, pathRate: sendControl.pathRate(at: now), at: now)
      }
    case .estimate(let rate, _): sendControl.receive(remoteEstimate: rate)
    case .report(_, let blocks):
      for block in blocks where block.ssrc == streams.last?.parameters.localSSRC && block.highestSequence != 0 {
        sendControl.receive(block, at: now)
      }
    default: break
    }
  }

  private func writeControl(to packet: inout [UInt8], at now: Instant) -> Bool {
    guard feedbackStream != nil || now >= nextReport else { return false }
    for (index, stream) in streams.enumerated() {
      let feedback = stream.receiver == nil ? [] : takeFeedback(for: index, at: now)
      guard !feedback.isEmpty || now >= stream.nextReport else { continue }
      writeCompound(for: index, adding: feedback, to: &packet, at: now)
      return true
    }
    if now >= nextReport { nextReport = streams.lazy.map(\.nextReport).min() ?? now + Self.reportInterval }
    return false
  }

  private func writeMedia(from sender: RTPSender?, to packet: inout [UInt8], at now: Instant) -> Bool {
    guard let sender, sender.hasPacket else { return false }
    let stamp = HeaderExtensions.Stamp(
      sendTime: UInt32(truncatingIfNeeded: now.nanoseconds / 15_625 * 4096 / 1000),
      transportSequence: sendControl.transportSequence)
    guard let written = sender.writeNextPacket(to: &packet, stamp: stamp, at: now) else { return false }
    let isVideo = sender === videoSender
    sendControl.sent(
      bytes: packet.count, videoBytes: isVideo ? written.newBytes : 0, videoSequence: isVideo ? written.sequence : nil,
      isNumbered: written.usedStamp && sender.parameters.extensions.transportSequence != nil, at: now)
    pacer.sent(bytes: packet.count + SendControl.overhead, at: now)
    return true
  }

  /// Feedback about the whole transport travels with the last stream that receives.
  private func takeFeedback(for index: Int, at now: Instant) -> [RTCPPacket.Content] {
    var feedback = streams[index].receiver?.takeFeedback(at: now) ?? []
    guard index == feedbackStream, let ssrc = streams[index].receiver?.ssrc else { return feedback }
    if let rate = receiveControl.takeEstimate(at: now), streams[index].parameters.hasREMB {
      feedback.append(.estimate(rate, sources: [ssrc]))
    }
    if feedback.isEmpty, let arrivals = receiveControl.takeTransportFeedback(at: now) {
      feedback.append(.transportFeedback(arrivals))
    }
    return feedback
  }

  /// Returns the report if it has changed enough to act on.
  private func reviewPath(at now: Instant) -> PathReport? {
    nextPathReport = now + .milliseconds(100)
    pacer.pathRate = sendControl.estimate
    pacer.isOverloaded = (offeredVideo.perSecond(at: now) ?? 0) > sendControl.estimate ?? .max
    let described = videoSender?.parameters.bandwidthLimit
    let limit = sendControl.videoLimit(described: described, at: now)
    let loss = (audioSender ?? videoSender)?.statistics.fractionLost ?? 0
    var report = PathReport(videoLimit: limit?.rate, audioLimit: audioSender?.parameters.bandwidthLimit, loss: loss)
    report.lastingVideoLimit = sendControl.lastingVideoLimit(
      described: described, loss: videoSender?.statistics.fractionLost ?? 0, at: now)
    limitReason = limit?.reason
    guard report.differs(from: path) else { return nil }
    path = report
    return report
  }

  /// Kurento routes a compound by its first source, and drops one that opens with an empty report. So each is about
  /// one kind of media, and has a block even before media arrives.
  private func writeCompound(
    for index: Int, adding extras: [RTCPPacket.Content], to packet: inout [UInt8], at now: Instant
  ) {
    let info = streams[index].sender?.senderInfo(ntpTime: ntp.time(at: now), at: now)
    let isRegular = now >= streams[index].nextReport
    let blocks = streams[index].receiver?.reportBlock(startingInterval: isRegular, at: now).map { [$0] } ?? []
    for content in [.report(info, blocks), .name(name)] + extras {
      RTCPPacket(sender: streams[index].parameters.localSSRC, content).write(to: &packet)
    }
    if isRegular { streams[index].nextReport = now + Self.reportInterval }
  }
}
