/// Writes this side's descriptions.
extension Negotiator {
  /// The discard port, which says that the candidates tell the real one (RFC 8840 §4.1.1).
  private static let placeholderPort: UInt16 = 9
  private static let noAddress = SDPLine("c", "IN IP4 0.0.0.0")

  mutating func describe(_ slots: [Slot], bundle: [String], setup: String) -> SessionDescription {
    version += 1
    var lines = SDPLines(all: [
      SDPLine("v", "0"), SDPLine("o", "- \(sessionID) \(version) IN IP4 0.0.0.0"), SDPLine("s", "-"),
      SDPLine("t", "0 0"),
    ])
    if !bundle.isEmpty { lines.add("group:BUNDLE " + bundle.joined(separator: " ")) }
    if isLite { lines.add("ice-lite") }
    lines.add("msid-semantic: WMS \(cname)")
    return SessionDescription(lines: lines, sections: slots.map { mediaSection(for: $0, setup: setup) })
  }

  func mediaSection(for slot: Slot, setup: String) -> MediaSection {
    var section = MediaSection(media: slot.media, port: Self.placeholderPort, transport: slot.transport, formats: [])
    section.lines.all = [Self.noAddress]
    var attributes = transportAttributes(mid: slot.mid, setup: setup)
    switch slot.use {
    case .media(let transceiver):
      section.formats = transceiver.formats.map { String($0.type) }
      if let limit = capabilities(for: transceiver.kind)?.bandwidthLimit {
        section.lines.all.append(SDPLine("b", "AS:\(max(limit / 1000, 1))"))
      }
      attributes += mediaAttributes(of: transceiver) + sourceAttributes(of: transceiver)
    case .data(let data):
      section.formats = [data.format]
      attributes += data.attributes
    case .rejected(let remnant):
      // Browsers want a format, a `c=` line and the mid even here, GStreamer the transport, and aiortc `rtcp-mux`.
      section.port = 0
      section.formats = [remnant.format]
      attributes.append(Direction.inactive.rawValue)
      if let format = remnant.payloadFormat { attributes += ["rtcp-mux"] + format.attributes }
    }
    for attribute in attributes { section.lines.add(attribute) }
    return section
  }

  /// They stay out of the session level, which Kurento would echo as its own.
  private func transportAttributes(mid: String?, setup: String) -> [String] {
    (mid.map { ["mid:\($0)"] } ?? []) + [
      "ice-ufrag:\(credentials.usernameFragment)", "ice-pwd:\(credentials.password)", "ice-options:trickle",
      "fingerprint:\(fingerprint)", "setup:\(setup)",
    ]
  }

  private func mediaAttributes(of transceiver: Transceiver) -> [String] {
    var attributes = [transceiver.direction.rawValue, "rtcp-mux"]
    attributes += transceiver.headerExtensions.sorted { $0.value < $1.value }.map { "extmap:\($0.value) \($0.key)" }
    attributes += transceiver.formats.flatMap(\.attributes)
    let (direction, rids) =
      transceiver.sentRIDs.isEmpty ? ("recv", transceiver.remote.rids) : ("send", transceiver.sentRIDs)
    guard !rids.isEmpty else { return attributes }
    attributes += rids.map { "rid:\($0) \(direction)" } + ["simulcast:\(direction) " + rids.joined(separator: ";")]
    return attributes
  }

  private func sourceAttributes(of transceiver: Transceiver) -> [String] {
    guard transceiver.direction != .inactive else { return [] }
    var attributes: [String] = []
    // Kurento routes RTCP by declared source, so a section that only receives declares one too.
    var sources = [transceiver.ssrc]
    if transceiver.direction.sends, let track = transceiver.track {
      attributes.append("msid:\(track.streamID) \(track.id)")
      // Layers go by their ids, and a declared source would be taken for one more.
      guard transceiver.sentRIDs.isEmpty else { return attributes }
      if let rtxSSRC = transceiver.rtxSSRC {
        attributes.append("ssrc-group:FID \(transceiver.ssrc) \(rtxSSRC)")
        sources.append(rtxSSRC)
      }
    }
    return attributes + sources.map { "ssrc:\($0) cname:\(cname)" }
  }
}
