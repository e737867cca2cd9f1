import Basics

/// What comes in on one section, or one simulcast layer of it: one SSRC at a time, as one stream.
///
/// A sender may go on under a new SSRC, as an encoder that restarts does. Its packets wait until the old SSRC has fallen
/// silent, so that a second sender beside the first cannot take the stream over.
final class IncomingStream {
  private static let silenceBeforeSwitch = Duration.milliseconds(250)
  /// A packet of the old SSRC that comes this much after the new one's first is not just late.
  private static let maxReordering = Duration.milliseconds(100)
  private static let maxWaitingPackets = 1024

  private(set) var receiver: RTPReceiver
  private var rtxSSRC: UInt32?
  private var lastArrival = Instant.zero
  /// All of one other SSRC.
  private var waiting: [ReorderBuffer.Held] = []
  private var rewriter = TimestampRewriter()
  private var earlierOutput: [PacketBatch] = []

  init(_ parameters: StreamParameters) { receiver = RTPReceiver(parameters) }

  var parameters: StreamParameters { receiver.parameters }

  var deadline: Instant? { earliest(receiver.deadline, switchTime) }

  private var switchTime: Instant? { waiting.first.map { max($0.arrival, lastArrival) + Self.silenceBeforeSwitch } }

  /// Whether it has had packets from that SSRC.
  func knows(_ ssrc: UInt32) -> Bool {
    (receiver.hasStarted && ssrc == receiver.ssrc) || ssrc == rtxSSRC || ssrc == waiting.first?.header.ssrc
  }

  func declares(_ ssrc: UInt32) -> Bool { ssrc == parameters.remoteSSRC || ssrc == parameters.remoteRTXSSRC }

  /// Nil before the first packet.
  var silentSince: Instant? { receiver.hasStarted ? lastArrival : nil }

  var knownSSRCs: [UInt32] { [receiver.ssrc, rtxSSRC].compactMap { $0 } }

  func receive(_ header: RTPHeader, payload: Span<UInt8>, at now: Instant) {
    if parameters.payloadType(repairedBy: header.payloadType) != nil {
      rtxSSRC = header.ssrc
      receiver.receive(header, payload: payload, at: now)
    } else if receiver.accepts(header) {
      lastArrival = now
      if let first = waiting.first, now - first.arrival > Self.maxReordering { discardWaiting() }
      receiver.receive(header, payload: payload, at: now)
    } else if !payload.isEmpty {
      holdForSwitch(header, payload: payload, at: now)
    }
  }

  /// For the end of the stream: nothing more is waited for.
  func flush() {
    if let first = waiting.first, lastArrival <= first.arrival { switchSource() } else { discardWaiting() }
    receiver.stopWaitingForGaps()
  }

  func takeOutput(at now: Instant) -> [PacketBatch] {
    if let switchTime, now >= switchTime { switchSource() }
    let output = rewrittenOutput(at: now)
    guard !earlierOutput.isEmpty else { return output }
    defer { earlierOutput = [] }
    return earlierOutput + output
  }

  private func holdForSwitch(_ header: RTPHeader, payload: Span<UInt8>, at now: Instant) {
    guard parameters.carriesMedia(header.payloadType) else { return receiver.count(.unknownFormat) }
    guard waiting.count < Self.maxWaitingPackets, waiting.first?.header.ssrc ?? header.ssrc == header.ssrc else {
      return receiver.count(.otherSource)
    }
    waiting.append(ReorderBuffer.Held(header: header, payload: [UInt8](copying: payload), arrival: now))
  }

  private func discardWaiting() {
    guard !waiting.isEmpty else { return }
    receiver.count(.otherSource, packets: waiting.count)
    waiting = []
  }

  private func switchSource() {
    receiver.stopWaitingForGaps()
    earlierOutput += rewrittenOutput(at: lastArrival)
    rewriter.changeSource()
    receiver = receiver.makeSuccessor()
    let packets = waiting
    waiting = []
    for packet in packets { receive(packet.header, payload: packet.payload.span, at: packet.arrival) }
  }

  private func rewrittenOutput(at now: Instant) -> [PacketBatch] {
    var output = receiver.takeOutput(at: now)
    for index in output.indices { rewriter.rewrite(&output[index]) }
    return output
  }
}
