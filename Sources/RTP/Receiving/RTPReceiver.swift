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
  private var playoutDelay: PlayoutDelay?
  private var lastCapture: (timestamp: UInt32, ntpTime: UInt64)?
  private var keyFrameRequests = KeyFrameThrottle()
  private var awaitsKeyFrame = true
  private var keyFrameTimestamp: UInt32?
  /// Of the last packet that was passed on or dropped.
  private var lastPacket: (timestamp: UInt32, isMarked: Bool)?
  /// Of the last packet, with its payloader.
  private var codec: MediaCodec
  private var payloader: Payloader
  /// Those of earlier codecs, which may know parameter sets.
  private var idlePayloaders: [MediaCodec: Payloader] = [:]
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
    codec = parameters.format.codec
    payloader = parameters.makePayloader(for: codec)
    counts = InboundStatistics(parameters.format.codec)
  }

  private var kind: MediaKind { codec.kind }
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
    if codec != successor.codec { successor.change(to: codec) }
    successor.payloader = payloader
    payloader.noteLoss()
    return successor
  }

  /// The first source to send is the stream, whatever the description declared.
  func accepts(_ header: RTPHeader) -> Bool {
    hasStarted ? header.ssrc == ssrc : parameters.carriesMedia(header.payloadType)
  }

  /// For packets that were meant for this stream, and are not given to it.
  func count(_ reason: MediaDrop.Reason, packets: Int = 1) { drops.add(kind, reason, count: packets) }

  func receive(_ header: RTPHeader, payload: Span<UInt8>, at now: Instant) {
    guard let original = parameters.payloadType(repairedBy: header.payloadType) else {
      ssrc = header.ssrc
      return accept(header, payload: payload, isRetransmission: false, at: now)
    }
    // A retransmission starts with the original sequence number. One that is empty only probes the path.
    guard hasStarted, let sequence = payload.bigEndian(UInt16.self, at: 0) else { return }
    var header = header
    header.sequence = sequence
    header.payloadType = original
    accept(header, payload: payload.extracting(droppingFirst: 2), isRetransmission: true, at: now)
  }

  private func accept(_ header: RTPHeader, payload: Span<UInt8>, isRetransmission: Bool, at now: Instant) {
    let highest = sequences.highest
    let sequence = sequences.unwrap(header.sequence)
    let wasAsked = losses.arrived(
      sequence, after: highest, isRepair: isRetransmission || parameters.format.rtxPayloadType == nil, at: now)
    counts.packetsReceived += 1
    counts.bytesReceived += payload.count
    if wasAsked { counts.retransmittedPacketsReceived += 1 }
    if !isRetransmission {
      record.packetArrived(sequence: sequence, timestamp: header.timestamp, isResent: wasAsked, at: now)
    }
    if kind == .audio, parameters.isRED(header.payloadType), !payload.isEmpty {
      unwrapRED(header, payload: payload, sequence: sequence, at: now)
    } else {
      order(header, payload: payload, sequence: sequence, at: now)
    }
  }

  /// Copies carry no sequence numbers. Every known sender copies the packets just before.
  private func unwrapRED(_ header: RTPHeader, payload: Span<UInt8>, sequence: Int64, at now: Instant) {
    guard let blocks = RED.blocks(in: payload) else { return drops.add(kind, .damaged) }
    for (index, block) in blocks.enumerated() {
      let distance = Int64(blocks.count - 1 - index)
      if distance > 0 {
        guard !block.range.isEmpty, losses.recover(sequence - distance) else { continue }
        counts.packetsRecovered += 1
      }
      var header = header
      header.payloadType = block.payloadType
      header.timestamp &-= block.timestampOffset
      order(header, payload: payload.extracting(block.range), sequence: sequence - distance, at: now)
    }
  }

  private func order(_ header: RTPHeader, payload: Span<UInt8>, sequence: Int64, at now: Instant) {
    if (parameters.skipsAudioReordering && kind == .audio) || reorder.takeIfNext(sequence) {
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

  /// Lets video follow the sound while there are no credible reports.
  func keepInStep(with timeline: inout SenderTimeline) {
    if kind == .audio { timeline.soundLead = clock.lead } else { clock.soundLead = timeline.soundLead }
  }

  /// What the extensions of a packet with that timestamp said. It holds until a later one says otherwise.
  func note(_ timing: HeaderExtensions.Timing, timestamp: UInt32) {
    if let delay = timing.playoutDelay { playoutDelay = delay }
    if let time = timing.captureTime { lastCapture = (timestamp, time) }
  }

  func requestKeyFrame() {
    if kind == .video { keyFrameRequests.request() }
  }

  func stopWaitingForGaps() { release(at: Instant(nanoseconds: .max)) }

  func takeOutput(at now: Instant) -> [PacketBatch] {
    release(at: now)
    if !drops.isEmpty {
      if output.isEmpty { output.append(emptyBatch(at: now)) }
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
        payloader.noteLoss()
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
    if codec != self.codec { change(to: codec) }
    switch payloader.inspect(payload) {
    case .pass(let startsKeyFrame):
      pass(header, payload: payload, startsKeyFrame: startsKeyFrame, arrival: arrival)
    case .damaged:
      drops.add(kind, .damaged)
    case .held:
      // A marker that ends the frame before must not be held with the payload that happens to carry it.
      guard header.isMarked, let lastPacket, !lastPacket.isMarked, lastPacket.timestamp == header.timestamp else {
        return
      }
      let filler = payloader.filler
      pass(header, payload: filler.span, startsKeyFrame: false, arrival: arrival)
    case .insert(let data, let includesPayload, let startsKeyFrame):
      var first = header
      first.isMarked = header.isMarked && includesPayload
      packetizeAndPass(data, header: first, startsKeyFrame: startsKeyFrame, arrival: arrival)
      if !includesPayload { pass(header, payload: payload, startsKeyFrame: false, arrival: arrival) }
    }
  }

  /// A sender may go over to any format that was negotiated.
  private func change(to new: MediaCodec) {
    if new.clockRate != codec.clockRate {
      packetsLostEarlier += record.packetsLost
      record = ReceptionRecord(rate: new.clockRate)
      clock = RemoteClock(rate: new.clockRate, isTrusted: parameters.keepsTrueTimes)
    }
    idlePayloaders[codec] = payloader
    payloader = idlePayloaders.removeValue(forKey: new) ?? parameters.makePayloader(for: new)
    codec = new
    awaitsKeyFrame = true
  }

  /// The header's marker goes on the last packet.
  private func packetizeAndPass(_ data: [UInt8], header: RTPHeader, startsKeyFrame: Bool, arrival: Instant) {
    var batch = emptyBatch(at: arrival)
    payloader.packetize(data, isKeyFrame: startsKeyFrame, into: &batch)
    let bytes = batch.bytes
    for (index, packet) in batch.packets.enumerated() {
      var header = header
      header.isMarked = header.isMarked && index == batch.packets.count - 1
      pass(
        header, payload: bytes.span.extracting(packet.range), startsKeyFrame: startsKeyFrame && index == 0,
        arrival: arrival)
    }
  }

  private func emptyBatch(at now: Instant) -> PacketBatch {
    PacketBatch(codec: codec, clock: ClockReference(timestamp: 0, time: now, rate: codec.clockRate))
  }

  private func pass(_ header: RTPHeader, payload: Span<UInt8>, startsKeyFrame: Bool, arrival: Instant) {
    defer { lastPacket = (header.timestamp, header.isMarked) }
    let reference = clock.packetArrived(timestamp: header.timestamp, at: arrival)
    let startsKeyFrame = startsKeyFrame && (kind == .audio || header.timestamp != keyFrameTimestamp)
    if startsKeyFrame {
      awaitsKeyFrame = false
      keyFrameTimestamp = header.timestamp
      keyFrameRequests.satisfy()
    }
    guard !awaitsKeyFrame else {
      if header.timestamp != lastPacket?.timestamp {
        drops.add(kind, payloader.lacksParameterSets ? .noParameterSets : .noKeyFrame)
      }
      return requestKeyFrame()
    }
    if output.last?.codec != codec || output.last?.clock != reference {
      var batch = PacketBatch(codec: codec, clock: reference)
      batch.playoutDelay = playoutDelay
      batch.captureClock = lastCapture.map { NTPClock(ntpTime: $0.ntpTime, at: reference.time(of: $0.timestamp)) }
      output.append(batch)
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

extension StreamParameters {
  fileprivate func makePayloader(for codec: MediaCodec) -> Payloader {
    let formats = ([format] + alternatives).filter { $0.codec == codec }
    return Payloader.make(for: codec, parameterSets: formats.compactMap(\.parameterSets).first)
  }
}
