import Basics
import RTP

/// A sender and a receiver on simulated time, joined by a path that a test controls.
final class SimulatedCall {
  let sender: RTPSession
  let receiver: RTPSession
  var now = at(0)
  /// The delay of each packet towards the receiver, or nil to lose it.
  var path: ([UInt8]) -> Duration? = { _ in .milliseconds(10) }
  var returnPath: ([UInt8]) -> Duration? = { _ in .milliseconds(10) }
  private(set) var frames: [MediaKind: [(frame: EncodedFrame, arrival: Instant)]] = [:]
  private(set) var feedback: [[RTCPPacket]] = []
  var keyFrameRequests = 0
  private(set) var report = PathReport()

  private var packetizers = [
    MediaKind.audio: Packetizer(start: at(0)), .video: Packetizer(start: at(0)),
  ]
  private var assemblers = [MediaKind.audio: FrameAssembler(), .video: FrameAssembler()]
  private var inFlight: [(arrival: Instant, isForward: Bool, packet: [UInt8])] = []

  init(configure: (inout StreamParameters) -> Void = { _ in }) {
    func session(sends: Bool) -> RTPSession {
      let streams = [(MediaCodec.opus, 111 as UInt8, 10 as UInt32), (.vp8, 96, 20)].map { codec, type, ssrc in
        var stream = StreamParameters(
          id: StreamID(mid: codec.kind.rawValue), localSSRC: ssrc + (sends ? 0 : 1), remoteSSRC: ssrc + (sends ? 1 : 0),
          format: .init(codec: codec, payloadType: type),
          sends: sends, receives: !sends)
        (stream.firstSequence, stream.timestampOffset) = (1000, 0)
        configure(&stream)
        return stream
      }
      return RTPSession(
        streams: streams, cname: "test", ntp: NTPClock(wallTime: .seconds(sends ? 1_800_000_000 : 5), at: at(0)),
        at: at(0))
    }
    (sender, receiver) = (session(sends: true), session(sends: false))
  }

  func data(_ kind: MediaKind) -> [[UInt8]] { frames[kind, default: []].map(\.frame.data) }

  func send(_ frame: EncodedFrame, wantedRate: Int = 0) {
    var batch = packetizers[frame.codec.kind]!.packetize(frame)
    batch.wantedRate = Int32(wantedRate)
    send(batch)
  }

  func send(_ batch: PacketBatch) { sender.send(batch, as: batch.codec.kind == .audio ? 10 : 20, at: now) }

  func inject(_ packet: [UInt8]) { inFlight.append((now, true, packet)) }

  /// Moves time from one deadline to the next, as a loop would.
  func run(until end: Instant) {
    while true {
      step()
      let next = (inFlight.map(\.arrival) + [sender.deadline, receiver.deadline].compactMap { $0 }).min() ?? end
      if now >= end { return }
      now = min(max(next, now + .microseconds(100)), end)
    }
  }

  private func step() {
    let due = inFlight.filter { $0.arrival <= now }
    inFlight.removeAll { $0.arrival <= now }
    for (_, isForward, packet) in due {
      if isForward { receiver.receive(packet.span, at: now) } else { sender.receive(packet.span, at: now) }
    }
    for case .received(let batch, _) in receiver.takeEvents(at: now) {
      frames[batch.codec.kind, default: []] += assemblers[batch.codec.kind]!.assemble(batch).map { ($0, now) }
    }
    for event in sender.takeEvents(at: now) {
      if case .keyFrameRequested = event { keyFrameRequests += 1 }
      if case .pathChanged(let changed, 20) = event { report = changed }
    }
    var packet: [UInt8] = []
    while sender.writeNextPacket(to: &packet, at: now) {
      if let delay = path(packet) { inFlight.append((now + delay, true, packet)) }
    }
    while receiver.writeNextPacket(to: &packet, at: now) {
      feedback.append(RTCPPacket.parse(compound: packet.span))
      if let delay = returnPath(packet) { inFlight.append((now + delay, false, packet)) }
    }
  }
}

extension [UInt8] {
  var rtp: RTPHeader? { isRTCP(span) ? nil : RTPHeader(parsing: span) }
}
