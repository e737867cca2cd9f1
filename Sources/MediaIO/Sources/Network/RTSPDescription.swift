import Basics
import RTP

/// The tracks in a camera's SDP, and where each is controlled (RFC 2326 §C.1.1). FFmpeg reads what they mean.
struct RTSPDescription {
  private static let maxTracks = 16

  private(set) var controlURL: String
  private(set) var tracks: [RTSPTrack] = []

  init(_ sdp: String, base: String) {
    var sections: [[String]] = [[]]
    for line in sdp.split(whereSeparator: \.isNewline) {
      if line.hasPrefix("m=") { sections.append([]) }
      sections[sections.count - 1].append(line.trimmed)
    }
    controlURL = Self.control(in: sections[0]).flatMap { $0.contains("://") ? $0 : nil } ?? base
    for lines in sections.dropFirst().prefix(Self.maxTracks) {
      let fields = lines[0].dropFirst(2).split(separator: " ")
      guard fields.count >= 4, let kind = MediaKind(rawValue: String(fields[0])), let type = UInt8(fields[3]),
        type < 128
      else { continue }
      let url = Self.control(in: lines).map {
        $0.contains("://") ? $0 : controlURL + (controlURL.hasSuffix("/") ? "" : "/") + $0
      }
      tracks.append(
        RTSPTrack(kind: kind, controlURL: url ?? controlURL, statedPayloadType: type, payloadType: type, lines: lines))
    }
  }

  /// Whether there is no choice of tracks of these kinds, and `RTSPUnpacker` knows their formats.
  func isPlain(in kinds: Set<MediaKind>) -> Bool {
    let wanted = tracks.filter { kinds.contains($0.kind) }
    return Set(wanted.map(\.kind)).count == wanted.count && wanted.allSatisfy { $0.makeJoiner() != nil }
  }

  private static func control(in lines: [String]) -> String? {
    let value = lines.first { $0.hasPrefix("a=control:") }?.trimmingPrefix("a=control:").trimmed
    return value == "*" ? nil : value
  }
}

struct RTSPTrack {
  /// RFC 3551 §6.
  private static let staticFormats: [UInt8: String] = [0: "pcmu", 8: "pcma"]

  let kind: MediaKind
  let controlURL: String
  let statedPayloadType: UInt8
  /// The one that FFmpeg is told of.
  var payloadType: UInt8
  fileprivate let lines: [String]
  /// Of its RTP. Its RTCP has the next one.
  var channel: UInt8 = 0
  var startTimestamp: UInt32?

  /// Nil for a format that only FFmpeg knows.
  func makeJoiner() -> RTSPUnpacker.Joiner? {
    let parameters = Set(value(of: "a=fmtp:")?.lowercased().filter { $0 != " " }.split(separator: ";") ?? [])
    let hasDecodingOrder = parameters.contains { $0.hasPrefix("sprop-max-don-diff=") && !$0.hasSuffix("=0") }
    let name = value(of: "a=rtpmap:")?.trimmed.prefix { $0 != "/" }.lowercased()
    switch (kind, name ?? Self.staticFormats[statedPayloadType]) {
    case (.video, "h264") where !parameters.contains("packetization-mode=2"): return .nalUnits(AccessUnitJoiner(.h264))
    case (.video, "h265") where !hasDecodingOrder: return .nalUnits(AccessUnitJoiner(.h265))
    case (.audio, "pcmu"), (.audio, "pcma"), (.audio, "opus"): return .wholeFrames
    case (.audio, "mpeg4-generic") where parameters.isSuperset(of: ["sizelength=13", "indexlength=3"]):
      return .aac(AACPayload())
    default: return nil
    }
  }

  /// A section with only the track's format, so that the camera cannot name any address to FFmpeg.
  var sdp: String {
    var section = "m=\(kind.rawValue) 0 RTP/AVP \(payloadType)\r\n"
    for attribute in ["a=rtpmap:", "a=fmtp:"] {
      if let value = value(of: attribute) { section += "\(attribute)\(payloadType) \(value)\r\n" }
    }
    return section
  }

  private func value(of attribute: String) -> Substring? {
    let start = "\(attribute)\(statedPayloadType) "
    return lines.first { $0.hasPrefix(start) }?.dropFirst(start.count)
  }
}
