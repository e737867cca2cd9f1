import Basics

/// The RTP and RTCP of one connection, before encryption. It is told the time, and never touches a socket.
package struct RTPSession {
  package enum Event: Sendable {
    case received(PacketBatch)
    case keyFrameRequested
  }

  private struct Stream {
    let kind: MediaKind
    let ssrc: UInt32
    var sender: RTPSender?
    var receiver: RTPReceiver?
    var nextReport: Instant
  }

  private static let reportInterval = Duration.seconds(1)

  /// Audio first, which is the order of sending.
  private var streams: [Stream]
  private let name: String
  private let ntp: NTPClock
  private var timeline = SenderTimeline()
  private var pacer = Pacer()

  package init(streams: [StreamParameters], name: String, ntp: NTPClock, at now: Instant) {
    self.streams = streams.map {
      Stream(
        kind: $0.format.codec.kind, ssrc: $0.localSSRC, sender: $0.sends ? RTPSender($0) : nil,
        receiver: $0.receives ? RTPReceiver($0) : nil, nextReport: now + Self.reportInterval / 2)
    }.sorted { $0.kind == .audio && $1.kind == .video }
    (self.name, self.ntp) = (name, ntp)
  }

  /// When `takeEvents` and `writeNextPacket` next have work, if nothing arrives first.
  package var deadline: Instant? {
    streams.reduce(nil) { deadline, stream in
      let own = earliest(stream.receiver?.deadline, stream.sender?.hasPacket == true ? pacer.nextOpening : nil)
      return earliest(deadline, earliest(own, stream.nextReport))
    }
  }

  package var statistics: MediaStatistics {
    var statistics = MediaStatistics()
    for stream in streams {
      statistics.outbound[stream.kind] = stream.sender?.statistics
      statistics.inbound[stream.kind] = stream.receiver?.statistics
    }
    return statistics
  }

  package mutating func send(_ batch: PacketBatch, at now: Instant) {
    for index in streams.indices where streams[index].kind == batch.codec.kind {
      // A report ahead of the first packet lets the receiver align the tracks from the start.
      let hadStarted = streams[index].sender?.hasStarted
      streams[index].sender?.enqueue(batch)
      if streams[index].sender?.hasStarted != hadStarted { streams[index].nextReport = now }
    }
  }

  package mutating func requestKeyFrame() {
    for index in streams.indices { streams[index].receiver?.requestKeyFrame() }
  }

  package mutating func receive(_ packet: Span<UInt8>, at now: Instant) {
    if isRTCP(packet) {
      for part in RTCPPacket.parse(compound: packet) { receive(part, at: now) }
    } else if let header = RTPHeader(parsing: packet),
      let index = streams.firstIndex(where: { $0.receiver?.accepts(header) == true })
    {
      streams[index].receiver?.receive(header, payload: packet.extracting(header.payload), at: now)
    }
  }

  package mutating func takeEvents(at now: Instant) -> [Event] {
    var events: [Event] = []
    for index in streams.indices {
      for batch in streams[index].receiver?.takeOutput(at: now) ?? [] { events.append(.received(batch)) }
      if streams[index].sender?.takeKeyFrameRequest() == true { events.append(.keyFrameRequested) }
    }
    return events
  }

  /// Replaces `packet` with the next RTP or RTCP packet that is due, and says whether there was one.
  package mutating func writeNextPacket(to packet: inout [UInt8], at now: Instant) -> Bool {
    packet.removeAll(keepingCapacity: true)
    for index in streams.indices {
      let feedback = streams[index].receiver?.takeFeedback(at: now) ?? []
      if !feedback.isEmpty || now >= streams[index].nextReport {
        writeCompound(for: index, adding: feedback, to: &packet, at: now)
        return true
      }
      if streams[index].sender?.hasPacket == true, streams[index].kind == .audio || pacer.allowsPacket(at: now) {
        streams[index].sender?.writeNextPacket(to: &packet)
        pacer.sent(bytes: packet.count, at: now)
        return true
      }
    }
    return false
  }

  package mutating func goodbyes(at now: Instant) -> [[UInt8]] {
    streams.indices.map { index in
      var packet: [UInt8] = []
      writeCompound(for: index, adding: [.goodbye], to: &packet, at: now)
      return packet
    }
  }

  private mutating func receive(_ part: RTCPPacket, at now: Instant) {
    for index in streams.indices {
      streams[index].sender?.receive(part.content, ntpTime: ntp.time(at: now))
      if case .report(let info?, _) = part.content, streams[index].receiver?.ssrc == part.sender {
        streams[index].receiver?.receive(info, timeline: &timeline, at: now)
      }
    }
  }

  /// Kurento routes a compound by its first source, and drops one that opens with an empty report. So each is about
  /// one kind of media, and has a block even before media arrives.
  private mutating func writeCompound(
    for index: Int, adding extras: [RTCPPacket.Content], to packet: inout [UInt8], at now: Instant
  ) {
    let info = streams[index].sender?.senderInfo(ntpTime: ntp.time(at: now), at: now)
    let blocks = streams[index].receiver?.reportBlock(at: now).map { [$0] } ?? []
    for content in [.report(info, blocks), .name(name)] + extras {
      RTCPPacket(sender: streams[index].ssrc, content).write(to: &packet)
    }
    streams[index].nextReport = now + Self.reportInterval
  }
}
