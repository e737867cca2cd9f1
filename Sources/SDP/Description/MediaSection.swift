/// One `m=` line and the lines under it.
package struct MediaSection: Sendable, Equatable {
  package var media: String
  package var port: UInt16
  package var transport: String
  package var formats: [String]
  package var lines = SDPLines()
  private var portCount = ""

  init(media: String, port: UInt16, transport: String, formats: [String]) {
    self.media = media
    self.port = port
    self.transport = transport
    self.formats = formats
  }

  init?(_ mediaLine: String) {
    let words = mediaLine.words
    guard words.count >= 3, let port = UInt16(words[1].prefix { $0 != "/" }) else { return nil }
    self.init(media: words[0], port: port, transport: words[2], formats: Array(words[3...]))
    portCount = String(words[1].drop { $0 != "/" })
  }

  var mediaLine: SDPLine { SDPLine("m", ([media, "\(port)\(portCount)", transport] + formats).joined(separator: " ")) }

  package var mid: String? { lines.values(of: "mid").first }

  /// Port 0 rejects a section, unless it is there to be bundled (RFC 9143 §6).
  package var isRejected: Bool { port == 0 && !lines.has("bundle-only") }

  /// The source of the section's media: the first of a retransmission group, else the first declared.
  var primarySSRC: UInt32? {
    let grouped = retransmissionGroup.first
    return grouped ?? lines.values(of: "ssrc").lazy.compactMap { $0.words.first.flatMap { UInt32($0) } }.first
  }

  var retransmissionGroup: [UInt32] {
    lines.values(of: "ssrc-group").map(\.words).first { $0.first == "FID" }?.compactMap { UInt32($0) } ?? []
  }

  /// Older stacks, and GStreamer, state it only on an `ssrc` line. A stream id of `-` means none (RFC 9429 §5.2.1).
  package var msid: MSID {
    let ofSource = lines.values(of: "ssrc").lazy.map { $0.words.dropFirst().joined(separator: " ") }
      .first { $0.hasPrefix("msid:") }?.dropFirst("msid:".count)
    let ids = (lines.values(of: "msid").first?.words ?? ofSource?.words ?? []).filter { $0.utf8.count <= 64 }
    return MSID(streamID: ids.first == "-" ? nil : ids.first, trackID: ids.dropFirst().first)
  }

  /// The simulcast layers that the section's author will `send` or `recv` (RFC 8853 §5.1).
  func rids(in direction: String) -> [String] {
    guard lines.values(of: "simulcast").first?.words.contains(direction) == true else { return [] }
    var seen: Set<String> = []
    return lines.values(of: "rid").map(\.words).filter { $0.dropFirst().first == direction }.map { $0[0] }
      .filter { $0.utf8.count <= 16 && seen.insert($0).inserted }
  }

  /// Static payload types need no `rtpmap` (RFC 3551 §6). These are the ones that WebRTC uses.
  private static let staticMaps = ["0": "PCMU/8000", "8": "PCMA/8000"]

  /// The RTP formats that are known by name, most preferred first.
  package var payloadFormats: [PayloadFormat] {
    func byPayloadType(_ name: String) -> [String: [String]] {
      var values: [String: [String]] = [:]
      for words in lines.values(of: name).map(\.words) where words.count > 1 {
        values[words[0], default: []].append(words.dropFirst().joined(separator: " "))
      }
      return values
    }
    let maps = byPayloadType("rtpmap")
    let parameters = byPayloadType("fmtp")
    let feedback = byPayloadType("rtcp-fb")
    var seen: Set<UInt8> = []
    return formats.compactMap { format in
      // 64 to 95 would be read as RTCP on a shared port (RFC 5761 §4).
      guard let type = UInt8(format), type < 128, !(64..<96).contains(type), seen.insert(type).inserted,
        let map = (maps[format]?.first ?? Self.staticMaps[format])?.split(separator: "/"), map.count >= 2,
        let clockRate = Int(map[1])
      else { return nil }
      return PayloadFormat(
        type: type, name: String(map[0]), clockRate: clockRate, channels: map.count > 2 ? Int(map[2]) : nil,
        parameters: parameters[format]?.first ?? "",
        feedback: (feedback[format, default: []] + feedback["*", default: []]).prefix(32).map { $0.lowercased() })
    }
  }

  /// Header extension ids by URI. An id may carry a direction, as in `extmap:2/recvonly`.
  package var headerExtensions: [String: UInt8] {
    var ids: [String: UInt8] = [:]
    for words in lines.values(of: "extmap").map(\.words) where words.count >= 2 {
      if let id = UInt8(words[0].prefix { $0 != "/" }), id > 0 { ids[words[1]] = id }
    }
    return ids
  }
}

extension SDPLines {
  /// The lowest of the `b=AS` and `b=TIAS` limits, in bits per second.
  var bandwidthLimit: Int? {
    all.filter { $0.type == "b" }.compactMap { line -> Int? in
      let parts = line.value.split(separator: ":")
      guard parts.count == 2, let amount = parts[1].words.first.flatMap({ UInt32($0) }), amount > 0 else { return nil }
      return ["AS": Int(amount) * 1000, "TIAS": Int(amount)][parts[0].uppercased()]
    }.min()
  }

  var direction: Direction? { Direction.allCases.first { has($0.rawValue) } }
}

package enum Direction: String, Sendable, CaseIterable {
  case sendrecv, sendonly, recvonly, inactive

  init(sends: Bool, receives: Bool) {
    self = sends ? (receives ? .sendrecv : .sendonly) : (receives ? .recvonly : .inactive)
  }

  package var sends: Bool { self == .sendrecv || self == .sendonly }
  package var receives: Bool { self == .sendrecv || self == .recvonly }
}
