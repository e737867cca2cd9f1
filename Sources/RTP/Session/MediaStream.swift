import Basics

/// The RTP of one section, both ways. It and its parts are classes, because Swift copies a large struct to read a field.
final class MediaStream {
  static let reportInterval = Duration.seconds(1)

  let id: StreamID
  let kind: MediaKind
  private(set) var parameters: StreamParameters
  private(set) var incoming: IncomingStream?
  var nextReport: Instant
  /// It outlasts a pause, since its SSRC has to go on with the next sequence number.
  private var anySender: RTPSender?

  init(_ parameters: StreamParameters, at now: Instant) {
    id = parameters.id
    kind = parameters.format.codec.kind
    self.parameters = parameters
    nextReport = now + Self.reportInterval / 2
    update(parameters)
  }

  var sender: RTPSender? { parameters.sends ? anySender : nil }
  var hasSent: Bool { anySender?.hasStarted == true }
  var isActive: Bool { parameters.sends || parameters.receives }

  var statistics: [TrackStatistics] {
    var tracks: [TrackStatistics] = []
    if let sender { tracks.append(TrackStatistics(parameters.sentTrack, on: id, outbound: sender.statistics)) }
    if let incoming {
      tracks.append(TrackStatistics(parameters.receivedTrack, on: id, inbound: incoming.receiver.statistics))
    }
    return tracks
  }

  func update(_ new: StreamParameters) {
    if new.localSSRC != parameters.localSSRC { anySender = nil }
    anySender?.update(new)
    if new.sends, anySender == nil { anySender = RTPSender(new) }

    if !new.continuesReceiving(parameters) { incoming = nil }
    incoming?.receiver.parameters = new
    if new.receives, incoming == nil { incoming = IncomingStream(new) }
    parameters = new
  }

  /// Kurento routes a compound by its first source, and drops one that opens with an empty report. So each is about
  /// one stream, and has a block even before media arrives.
  func writeCompound(
    adding extras: [RTCPPacket.Content], cname: String, ntp: NTPClock, to packet: inout [UInt8], at now: Instant
  ) {
    let info = sender?.senderInfo(ntpTime: ntp.time(at: now), at: now)
    let isRegular = now >= nextReport
    let blocks = incoming?.receiver.reportBlock(startingInterval: isRegular, at: now).map { [$0] } ?? []
    for content in [.report(info, blocks), .sdes(cname)] + extras {
      RTCPPacket(sender: parameters.localSSRC, content).write(to: &packet)
    }
    if isRegular { nextReport = now + Self.reportInterval }
  }
}
