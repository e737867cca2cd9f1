import Basics

/// The RTP and RTCP of one connection, before encryption. It is told the time, and never touches a socket.
package final class RTPSession {
  package enum Event: Sendable {
    case received(PacketBatch, on: StreamID)
    case keyFrameRequested(ssrc: UInt32)
    case pathChanged(PathReport, ssrc: UInt32)
  }

  /// A report that is due waits this long for a packet, with which it costs no wake-up of its own.
  static let reportLeeway = Duration.milliseconds(30)

  private var streams: [MediaStream] = []
  private var router = StreamRouter()
  /// The earliest of the streams' reports, so that sending a packet need not look at each.
  private var nextReport: Instant?
  /// The last output of streams that have ended.
  private var lastOutput: [Event] = []
  private var sending: SendScheduler
  private let cname: String
  private let ntp: NTPClock
  private var timeline = SenderTimeline()
  private var receiveControl = ReceiveControl()
  private var unclaimedPackets = 0

  package init(streams: [StreamParameters], cname: String, ntp: NTPClock, at now: Instant) {
    self.cname = cname
    self.ntp = ntp
    sending = SendScheduler(ntp: ntp)
    _ = update(streams: streams, at: now)
  }

  /// When `takeEvents` and `writeNextPacket` next have work, if nothing arrives first.
  package var deadline: Instant? {
    let outgoing = earliest(sending.deadline, nextReport.map { $0 + Self.reportLeeway })
    guard !router.streams.isEmpty else { return outgoing }
    let feedback = feedbackStream == nil ? nil : receiveControl.deadline
    return router.streams.reduce(earliest(outgoing, feedback)) { earliest($0, $1.incoming?.deadline) }
  }

  package var statistics: MediaStatistics {
    var statistics = MediaStatistics(tracks: streams.flatMap(\.statistics))
    statistics.availableOutgoingBitrate = sending.limit
    statistics.estimatedBitrate = sending.estimate
    statistics.videoLimit = sending.videoLimit?.rate
    statistics.videoLimitedBy = sending.videoLimit?.reason
    statistics.packetsUnclaimed = unclaimedPackets
    return statistics
  }

  /// Follows a new agreement. A stream that stays is not disturbed. Returns a BYE for each SSRC that sends no more.
  package func update(streams wanted: [StreamParameters], at now: Instant) -> [[UInt8]] {
    var goodbyes: [[UInt8]] = []
    var retired: [UInt32] = []
    for stream in streams {
      let next = wanted.first { $0.id == stream.id }
      if stream.hasSent, next?.localSSRC != stream.parameters.localSSRC { goodbyes.append(bye(of: stream, at: now)) }
      guard let incoming = stream.incoming, next?.continuesReceiving(stream.parameters) != true else { continue }
      incoming.flush()
      lastOutput += incoming.takeOutput(at: now).map { .received($0, on: stream.id) }
      retired += incoming.knownSSRCs
    }
    streams = wanted.map { parameters in
      let known = streams.first { $0.id == parameters.id && $0.kind == parameters.format.codec.kind }
      known?.update(parameters)
      return known ?? MediaStream(parameters, at: now)
    }
    sending.use(streams.compactMap(\.sender))
    router.use(streams.filter { $0.incoming != nil }, retiring: retired)
    findNextReport()
    return goodbyes
  }

  package func send(_ batch: PacketBatch, as ssrc: UInt32, at now: Instant) {
    guard sending.enqueue(batch, as: ssrc, at: now) == .started else { return }
    // A report ahead of the first packet lets the receiver align the tracks from the start.
    streams.first { $0.sender?.ssrc == ssrc }?.nextReport = now
    nextReport = now
  }

  /// The last that `pathChanged` has told of.
  package func path(of ssrc: UInt32) -> PathReport? { sending.path(of: ssrc) }

  package func expectREMBDips(from now: Instant) { sending.expectREMBDips(from: now) }

  /// For a connection that has moved to another path.
  package func forgetPath() { sending.forgetPath() }

  /// Nil asks for one on every stream.
  package func requestKeyFrame(on id: StreamID? = nil) {
    for stream in router.streams where id == nil || stream.id == id { stream.incoming?.receiver.requestKeyFrame() }
  }

  /// Tells the far end, by REMB, the most video that can be passed on from here.
  package func limitIncomingVideo(to rate: Int?) { receiveControl.onwardLimit = rate }

  package func receive(_ packet: Span<UInt8>, at now: Instant) {
    if isRTCP(packet) {
      for part in RTCPPacket.parse(compound: packet) { receive(part, at: now) }
    } else if let header = RTPHeader(parsing: packet) {
      receive(header, in: packet, at: now)
    }
  }

  /// Gives up every gap, so that the packets behind them are not lost when the connection ends.
  package func stopWaitingForGaps() {
    for stream in router.streams { stream.incoming?.flush() }
  }

  package func takeEvents(at now: Instant) -> [Event] {
    var events: [Event] = []
    if !lastOutput.isEmpty { swap(&events, &lastOutput) }
    for stream in router.streams {
      for batch in stream.incoming?.takeOutput(at: now) ?? [] { events.append(.received(batch, on: stream.id)) }
    }
    sending.addEvents(to: &events, at: now)
    return events
  }

  /// Replaces `packet` with the next RTP or RTCP packet that is due, and says whether there was one.
  package func writeNextPacket(to packet: inout [UInt8], at now: Instant) -> Bool {
    packet.removeAll(keepingCapacity: true)
    return writeControl(to: &packet, at: now) || sending.writeNextPacket(to: &packet, at: now)
  }

  package func goodbyes(at now: Instant) -> [[UInt8]] { streams.filter(\.isActive).map { bye(of: $0, at: now) } }

  // MARK: Receiving

  private func receive(_ header: RTPHeader, in packet: Span<UInt8>, at now: Instant) {
    guard let stream = router.stream(for: header, in: packet), let incoming = stream.incoming else {
      if !header.payload.isEmpty { unclaimedPackets += 1 }
      // Unless it is reported as received, the far end's congestion control takes it for lost.
      guard let extensions = router.streams.first?.parameters.extensions else { return }
      return receiveControl.arrived(extensions.read(from: packet, header: header).stamp, from: header.ssrc, at: now)
    }
    let lostBefore = incoming.receiver.packetsLost
    let (stamp, timing) = stream.parameters.extensions.read(from: packet, header: header)
    if incoming.receiver.accepts(header) { incoming.receiver.note(timing, timestamp: header.timestamp) }
    incoming.receive(header, payload: packet.extracting(header.payload), at: now)
    incoming.receiver.keepInStep(with: &timeline)
    receiveControl.arrived(stamp, from: header.ssrc, at: now)
    guard stream.kind == .video else { return }
    let newlyLost = incoming.receiver.packetsLost - lostBefore
    receiveControl.videoArrived(stamp, bytes: header.payload.count, newlyLost: newlyLost, ntp: ntp, at: now)
  }

  private func receive(_ part: RTCPPacket, at now: Instant) {
    sending.receive(part.content, at: now)
    guard case .report(let info?, _) = part.content else { return }
    let receiver = router.streams.lazy.compactMap(\.incoming?.receiver).first { $0.ssrc == part.sender }
    receiver?.receive(info, timeline: &timeline, at: now)
  }

  // MARK: Reports and feedback

  /// Feedback about the whole transport travels with one stream. REMB needs that to be video.
  private var feedbackStream: MediaStream? {
    var found: MediaStream?
    for stream in router.streams where stream.incoming?.receiver.ssrc != nil {
      if stream.kind == .video { return stream }
      found = found ?? stream
    }
    return found
  }

  private func writeControl(to packet: inout [UInt8], at now: Instant) -> Bool {
    let isReportDue = nextReport.map { now >= $0 } == true
    guard isReportDue || !router.streams.isEmpty else { return false }
    let carrier = feedbackStream
    for stream in streams where stream.isActive {
      var feedback = stream.incoming?.receiver.takeFeedback(at: now) ?? []
      if stream === carrier { addTransportFeedback(to: &feedback, hasREMB: stream.parameters.hasREMB, at: now) }
      guard !feedback.isEmpty || now >= stream.nextReport else { continue }
      stream.writeCompound(adding: feedback, cname: cname, ntp: ntp, to: &packet, at: now)
      return true
    }
    if isReportDue { findNextReport() }
    return false
  }

  private func addTransportFeedback(to feedback: inout [RTCPPacket.Content], hasREMB: Bool, at now: Instant) {
    if let rate = receiveControl.takeEstimate(at: now), hasREMB {
      let sources = router.streams.filter { $0.kind == .video }.compactMap(\.incoming?.receiver.ssrc)
      feedback.append(.remb(rate, sources: sources))
    }
    if feedback.isEmpty, let arrivals = receiveControl.takeTransportFeedback(at: now) {
      feedback.append(.transportFeedback(arrivals))
    }
  }

  private func findNextReport() { nextReport = streams.lazy.filter(\.isActive).map(\.nextReport).min() }

  private func bye(of stream: MediaStream, at now: Instant) -> [UInt8] {
    var packet: [UInt8] = []
    stream.writeCompound(adding: [.bye], cname: cname, ntp: ntp, to: &packet, at: now)
    return packet
  }
}
