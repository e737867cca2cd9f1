/// One audio or video section, seen from this side: at most one track out, and one in (RFC 9429 §3.4.1).
package struct Transceiver: Sendable {
  /// What the far end's description says of the section.
  package struct Remote: Sendable {
    package var ssrc: UInt32?
    package var rtxSSRC: UInt32?
    package var msid = MSID(streamID: nil, trackID: nil)
    /// The simulcast layers that it sends (RFC 8853). Empty for a single stream.
    package var rids: [String] = []
    /// Its limit on what it receives, in bits per second.
    package var bandwidthLimit: Int?
  }

  private static let maxFormats = 16
  static let maxLayers = 4
  /// The ids that fit the one-byte form of a header extension (RFC 8285 §4.2).
  static let extensionIDs: ClosedRange<UInt8> = 1...14

  package let kind: String
  /// It is new for each track, since SRTP must never see an SSRC start its numbering again.
  package internal(set) var ssrc: UInt32
  package internal(set) var track: OutgoingTrack?
  package internal(set) var direction = Direction.inactive
  /// Once agreed, those that both sides take. The first that is a codec is the one to send.
  package internal(set) var formats: [PayloadFormat] = []
  package internal(set) var headerExtensions: [String: UInt8] = [:]
  package internal(set) var remote = Remote()
  /// The track's simulcast layers that are offered, or have been taken. Each has the next two SSRCs.
  package internal(set) var sentRIDs: [String] = []
  /// Whether a track has been taken off it.
  var hasSent = false

  init(kind: String, ssrc: UInt32) {
    self.kind = kind
    self.ssrc = ssrc
  }

  package var codec: PayloadFormat? { formats.first { !$0.isWrapper } }
  package var rtxSSRC: UInt32? { formats.contains(where: \.isRetransmission) ? ssrc + 1 : nil }

  /// Settles on what both sides take. The direction ends up inactive if that is nothing.
  mutating func agree(
    to section: MediaSection, in description: SessionDescription, as local: MediaCapabilities, answering: Bool
  ) {
    let theirs = description.direction(of: section)
    let mayReceive = theirs.sends && local.receives
    let sendable = theirs.receives ? section.formats(sharedWith: track?.formats ?? []) : []
    let receivable = mayReceive ? section.formats(sharedWith: answering ? local.receiveFormats : formats) : []
    direction = Direction(sends: !sendable.isEmpty, receives: !receivable.isEmpty)

    let usable = direction.sends ? sendable : receivable
    if usable.isEmpty {
      // Even an idle section has to list a format.
      formats = Array(section.payloadFormats.filter { !$0.isWrapper }.prefix(1).map(\.bare))
    } else {
      formats = answering ? [choice(among: usable)] : Array(usable.prefix(Self.maxFormats))
      if local.usesRTX { formats += formats.compactMap(section.retransmissionFormat) }
      if local.usesRED { addRedundancy(of: section) }
    }
    headerExtensions = section.headerExtensions.filter { uri, id in
      local.headerExtensions[uri] != nil && Self.extensionIDs.contains(id)
    }
    // An answer may take fewer layers, but not start a simulcast (RFC 8853 §5.3.2).
    let takenRIDs = direction.sends ? section.rids(in: "recv") : []
    sentRIDs = Array(sentRIDs.prefix(while: takenRIDs.contains))
    let takesLayers = direction.receives && answering && local.receivesSimulcast
    remote = Remote(
      ssrc: section.primarySSRC, rtxSSRC: section.retransmissionGroup.dropFirst().first, msid: section.msid,
      rids: takesLayers ? Array(section.rids(in: "send").prefix(Self.maxLayers)) : [],
      bandwidthLimit: section.lines.bandwidthLimit ?? description.lines.bandwidthLimit)
  }

  /// A browser sends RED only if that is listed first, so the far end's order is kept.
  private mutating func addRedundancy(of section: MediaSection) {
    let listed = section.payloadFormats
    guard let index = listed.firstIndex(where: { red in formats.contains { $0.type == red.redundantType } }),
      let original = formats.first(where: { $0.type == listed[index].redundantType })
    else { return }
    let isPreferred = !listed[..<index].contains { $0.type == original.type }
    formats.insert(listed[index].wrapping(original), at: isPreferred ? 0 : formats.count)
  }

  /// An answer names one codec, so that it stays fixed: the one in use, or else the sender's favourite.
  private func choice(among usable: [PayloadFormat]) -> PayloadFormat {
    if let inUse = codec, usable.contains(inUse) { return inUse }
    let favourites = direction.sends ? track?.formats ?? [] : []
    let favourite = favourites.lazy.compactMap { usable.first(where: $0.isCompatible) }.first
    return favourite ?? usable.first { !$0.isFallback } ?? usable[0]
  }
}

extension MediaSection {
  /// This side's version of each of `ours` that the section lists, in the section's order.
  func formats(sharedWith ours: [PayloadFormat]) -> [PayloadFormat] {
    payloadFormats.preferringStatedPacketization.filter { !$0.isWrapper }.compactMap { theirs in
      ours.first(where: theirs.isCompatible)?.agreeing(to: theirs)
    }
  }

  fileprivate func retransmissionFormat(for original: PayloadFormat) -> PayloadFormat? {
    payloadFormats.first { $0.repairedType == original.type }.map { original.retransmission(as: $0.type) }
  }
}
