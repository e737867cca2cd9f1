import Basics

/// Sends one stream: queues shared payloads, gives each this connection's own header, and resends on request.
final class RTPSender {
  /// Beyond either bound, what waits is dropped and video starts again from a key frame.
  private static let maxBacklog = 4 << 20
  private static let maxWait = Duration.milliseconds(800)
  /// A key frame takes the place of a backlog that would hold it up for longer.
  private static let maxWaitForKeyFrame = Duration.milliseconds(150)
  /// A viewer that overflows this often cannot take the stream, and goes without video for a while.
  private static let overflowInterval = Duration.seconds(4)
  private static let suspension = Duration.seconds(8)
  /// The most that a packet's last byte can count (RFC 3550 §5.1).
  private static let paddingSize = 255
  private static let paddingBit: UInt8 = 0x20
  /// The interval that the `abs-capture-time` draft suggests. A receiver works out the times between.
  private static let captureTimeInterval = Duration.seconds(1)

  let ssrc: UInt32
  let kind: MediaKind
  private var wantsKeyFrame = false
  private var queue = Queue<(batch: PacketBatch, since: Instant)>()
  private var nextInBatch = 0
  private var backlog = 0
  private var awaitsKeyFrame = true
  private var overflows: (count: Int, last: Instant) = (0, .zero)
  private var suspendedUntil: Instant?
  private var sequence: UInt16
  private var rtxSequence: UInt16
  private var history = SendHistory()
  private var clock: ClockReference?
  private var playoutDelay: PlayoutDelay?
  private var lastTimestamp: UInt32?
  private var nextCaptureTime = Instant.zero
  private var lastKeyFrame = Instant.zero
  private var red = REDEncoder()
  private var lastFIRSerial: UInt8?
  /// What the source says that it would send with no limit.
  private(set) var wantedRate = 0
  private(set) var parameters: StreamParameters
  private(set) var statistics: OutboundStatistics
  /// What the source gives it, whether or not that can be sent.
  private(set) var offered = RateMeter(window: .seconds(2))
  /// What the source was last told.
  var reportedPath = PathReport()

  init(_ parameters: StreamParameters) {
    ssrc = parameters.localSSRC
    kind = parameters.format.codec.kind
    self.parameters = parameters
    sequence = parameters.firstSequence
    rtxSequence = parameters.firstSequence
    statistics = OutboundStatistics(parameters.format.codec)
  }

  var hasPacket: Bool { !queue.isEmpty || history.hasRequest }
  var hasStarted: Bool { clock != nil }

  /// Padding goes on the RTX stream, where it cannot disturb the media's numbering.
  var canPad: Bool {
    parameters.rtxSSRC != nil && parameters.format.rtxPayloadType != nil
      && parameters.extensions.transportSequence != nil
  }

  /// Since when the next packet has waited. A repair comes before all others.
  var waitingSince: Instant { history.hasRequest ? .zero : queue.first?.since ?? .zero }

  /// Follows a new agreement. Sequence numbers and timestamps run on.
  func update(_ new: StreamParameters) {
    if !new.sends || new.format.payloadType != parameters.format.payloadType {
      discardQueue()
      history = SendHistory()
      reportedPath = PathReport()
    }
    let timestampOffset = parameters.timestampOffset
    parameters = new
    parameters.timestampOffset = timestampOffset
    statistics.mediaCodec = new.format.codec
  }

  /// `pathLimit` is in bits per second. With `isPathStalled` nothing gets through at all, which says nothing about whether the stream fits the path.
  func enqueue(_ batch: PacketBatch, pathLimit: Int?, isPathStalled: Bool, at now: Instant) {
    guard batch.codec == parameters.format.codec else { return }
    if kind == .video {
      offered.add(8 * batch.bytes.count, at: now)
      wantedRate = Int(batch.wantedRate)
    }
    guard !batch.packets.isEmpty else { return }
    if backlog > Self.maxBacklog || queue.first.map({ now - $0.since > Self.maxWait }) == true {
      if isPathStalled { discardQueue() } else { dropBacklog(at: now) }
    }
    if kind == .video, let pathLimit, batch.packets.first?.startsKeyFrame == true,
      Double(8 * backlog) > Double(pathLimit) * Self.maxWaitForKeyFrame.inSeconds
    {
      discardQueue()
      history.forget(sentBy: now)
    }
    if let suspendedUntil, now < suspendedUntil {
      statistics.packetsDiscardedOnSend += batch.packets.count
      return
    }
    var batch = batch
    if parameters.keepsTrueTimes { batch.restoreTimestamps() }
    if batch.packets.first?.lostBefore != 0 { awaitsKeyFrame = true }
    if awaitsKeyFrame {
      guard let start = batch.packets.firstIndex(where: \.startsKeyFrame) else {
        wantsKeyFrame = true
        return
      }
      if start > 0 { batch.packets.removeFirst(start) }
      awaitsKeyFrame = false
    }
    clock = batch.clock
    backlog += batch.bytes.count
    queue.append((batch, now))
  }

  /// Repairs go first. Returns nil if there was nothing after all.
  func writeNextPacket(to bytes: inout [UInt8], stamp: HeaderExtensions.Stamp, ntp: NTPClock, at now: Instant) -> (
    sequence: UInt16, newBytes: Int, usedStamp: Bool
  )? {
    var stamp = stamp
    // Once the far end reports on this SSRC, it knows the section (RFC 9143 §9.1).
    stamp.hasMID = statistics.packetsLost == nil
    if let entry = history.nextResend(at: now) { return (entry.sequence, 0, resend(entry, to: &bytes, stamp: stamp)) }
    guard let batch = queue.first?.batch else { return nil }
    let packet = batch.packets[nextInBatch]
    let isAudio = kind == .audio
    // A gap in audio stays visible, so that the receiver conceals it. Video resumes at a key frame instead.
    if isAudio && statistics.packetsSent > 0 { sequence &+= UInt16(min(packet.lostBefore, 16)) }
    let header = RTPHeader(
      isMarked: packet.isMarked, payloadType: parameters.format.payloadType, sequence: sequence,
      timestamp: packet.timestamp &+ parameters.timestampOffset, ssrc: parameters.localSSRC)
    let timing = timing(of: packet, in: batch, ntp: ntp, at: now)
    if red.copies > 0, let redType = parameters.format.redPayloadType {
      var outer = header
      outer.payloadType = redType
      outer.write(to: &bytes)
      parameters.extensions.write(stamp, timing, to: &bytes)
      red.write(batch.bytes[packet.range], of: header, to: &bytes)
    } else {
      header.write(to: &bytes)
      parameters.extensions.write(stamp, timing, to: &bytes)
      bytes.append(copying: batch.bytes.span.extracting(packet.range))
    }
    if parameters.hasNACK {
      history.remember(
        SendHistory.Entry(header, stamp: stamp, bytes: batch.bytes, range: packet.range, sent: now))
    }
    sequence &+= 1
    statistics.packetsSent += 1
    statistics.bytesSent += packet.range.count
    if isAudio || packet.isMarked { statistics.framesSent += 1 }
    if !isAudio && packet.startsKeyFrame {
      statistics.keyFramesSent += 1
      lastKeyFrame = now
    }

    nextInBatch += 1
    if nextInBatch == batch.packets.count {
      queue.popFirst()
      nextInBatch = 0
      backlog -= batch.bytes.count
    }
    return (header.sequence, packet.range.count, true)
  }

  /// Call it only if `canPad`.
  func writePadding(to bytes: inout [UInt8], stamp: HeaderExtensions.Stamp, at now: Instant) {
    guard let type = parameters.format.rtxPayloadType, let ssrc = parameters.rtxSSRC else { return }
    let timestamp = (clock?.timestamp(at: now) ?? 0) &+ parameters.timestampOffset
    RTPHeader(isMarked: false, payloadType: type, sequence: rtxSequence, timestamp: timestamp, ssrc: ssrc)
      .write(to: &bytes)
    parameters.extensions.write(stamp.onRTXStream, to: &bytes)
    bytes[0] |= Self.paddingBit
    bytes += repeatElement(0, count: Self.paddingSize - 1)
    bytes.append(UInt8(Self.paddingSize))
    rtxSequence &+= 1
    statistics.paddingBytesSent += Self.paddingSize
  }

  /// Resends keep no copies, so a stream that is repaired on request gets none either.
  func protect(againstLoss loss: Double, limit: Int?, at now: Instant) {
    if parameters.format.redPayloadType != nil, !parameters.hasNACK { red.adapt(toLoss: loss, limit: limit, at: now) }
  }

  /// The video goes on from a key frame: one that has been sent since, or else a new one.
  func giveUpRepairs(ofPacketsSentBy time: Instant) {
    history.forget(sentBy: time)
    let hasKeyFrame = (0..<queue.count).contains { queue[$0].batch.packets.contains(where: \.startsKeyFrame) }
    guard lastKeyFrame <= time, !hasKeyFrame else { return }
    discardQueue()
    wantsKeyFrame = true
  }

  /// A browser that only receives knows no round trip, and waits 100 ms before it repeats a request that failed. Its
  /// transport-cc reports tell of the loss sooner.
  func replace(_ lost: SentVideo, pathRate: Int, at now: Instant) { history.replace(lost, pathRate: pathRate, at: now) }

  func senderInfo(ntpTime: UInt64, at now: Instant) -> SenderInfo? {
    clock.map {
      SenderInfo(
        ntpTime: ntpTime, timestamp: $0.timestamp(at: now) &+ parameters.timestampOffset,
        packetCount: UInt32(truncatingIfNeeded: statistics.packetsSent),
        byteCount: UInt32(truncatingIfNeeded: statistics.bytesSent))
    }
  }

  /// Acts on the parts of an RTCP packet that name this stream.
  func receive(
    _ content: RTCPPacket.Content, ntpTime: UInt64, pathRate: @autoclosure () -> Int, at now: Instant
  ) {
    switch content {
    case .report(_, let blocks):
      for block in blocks where block.ssrc == parameters.localSSRC { receive(block, ntpTime: ntpTime) }
    case .nack(parameters.localSSRC, let sequences):
      statistics.nackCount += 1
      if !history.request(sequences, pathRate: pathRate(), roundTrip: statistics.roundTripTime, at: now) {
        statistics.nacksOverBudget += 1
      }
    case .pli(parameters.localSSRC):
      statistics.pliCount += 1
      wantsKeyFrame = true
    case .fir(parameters.localSSRC, let serial):
      statistics.firCount += 1
      // A repeated serial number is the same request again (RFC 5104 §4.3.1.2).
      wantsKeyFrame = wantsKeyFrame || serial != lastFIRSerial
      lastFIRSerial = serial
    default:
      break
    }
  }

  /// A viewer that goes without video costs the others no key frames.
  func takeKeyFrameRequest(at now: Instant) -> Bool {
    defer { wantsKeyFrame = false }
    return wantsKeyFrame && suspendedUntil.map { now >= $0 } != false
  }

  private func timing(of packet: PacketBatch.Packet, in batch: PacketBatch, ntp: NTPClock, at now: Instant)
    -> HeaderExtensions.Timing
  {
    // Without RTX a resend has to be the same to the byte, and the history keeps no timing.
    let resendsAsIs = parameters.hasNACK && parameters.format.rtxPayloadType == nil
    if resendsAsIs, batch.playoutDelay != playoutDelay { history = SendHistory() }
    playoutDelay = batch.playoutDelay
    var timing = HeaderExtensions.Timing(playoutDelay: playoutDelay)
    // Chromium reads it from a frame's first packet, which is the first with a new timestamp.
    defer { lastTimestamp = packet.timestamp }
    guard parameters.extensions.captureTime != nil, !resendsAsIs, packet.timestamp != lastTimestamp,
      now >= nextCaptureTime || kind == .video && packet.startsKeyFrame
    else { return timing }
    nextCaptureTime = now + Self.captureTimeInterval
    let captured = batch.clock.time(of: packet.timestamp)
    let time = (batch.captureClock ?? ntp).time(at: captured)
    timing.captureTime = time
    timing.captureClockOffset = Int64(truncatingIfNeeded: time &- ntp.time(at: captured))
    return timing
  }

  /// Without RTX the packet has to be the same to the byte, since SRTP encrypts it with the same keystream.
  private func resend(_ entry: SendHistory.Entry, to bytes: inout [UInt8], stamp: HeaderExtensions.Stamp)
    -> Bool
  {
    statistics.retransmittedPacketsSent += 1
    defer { bytes.append(copying: entry.bytes.span.extracting(entry.range)) }
    var header = RTPHeader(
      isMarked: entry.isMarked, payloadType: parameters.format.payloadType, sequence: entry.sequence,
      timestamp: entry.timestamp, ssrc: parameters.localSSRC)
    guard let type = parameters.format.rtxPayloadType, let ssrc = parameters.rtxSSRC else {
      header.write(to: &bytes)
      parameters.extensions.write(entry.stamp, .init(playoutDelay: playoutDelay), to: &bytes)
      return false
    }
    header.payloadType = type
    header.sequence = rtxSequence
    header.ssrc = ssrc
    header.write(to: &bytes)
    parameters.extensions.write(stamp.onRTXStream, .init(playoutDelay: playoutDelay), to: &bytes)
    bytes.append(bigEndian: entry.sequence)
    rtxSequence &+= 1
    return true
  }

  private func receive(_ block: ReportBlock, ntpTime: UInt64) {
    guard block.highestSequence != 0 else { return }  // Sent ahead of any media, as Kurento needs.
    statistics.packetsLost = max(0, Int(block.packetsLost))
    statistics.fractionLost = Double(block.fractionLost) / 256
    guard block.lastSenderReport != 0 else { return }
    let elapsed = UInt32(truncatingIfNeeded: ntpTime >> 16) &- block.lastSenderReport &- block.delaySinceSenderReport
    statistics.roundTripTime = .ticks(Int64(Int32(truncatingIfNeeded: elapsed).clamped(to: 0...10 << 16)), rate: 65536)
  }

  private func discardQueue() {
    statistics.packetsDiscardedOnSend -= nextInBatch
    while let (batch, _) = queue.popFirst() { statistics.packetsDiscardedOnSend += batch.packets.count }
    nextInBatch = 0
    backlog = 0
    awaitsKeyFrame = true
  }

  private func dropBacklog(at now: Instant) {
    discardQueue()
    overflows = (now - overflows.last < Self.overflowInterval ? overflows.count + 1 : 1, now)
    if overflows.count >= 3 { suspendedUntil = now + Self.suspension }
  }
}
