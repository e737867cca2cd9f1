/// What an offer and its answer settled, seen from this side.
package struct Agreement: Sendable {
  /// The audio and video sections that are not rejected, in order. One with no mid goes by its index.
  package let media: [(mid: String, transceiver: Transceiver)]
  /// The other side's section for data channels, if both sides have one.
  package let data: DataSection?
  package let remote: RemoteTransport
  package let isDTLSClient: Bool
  let transportSection: (mid: String?, index: Int)

  /// `tag` is the index of the section that the transport hangs on.
  init(_ slots: [Slot], of description: SessionDescription, remote: RemoteTransport, isDTLSClient: Bool, tag: Int) {
    media = slots.indices.compactMap { index in slots[index].transceiver.map { (slots[index].mid ?? "\(index)", $0) } }
    data = slots.firstIndex(where: \.carriesData).flatMap { DataSection(description.sections[$0]) }
    self.remote = remote
    self.isDTLSClient = isDTLSClient
    transportSection = (slots[tag].mid, tag)
  }
}
