/// What this side can do with one kind of media.
package struct LocalMedia: Sendable {
  package var kind: String
  /// Most preferred first. Empty when there is nothing to send.
  package var sendFormats: [PayloadFormat]
  package var receiveFormats: [PayloadFormat]
  package var headerExtensions: [String: UInt8] = [:]
  package var ssrc: UInt32
  package var retransmissionSSRC: UInt32?
  /// The most that this side wants to receive, in bits per second.
  package var bandwidthLimit: Int?

  package init(kind: String, sendFormats: [PayloadFormat], receiveFormats: [PayloadFormat], ssrc: UInt32) {
    (self.kind, self.sendFormats, self.receiveFormats, self.ssrc) = (kind, sendFormats, receiveFormats, ssrc)
  }

  var direction: Direction { Direction(sends: !sendFormats.isEmpty, receives: !receiveFormats.isEmpty) }
  var offeredFormats: [PayloadFormat] { sendFormats.isEmpty ? receiveFormats : sendFormats }
}

/// This side of a connection, which writes its descriptions. Everything runs over one bundled transport.
package struct LocalSession: Sendable {
  package var id: UInt32
  package var version = 1
  package var streamName: String
  package var credentials: ICECredentials
  package var fingerprint: Fingerprint
  package var media: [LocalMedia]
  package var data: DataSection?

  package init(
    id: UInt32, streamName: String, credentials: ICECredentials, fingerprint: Fingerprint, media: [LocalMedia]
  ) {
    (self.id, self.streamName, self.credentials) = (id, streamName, credentials)
    (self.fingerprint, self.media) = (fingerprint, media.filter { $0.direction != .inactive })
  }

  package func offer() -> SessionDescription {
    var sections = media.enumerated().map { index, local in
      let offered = Agreement.Media(
        kind: local.kind, direction: local.direction, formats: local.offeredFormats,
        headerExtensions: local.headerExtensions)
      return section(offered, from: local, mid: String(index), transport: "UDP/TLS/RTP/SAVPF", setup: "actpass")
    }
    if let data {
      sections.append(section(data, mid: String(sections.count), transport: data.transport, setup: "actpass"))
    }
    return description(sections, bundle: sections.compactMap(\.mid))
  }

  func description(_ sections: [MediaSection], bundle: [String]) -> SessionDescription {
    var lines = SDPLines(all: [
      SDPLine("v", "0"), SDPLine("o", "- \(id) \(version) IN IP4 0.0.0.0"), SDPLine("s", "-"), SDPLine("t", "0 0"),
    ])
    if !bundle.isEmpty { lines.add("group:BUNDLE " + bundle.joined(separator: " ")) }
    lines.add("msid-semantic: WMS \(streamName)")
    return SessionDescription(lines: lines, sections: sections)
  }

  /// Transport attributes stay out of the session level, which Kurento would echo as its own.
  func transportAttributes(mid: String?, setup: String) -> [String] {
    (mid.map { ["mid:\($0)"] } ?? []) + [
      "ice-ufrag:\(credentials.usernameFragment)", "ice-pwd:\(credentials.password)", "ice-options:trickle",
      "fingerprint:\(fingerprint)", "setup:\(setup)",
    ]
  }

  func section(_ data: DataSection, mid: String?, transport: String, setup: String) -> MediaSection {
    var section = MediaSection(media: DataSection.media, port: 9, transport: transport, formats: [data.format])
    section.lines.all = [.noAddress]
    for attribute in transportAttributes(mid: mid, setup: setup) + data.attributes { section.lines.add(attribute) }
    return section
  }

  func section(_ agreed: Agreement.Media, from local: LocalMedia, mid: String?, transport: String, setup: String)
    -> MediaSection
  {
    let repairs = agreed.retransmissionFormats
    var section = MediaSection(
      media: local.kind, port: 9, transport: transport, formats: agreed.formats.map { String($0.type) })
    section.lines.all = [.noAddress] + (local.bandwidthLimit.map { [SDPLine("b", "AS:\(max($0 / 1000, 1))")] } ?? [])
    var attributes = transportAttributes(mid: mid, setup: setup) + [agreed.direction.rawValue, "rtcp-mux"]
    attributes += agreed.headerExtensions.sorted { $0.value < $1.value }.map { "extmap:\($0.value) \($0.key)" }
    attributes += agreed.formats.flatMap(\.attributes)
    // Kurento routes RTCP by declared source, so a section that only receives declares one too.
    var sources = agreed.direction == .inactive ? [] : [local.ssrc]
    if agreed.direction.sends {
      attributes.append("msid:\(streamName) \(streamName)-\(local.kind)")
      if let repair = local.retransmissionSSRC, !repairs.isEmpty {
        attributes.append("ssrc-group:FID \(local.ssrc) \(repair)")
        sources.append(repair)
      }
    }
    attributes += sources.map { "ssrc:\($0) cname:\(streamName)" }
    for attribute in attributes { section.lines.add(attribute) }
    return section
  }
}

extension SDPLine {
  static let noAddress = SDPLine("c", "IN IP4 0.0.0.0")
}

extension Agreement.Media {
  var retransmissionFormats: [PayloadFormat] { formats.filter(\.isRetransmission) }
}

extension PayloadFormat {
  package var isRetransmission: Bool { name.lowercased() == "rtx" }

  /// The payload type that a retransmission format repairs (RFC 4588 §8.1).
  package var repairedType: UInt8? { isRetransmission ? parameter("apt").flatMap { UInt8($0) } : nil }
}
