import Basics

/// Sends one stream: queues shared payloads, and gives each this connection's own header.
struct RTPSender {
  /// The most that waits to be sent. Beyond it video starts again from a key frame.
  static let largestBacklog = 4 << 20

  let parameters: StreamParameters
  private var queue = Queue<PacketBatch>()
  private var nextInBatch = 0
  private var backlog = 0
  private var awaitsKeyFrame = true
  private var sequence: UInt16
  private var clock: ClockReference?
  private var lastFIRSerial: UInt8?
  private var wantsKeyFrame = false
  private(set) var statistics: OutboundStatistics

  init(_ parameters: StreamParameters) {
    self.parameters = parameters
    sequence = parameters.firstSequence
    statistics = OutboundStatistics(codec: parameters.format.codec)
  }

  var hasPacket: Bool { !queue.isEmpty }
  var hasStarted: Bool { clock != nil }

  mutating func enqueue(_ batch: PacketBatch) {
    guard batch.codec == parameters.format.codec else { return }
    if backlog > Self.largestBacklog { dropBacklog() }
    var batch = batch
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
    queue.append(batch)
  }

  mutating func writeNextPacket(to bytes: inout [UInt8]) {
    guard let batch = queue.first else { return }
    let packet = batch.packets[nextInBatch]
    let isAudio = batch.codec == .opus
    // A gap in audio stays visible, so that the receiver conceals it. Video resumes at a key frame instead.
    if isAudio && statistics.packetsSent > 0 { sequence &+= UInt16(min(packet.lostBefore, 16)) }
    RTPHeader(
      isMarked: packet.isMarked, payloadType: parameters.format.payloadType, sequence: sequence,
      timestamp: packet.timestamp &+ parameters.timestampOffset, ssrc: parameters.localSSRC
    ).write(to: &bytes)
    bytes.append(copying: batch.bytes.span.extracting(packet.range))
    sequence &+= 1
    statistics.packetsSent += 1
    statistics.bytesSent += packet.range.count
    if isAudio || packet.isMarked { statistics.framesSent += 1 }
    if !isAudio && packet.startsKeyFrame { statistics.keyFramesSent += 1 }

    nextInBatch += 1
    if nextInBatch == batch.packets.count {
      queue.popFirst()
      (nextInBatch, backlog) = (0, backlog - batch.bytes.count)
    }
  }

  func senderInfo(ntpTime: UInt64, at now: Instant) -> SenderInfo? {
    clock.map {
      SenderInfo(
        ntpTime: ntpTime, timestamp: $0.timestamp(at: now) &+ parameters.timestampOffset,
        packetCount: UInt32(truncatingIfNeeded: statistics.packetsSent),
        byteCount: UInt32(truncatingIfNeeded: statistics.bytesSent))
    }
  }

  /// Acts on the parts of an RTCP packet that name this stream.
  mutating func receive(_ content: RTCPPacket.Content, ntpTime: UInt64) {
    switch content {
    case .report(_, let blocks):
      for block in blocks where block.ssrc == parameters.localSSRC { receive(block, ntpTime: ntpTime) }
    case .pictureLoss(parameters.localSSRC):
      statistics.pliCount += 1
      wantsKeyFrame = true
    case .fullIntraRequest(parameters.localSSRC, let serial):
      statistics.firCount += 1
      // A repeated serial number is the same request again (RFC 5104 §4.3.1.2).
      wantsKeyFrame = wantsKeyFrame || serial != lastFIRSerial
      lastFIRSerial = serial
    default:
      break
    }
  }

  mutating func takeKeyFrameRequest() -> Bool {
    defer { wantsKeyFrame = false }
    return wantsKeyFrame
  }

  private mutating func receive(_ block: ReportBlock, ntpTime: UInt64) {
    guard block.highestSequence != 0 else { return }  // Sent ahead of any media, as Kurento needs.
    statistics.packetsLost = max(0, Int(block.packetsLost))
    statistics.fractionLost = Double(block.fractionLost) / 256
    guard block.lastSenderReport != 0 else { return }
    let elapsed = UInt32(truncatingIfNeeded: ntpTime >> 16) &- block.lastSenderReport &- block.delaySinceSenderReport
    statistics.roundTripTime = .ticks(Int64(Int32(truncatingIfNeeded: elapsed).clamped(to: 0...10 << 16)), rate: 65536)
  }

  private mutating func dropBacklog() {
    statistics.packetsDiscardedOnSend -= nextInBatch
    while let batch = queue.popFirst() { statistics.packetsDiscardedOnSend += batch.packets.count }
    (nextInBatch, backlog, awaitsKeyFrame) = (0, 0, true)
  }
}
