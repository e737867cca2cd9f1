import Basics

/// Finds the stream that an RTP packet belongs to: by SSRC, or else by MID and RID, or else by payload type
/// (RFC 9143 §9.2).
struct StreamRouter {
  private static let maxRetiredSSRCs = 128

  private(set) var streams: [MediaStream] = []
  /// Of streams that have ended. Their last packets must not be taken for another stream's new source.
  private var retired: [UInt32] = []

  /// `streams` are those that receive.
  mutating func use(_ streams: [MediaStream], retiring ssrcs: [UInt32]) {
    self.streams = streams
    retired = (retired + ssrcs).suffix(Self.maxRetiredSSRCs)
  }

  func stream(for header: RTPHeader, in packet: Span<UInt8>) -> MediaStream? {
    for stream in streams where stream.incoming?.knows(header.ssrc) == true { return stream }
    // Ids are the same in the whole bundle, but not every section has each extension.
    for stream in streams where stream.parameters.extensions.mid != nil {
      guard let mid = stream.parameters.extensions.text(.mid, in: packet, header: header) else { break }
      return layer(of: mid, for: header, in: packet)
    }
    if let declaring = streams.first(where: { $0.incoming?.declares(header.ssrc) == true }) { return declaring }
    return retired.contains(header.ssrc) ? nil : likeliestStream(for: header)
  }

  private func layer(of mid: String, for header: RTPHeader, in packet: Span<UInt8>) -> MediaStream? {
    let layers = streams.filter { $0.id.mid == mid }
    guard let first = layers.first, first.id.rid != nil else { return layers.first }
    let extensions = first.parameters.extensions
    let rid =
      extensions.text(.repairedRID, in: packet, header: header) ?? extensions.text(.rid, in: packet, header: header)
    return layers.first { $0.id.rid == rid }
  }

  /// A description need not name its SSRCs, and some name the wrong ones. Of several streams with the packet's format,
  /// it is one that has none yet, or else the one that has been silent for longest.
  private func likeliestStream(for header: RTPHeader) -> MediaStream? {
    let fitting = streams.filter { $0.id.rid == nil && $0.parameters.hasPayloadType(header.payloadType) }
    guard fitting.count > 1 else { return fitting.first ?? streams.last }
    if let unnamed = fitting.first(where: { $0.incoming?.receiver.ssrc == nil }) { return unnamed }
    // A retransmission that went to the wrong stream would damage it.
    guard fitting[0].parameters.payloadType(repairedBy: header.payloadType) == nil else { return nil }
    return fitting.min { $0.incoming?.silentSince ?? .zero < $1.incoming?.silentSince ?? .zero }
  }
}
