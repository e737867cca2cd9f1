import Basics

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

  private static func control(in lines: [String]) -> String? {
    let value = lines.first { $0.hasPrefix("a=control:") }?.trimmingPrefix("a=control:").trimmed
    return value == "*" ? nil : value
  }
}

struct RTSPTrack {
  let kind: MediaKind
  let controlURL: String
  let statedPayloadType: UInt8
  /// The one that FFmpeg is told of.
  var payloadType: UInt8
  fileprivate let lines: [String]

  /// A section with only the track's format, so that the camera cannot name any address to FFmpeg.
  var sdp: String {
    var section = "m=\(kind.rawValue) 0 RTP/AVP \(payloadType)\r\n"
    for attribute in ["a=rtpmap:", "a=fmtp:"] {
      let start = "\(attribute)\(statedPayloadType) "
      guard let line = lines.first(where: { $0.hasPrefix(start) }) else { continue }
      section += "\(attribute)\(payloadType) \(line.dropFirst(start.count))\r\n"
    }
    return section
  }
}
