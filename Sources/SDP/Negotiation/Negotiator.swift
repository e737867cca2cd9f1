/// Offer and answer for one connection, as often as either side likes (RFC 3264, and JSEP: RFC 9429).
///
/// All sections share one transport (RFC 9143). A call that throws leaves everything as it was.
package struct Negotiator: Sendable {
  /// Changing them restarts ICE with the next description.
  package var credentials: ICECredentials
  /// What this side wants to send. A change takes effect with the next exchange.
  package var tracks: [OutgoingTrack] = []
  /// Whether this side only answers ICE checks (RFC 8445 §2.5).
  package var isLite = false
  /// The outcome of the last whole exchange.
  package private(set) var agreement: Agreement?

  package let cname: String
  let fingerprint: Fingerprint
  let capabilities: [MediaCapabilities]
  let data: DataSection?
  let sessionID: UInt32
  /// The sections of `agreement`.
  private(set) var agreed: [Slot] = []
  /// The sections of an offer that awaits its answer.
  var offered: [Slot]?
  var version = 0
  var numbering = Numbering()
  private var nextSSRC: UInt32

  package init(
    cname: String, credentials: ICECredentials, fingerprint: Fingerprint, capabilities: [MediaCapabilities],
    data: DataSection? = nil, sessionID: UInt32 = .random(in: 1 ... .max),
    firstSSRC: UInt32 = .random(in: 0x100..<0x7000_0000)
  ) {
    self.cname = cname
    self.credentials = credentials
    self.fingerprint = fingerprint
    self.capabilities = capabilities
    self.data = data
    self.sessionID = sessionID
    nextSSRC = firstSSRC
  }

  package var awaitsAnswer: Bool { offered != nil }

  /// Whether a track has come or gone that no exchange has covered (RFC 9429 §3.2).
  package var needsOffer: Bool {
    Set((offered ?? agreed).compactMap { $0.transceiver?.track?.id }) != Set(tracks.map(\.id))
  }

  /// Takes back an offer, as one side has to when both offer at once (RFC 9429 §5.7).
  package mutating func rollBack() { offered = nil }

  /// The section that local candidates belong to.
  package var transportSection: (mid: String?, index: Int) { agreement?.transportSection ?? ("0", 0) }

  func capabilities(for kind: String) -> MediaCapabilities? { capabilities.first { $0.kind == kind } }

  mutating func makeTransceiver(kind: String) -> Transceiver { Transceiver(kind: kind, ssrc: takeSSRCs()) }

  /// The agreed sections, without the tracks that are no longer wanted.
  mutating func slotsWithoutRemovedTracks() -> [Slot] {
    var slots = agreed
    for index in slots.indices {
      guard let track = slots[index].transceiver?.track, !tracks.contains(track) else { continue }
      slots[index].transceiver?.track = nil
      slots[index].transceiver?.hasSent = true
      slots[index].transceiver?.ssrc = takeSSRCs()
    }
    return slots
  }

  func tracks(missingFrom slots: [Slot]) -> [OutgoingTrack] {
    tracks.filter { track in !slots.contains { $0.transceiver?.track?.id == track.id } }
  }

  /// Ends an exchange. A track whose section was rejected is over, like the section.
  mutating func settle(on slots: [Slot], as agreement: Agreement, after earlier: [Slot]) {
    let rejected = Set(earlier.compactMap { $0.transceiver?.track?.id })
      .subtracting(slots.compactMap { $0.transceiver?.track?.id })
    tracks.removeAll { rejected.contains($0.id) }
    agreed = slots
    offered = nil
    self.agreement = agreement
  }

  var noCommonMedia: SDPError {
    let formats = capabilities.flatMap { local in
      tracks.first { $0.kind == local.kind }?.formats ?? local.receiveFormats
    }
    let codecs = formats.filter { !$0.isWrapper }.map(\.name)
    return .noCommonMedia(supported: codecs + (data == nil ? [] : ["data channels"]))
  }

  /// For each layer, one for the media, and the next for its retransmissions.
  private mutating func takeSSRCs() -> UInt32 {
    defer { nextSSRC &+= UInt32(2 * Transceiver.maxLayers) }
    return nextSSRC
  }
}
