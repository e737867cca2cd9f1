import Basics
import CFFmpeg
import RTP

/// Takes the frames out of a camera's RTP, for the formats that most cameras send.
///
/// FFmpeg can do that too. It takes several times as long, and holds each picture back until the next one begins.
final class RTSPUnpacker {
  enum Joiner {
    case nalUnits(AccessUnitJoiner)
    case aac(AACPayload)
    /// G.711 and Opus.
    case wholeFrames
  }

  private var joiners: [Joiner]
  private var timeline: CameraTimeline
  private var ready = Queue<Packet>()
  private var ended: Set<Int> = []
  private var warnings: DropWarnings

  /// A track's index is that of its stream, and its rate that of the stream's time base.
  init(tracks: [(joiner: Joiner, rate: Int, start: UInt32?)], name: String) {
    warnings = DropWarnings(outcome: "of \(name.quoted) is left out")
    timeline = CameraTimeline(tracks: tracks.map { ($0.rate, $0.start) })
    joiners = tracks.map(\.joiner)
  }

  /// Whether the camera has said goodbye on every track.
  var hasEnded: Bool { ended.count == joiners.count }

  func takeFrame() -> Packet? { ready.popFirst() }

  /// Takes RTP or RTCP.
  func add(_ packet: Span<UInt8>, on track: Int) {
    guard !isRTCP(packet) else { return addControl(packet, on: track) }
    guard let header = RTPHeader(parsing: packet), !header.payload.isEmpty else { return }
    let payload = packet.extracting(header.payload)
    // Taken out, so that its buffer has one owner and is not copied.
    switch exchange(&joiners[track], with: .wholeFrames) {
    case .nalUnits(var joiner):
      let isWhole = joiner.add(payload, of: header) { emit($0, at: $1, on: track, isKeyFrame: $2) }
      if !isWhole { warn(of: .video) }
      joiners[track] = .nalUnits(joiner)
    case .aac(var joiner):
      let frames = joiner.frames(in: payload, timestamp: header.timestamp)
      for (index, frame) in (frames ?? []).enumerated() {
        emit(frame, at: header.timestamp &+ UInt32(index) * AACPayload.frameLength, on: track)
      }
      if frames == nil { warn(of: .audio) }
      joiners[track] = .aac(joiner)
    case .wholeFrames:
      var frame: [UInt8] = []
      frame.append(copying: payload)
      emit(frame, at: header.timestamp, on: track)
    }
  }

  private func addControl(_ compound: Span<UInt8>, on track: Int) {
    for part in RTCPPacket.parse(compound: compound) {
      if case .report(let info?, _) = part.content { timeline.note(info, on: track) }
      if part.content == .bye { ended.insert(track) }
    }
  }

  private func emit(_ frame: [UInt8], at timestamp: UInt32, on track: Int, isKeyFrame: Bool = true) {
    let packet = Packet(frame, time: .zero)
    packet.pointer.pointee.stream_index = Int32(track)
    packet.pointer.pointee.pts = timeline.ticks(of: timestamp, on: track)
    packet.pointer.pointee.dts = SHIM_NO_TIMESTAMP
    packet.pointer.pointee.flags = isKeyFrame ? AV_PKT_FLAG_KEY : 0
    packet.hasSenderTime = timeline.hasReport(on: track)
    ready.append(packet)
  }

  private func warn(of kind: MediaKind) {
    if let warning = warnings.warning(for: MediaDrop(kind, .damaged), at: .now) { Log.warning(warning) }
  }
}
