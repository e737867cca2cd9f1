import SDP

extension SessionDescription {
  private static let g711 = [(type: "0", map: "PCMU/8000"), (type: "8", map: "PCMA/8000")]

  /// RFC 9725 asks for `rtcp-mux-only`.
  ///
  /// MediaMTX refuses a viewer that lacks G.711 if a stream has that audio or none, so a viewer lists it last. An answer
  /// that picks it then has no audio in common, and leaves the video.
  func adaptedToWHIP() -> SessionDescription {
    var offer = self
    for (index, section) in sections.enumerated() {
      if section.lines.has("rtcp-mux") { offer.sections[index].lines.all.append(SDPLine("a", "rtcp-mux-only")) }
      guard section.media == "audio", section.lines.has("recvonly") else { continue }
      for format in Self.g711 where !section.formats.contains(format.type) {
        offer.sections[index].formats.append(format.type)
        offer.sections[index].lines.all.append(SDPLine("a", "rtpmap:\(format.type) \(format.map)"))
      }
    }
    return offer
  }
}
