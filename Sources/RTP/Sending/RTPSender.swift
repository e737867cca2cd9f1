import Basics

/// Sends one stream: queues shared payloads, gives each this connection's own header, and resends on request.
final class RTPSender {
  /// Beyond either bound, what waits is dropped and video starts again from a key frame.
  private static let maxBacklog = 4 << 20
  private static let maxWait = Duration.milliseconds(800)
  /// A viewer that overflows this often cannot take the stream, and goes without video for a while.
  private static let overflowInterval = Duration.seconds(4)
  private static let suspension = Duration.seconds(8)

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
  private var lastFIRSerial: UInt8?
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

  func enqueue(_ batch: PacketBatch, at now: Instant) {
    guard batch.codec == parameters.format.codec else { return }
    if kind == .video { offered.add(8 * batch.bytes.count, at: now) }
    if backlog > Self.maxBacklog || queue.first.map({ now - $0.since > Self.maxWait }) == true {
      dropBacklog(at: now)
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
    guard !batch.packets.isEmpty else { return }
    clock = batch.clock
    backlog += batch.bytes.count
    queue.append((batch, now))
  }

  /// Repairs go first. Returns nil if there was nothing after all.
  func writeNextPacket(to bytes: inout [UInt8], stamp: HeaderExtensions.Stamp, at now: Instant) -> (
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
    header.write(to: &bytes)
    parameters.extensions.write(stamp, to: &bytes)
    bytes.append(copying: batch.bytes.span.extracting(packet.range))
    if parameters.hasNACK {
      history.remember(
        SendHistory.Entry(header, stamp: stamp, bytes: batch.bytes, range: packet.range, sent: now))
    }
    sequence &+= 1
    statistics.packetsSent += 1
    statistics.bytesSent += packet.range.count
    if isAudio || packet.isMarked { statistics.framesSent += 1 }
    if !isAudio && packet.startsKeyFrame { statistics.keyFramesSent += 1 }

    nextInBatch += 1
    if nextInBatch == batch.packets.count {
      queue.popFirst()
      nextInBatch = 0
      backlog -= batch.bytes.count
    }
    return (header.sequence, packet.range.count, true)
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
      parameters.extensions.write(entry.stamp, to: &bytes)
      return false
    }
    header.payloadType = type
    header.sequence = rtxSequence
    header.ssrc = ssrc
    header.write(to: &bytes)
    parameters.extensions.write(stamp, to: &bytes)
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
