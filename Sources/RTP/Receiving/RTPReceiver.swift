import Basics

/// Receives one SSRC, and yields its payloads in order. Video comes out only where a decoder can follow it.
final class RTPReceiver {
  var parameters: StreamParameters
  private(set) var ssrc: UInt32?
  private var sequences = SequenceUnwrapper()
  private var record: ReceptionRecord
  private var reorder = ReorderBuffer()
  private var losses: LossTracker
  private var clock: RemoteClock
  private var lastReportedTimestamp: UInt32?
  private var keyFrameRequests = KeyFrameThrottle()
  private var awaitsKeyFrame = true
  private var keyFrameTimestamp: UInt32?
  /// Of the last packet that was passed on or dropped.
  private var lastPacket: (timestamp: UInt32, isMarked: Bool)?
  private var preamble: H264Preamble
  private var lacksParameterSets = false
  private var unreportedLoss = 0
  private var drops = DropCounts()
  private var output: [PacketBatch] = []
  private var counts: InboundStatistics
  /// By the SSRCs that came before this one.
  private var packetsLostEarlier = 0

  init(_ parameters: StreamParameters) {
    self.parameters = parameters
    ssrc = parameters.remoteSSRC
    losses = LossTracker(canAsk: parameters.hasNACK)
    record = ReceptionRecord(rate: parameters.format.codec.clockRate)
    clock = RemoteClock(rate: parameters.format.codec.clockRate, isTrusted: parameters.keepsTrueTimes)
    preamble = H264Preamble(
      described: ([parameters.format] + parameters.alternatives).compactMap(\.parameterSets).first)
    counts = InboundStatistics(mediaCodec: parameters.format.codec)
  }

  private var kind: MediaKind { parameters.format.codec.kind }
  private var maxWait: Duration { losses.maxWait }
  var packetsLost: Int { packetsLostEarlier + record.packetsLost }
  var hasStarted: Bool { sequences.highest != nil }

  var statistics: InboundStatistics {
    var statistics = counts
    statistics.packetsLost = packetsLost
    statistics.jitter = record.jitter
    return statistics
  }

  var deadline: Instant? {
    earliest(
      reorder.isEmpty ? nil : reorder.deadline(waiting: maxWait),
      ssrc == nil ? nil : earliest(keyFrameRequests.deadline, losses.deadline))
  }

  /// For the SSRC that takes this one's place. The statistics run on, and known parameter sets stay.
  func makeSuccessor() -> RTPReceiver {
    let successor = RTPReceiver(parameters)
    successor.counts = counts
    successor.packetsLostEarlier = packetsLost
    successor.preamble = preamble
    successor.preamble.discardOpenUnit()
    return successor
  }

  /// The first source to send is the stream, whatever the description declared.
  func accepts(_ header: RTPHeader) -> Bool {
    hasStarted ? header.ssrc == ssrc : parameters.codec(ofPayloadType: header.payloadType) != nil
  }

  /// For packets that were meant for this stream, and are not given to it.
  func count(_ reason: MediaDrop.Reason, packets: Int = 1) { drops.add(kind, reason, count: packets) }

  func receive(_ header: RTPHeader, payload: Span<UInt8>, at now: Instant) {
    guard let original = parameters.payloadType(repairedBy: header.payloadType) else {
      ssrc = header.ssrc
      return accept(header, payload: payload, isRepair: false, at: now)
    }
    // A repair starts with the original sequence number. One that is empty only probes the path.
    guard hasStarted, let sequence = payload.bigEndian(UInt16.self, at: 0) else { return }
    var header = header
    header.sequence = sequence
    header.payloadType = original
    accept(header, payload: payload.extracting(droppingFirst: 2), isRepair: true, at: now)
  }

  private func accept(_ header: RTPHeader, payload: Span<UInt8>, isRepair: Bool, at now: Instant) {
    let highest = sequences.highest
    let sequence = sequences.unwrap(header.sequence)
    let wasAsked = losses.arrived(
      sequence, after: highest, isRepair: isRepair || parameters.format.rtxPayloadType == nil, at: now)
    counts.packetsReceived += 1
    counts.bytesReceived += payload.count
    if wasAsked { counts.retransmittedPacketsReceived += 1 }
    if !isRepair { record.packetArrived(sequence: sequence, timestamp: header.timestamp, isResent: wasAsked, at: now) }
    if reorder.takeIfNext(sequence) {
      emit(header, payload: payload, arrival: now)
    } else {
      reorder.hold(
        ReorderBuffer.Held(header: header, payload: [UInt8](copying: payload), arrival: now), sequence: sequence)
    }
    release(at: now)
  }

  func receive(_ info: SenderInfo, timeline: inout SenderTimeline, at now: Instant) {
    counts.reportsReceived += 1
    record.senderReportArrived(info, at: now)
    // aiortc states the time of its last packet, so a report that repeats a timestamp is stale.
    guard info.ntpTime != 0, info.timestamp != lastReportedTimestamp else { return }
    lastReportedTimestamp = info.timestamp
    let time = timeline.localTime(ofNTP: info.ntpTime, receivedAt: now)
    clock.senderReported(timestamp: info.timestamp, at: time, isVouchedFor: timeline.isConfirmed)
    if clock.isConfirmed { timeline.isConfirmed = true }
  }

  func requestKeyFrame() {
    if kind == .video { keyFrameRequests.request() }
  }

  func stopWaitingForGaps() { release(at: Instant(nanoseconds: .max)) }

  func takeOutput(at now: Instant) -> [PacketBatch] {
    release(at: now)
    if !drops.isEmpty {
      let anyClock = ClockReference(timestamp: 0, time: now, rate: kind.clockRate)
      if output.isEmpty { output.append(PacketBatch(codec: counts.mediaCodec, clock: anyClock)) }
      output[0].drops = drops.take()
    }
    defer { if !output.isEmpty { output = [] } }
    return output
  }

  func reportBlock(startingInterval: Bool, at now: Instant) -> ReportBlock? {
    ssrc.map { record.report(on: $0, startingInterval: startingInterval, at: now) }
  }

  func takeFeedback(at now: Instant) -> [RTCPPacket.Content] {
    guard let ssrc else { return [] }
    // A key frame that is asked for now is already held when the gap is given up.
    var needsKeyFrame = false
    let missing = losses.takeRequests(at: now) { needsKeyFrame = true }
    if needsKeyFrame { requestKeyFrame() }
    if !missing.isEmpty {
      counts.nackCount += 1
      return [.nack(media: ssrc, sequences: missing)]
    }
    guard keyFrameRequests.poll(at: now) else { return [] }
    if parameters.asksByFIR {
      counts.firCount += 1
      return [.fir(media: ssrc, serial: UInt8(truncatingIfNeeded: counts.firCount))]
    }
    counts.pliCount += 1
    return [.pli(media: ssrc)]
  }

  private func release(at now: Instant) {
    while !reorder.isEmpty, let (packet, lost) = reorder.release(at: now, waiting: maxWait) {
      if lost > 0 {
        unreportedLoss += lost
        awaitsKeyFrame = true
        preamble.discardOpenUnit()
        drops.add(kind, .lost, count: lost)
      }
      emit(packet.header, payload: packet.payload.span, arrival: packet.arrival)
    }
  }

  private func emit(_ header: RTPHeader, payload: Span<UInt8>, arrival: Instant) {
    // Padding uses up a sequence number, and is neither a frame nor a loss.
    guard !payload.isEmpty else { return }
    guard let codec = parameters.codec(ofPayloadType: header.payloadType) else {
      return drops.add(kind, .unknownFormat)
    }
    if codec != counts.mediaCodec { awaitsKeyFrame = true }
    guard codec != .h264 else { return emitH264(header, payload: payload, arrival: arrival) }
    let startsKeyFrame = codec == .opus || VP8Payload.startsKeyFrame(payload)
    pass(header, payload: payload, codec: codec, startsKeyFrame: startsKeyFrame, arrival: arrival)
  }

  private func emitH264(_ header: RTPHeader, payload: Span<UInt8>, arrival: Instant) {
    switch preamble.add(payload) {
    case .overflowed:
      drops.add(kind, .damaged)
    case .held:
      // A marker that ends the picture before must not be held with the unit that happens to carry it.
      guard header.isMarked, let lastPacket, !lastPacket.isMarked, lastPacket.timestamp == header.timestamp else {
        return
      }
      let filler = H264Payload.filler
      pass(header, payload: filler.span, codec: .h264, startsKeyFrame: false, arrival: arrival)
    case .ready(let picture):
      if picture.lacksParameterSets || picture.startsKeyFrame { lacksParameterSets = picture.lacksParameterSets }
      if !picture.units.isEmpty { passUnits(of: picture, header: header, arrival: arrival) }
      if !picture.includesPayload {
        pass(header, payload: payload, codec: .h264, startsKeyFrame: false, arrival: arrival)
      }
    }
  }

  private func passUnits(of picture: H264Preamble.Picture, header: RTPHeader, arrival: Instant) {
    var units = PacketBatch(codec: .h264, clock: ClockReference(timestamp: 0, time: arrival, rate: kind.clockRate))
    H264Payload.packetize(picture.units, into: &units)
    let bytes = units.bytes
    for (index, packet) in units.packets.enumerated() {
      var header = header
      header.isMarked = header.isMarked && picture.includesPayload && index == units.packets.count - 1
      pass(
        header, payload: bytes.span.extracting(packet.range), codec: .h264,
        startsKeyFrame: picture.startsKeyFrame && index == 0, arrival: arrival)
    }
  }

  private func pass(
    _ header: RTPHeader, payload: Span<UInt8>, codec: MediaCodec, startsKeyFrame: Bool, arrival: Instant
  ) {
    defer { lastPacket = (header.timestamp, header.isMarked) }
    let reference = clock.packetArrived(timestamp: header.timestamp, at: arrival)
    let startsKeyFrame = startsKeyFrame && (codec == .opus || header.timestamp != keyFrameTimestamp)
    if startsKeyFrame {
      awaitsKeyFrame = false
      keyFrameTimestamp = header.timestamp
      keyFrameRequests.satisfy()
    }
    guard !awaitsKeyFrame else {
      if header.timestamp != lastPacket?.timestamp {
        drops.add(kind, lacksParameterSets ? .noParameterSets : .noKeyFrame)
      }
      return requestKeyFrame()
    }
    if output.last?.codec != codec || output.last?.clock != reference {
      output.append(PacketBatch(codec: codec, clock: reference))
      // More of the frame is likely to follow.
      if codec.kind == .video, !header.isMarked { output[output.count - 1].reserve(packets: 4, of: payload.count) }
    }
    output[output.count - 1].append(
      payload, timestamp: header.timestamp, isMarked: header.isMarked, startsKeyFrame: startsKeyFrame,
      lostBefore: unreportedLoss)
    counts.mediaCodec = codec
    unreportedLoss = 0
  }
}
