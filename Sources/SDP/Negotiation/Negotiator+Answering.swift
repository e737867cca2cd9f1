/// This side answers (RFC 9429 §5.3).
extension Negotiator {
  /// An offer of this side's that has no answer yet is taken back, as a browser does.
  package mutating func answer(_ offer: SessionDescription) throws(SDPError) -> (
    answer: SessionDescription, agreement: Agreement
  ) {
    try checkKeepsSections(offer)
    var next = self
    let earlier = next.slotsWithoutRemovedTracks()
    var slots = offer.sections.map { next.slot(for: $0, after: earlier) }
    next.attachWaitingTracks(to: &slots, of: offer, after: earlier)
    for index in slots.indices {
      guard let local = capabilities(for: slots[index].media) else { continue }
      slots[index].transceiver?.agree(to: offer.sections[index], in: offer, as: local, answering: true)
    }

    let accepted = try acceptedSections(slots, of: offer)
    for index in slots.indices where !accepted.contains(index) {
      slots[index].use = .rejected(Slot.Remnant(of: offer.sections[index]))
    }
    let remote = try RemoteTransport(offer, sections: accepted.map { offer.sections[$0] })
    // The DTLS association lives on, so later answers keep its roles.
    let isClient = agreement?.isDTLSClient ?? (remote.setup == "actpass" || remote.setup == "passive")
    let agreement = Agreement(slots, of: offer, remote: remote, isDTLSClient: isClient, tag: accepted[0])
    next.numbering.remember(offer)
    next.settle(on: slots, as: agreement, after: earlier)
    self = next

    let isBundled = offer.bundle(with: offer.sections[accepted[0]]) != nil
    let bundle = isBundled ? accepted.compactMap { slots[$0].mid } : []
    return (describe(slots, bundle: bundle, setup: isClient ? "active" : "passive"), agreement)
  }

  /// Sections are never removed or moved, and only a rejected one may change its use (RFC 3264 §8).
  private func checkKeepsSections(_ offer: SessionDescription) throws(SDPError) {
    let mids = offer.sections.compactMap(\.mid)
    guard Set(mids).count == mids.count else { throw .invalidAttribute(name: "mid") }
    let keepsAll = zip(agreed, offer.sections).allSatisfy { slot, section in
      !slot.isActive || (slot.media == section.media && slot.mid == section.mid)
    }
    guard keepsAll, offer.sections.count >= agreed.count else { throw .invalidAttribute(name: "mid") }
  }

  private mutating func slot(for section: MediaSection, after earlier: [Slot]) -> Slot {
    var slot = Slot(mid: section.mid, transport: section.transport, use: .rejected(Slot.Remnant(of: section)))
    guard !section.isRejected else { return slot }
    if var local = data, let remote = DataSection(section) {
      local.isLegacy = remote.isLegacy
      slot.use = .data(local)
    } else if capabilities(for: section.media) != nil, section.transport.uppercased().contains("RTP/SAVP") {
      let known = earlier.first { $0.mid == section.mid && $0.media == section.media }?.transceiver
      slot.use = .media(known ?? makeTransceiver(kind: section.media))
    }
    return slot
  }

  /// Sections that have never sent are filled first, since some stacks play nothing more on one that has.
  private func attachWaitingTracks(to slots: inout [Slot], of offer: SessionDescription, after earlier: [Slot]) {
    for track in tracks(missingFrom: earlier) {
      let fitting = slots.indices.filter { index in
        let section = offer.sections[index]
        return slots[index].transceiver.map { $0.kind == track.kind && $0.track == nil } == true
          && offer.direction(of: section).receives && !section.formats(sharedWith: track.formats).isEmpty
      }
      guard let index = fitting.first(where: { slots[$0].transceiver?.hasSent == false }) ?? fitting.first else {
        continue
      }
      slots[index].transceiver?.track = track
    }
  }

  /// The indices of the sections to take, with the one that the transport hangs on first.
  private func acceptedSections(_ slots: [Slot], of offer: SessionDescription) throws(SDPError) -> [Int] {
    let sections = offer.sections
    let canIdle = { (index: Int) in slots[index].transceiver?.formats.isEmpty == false }
    // A first answer rejects what it has no use for, so that the far end knows. Later, that would end a section which
    // the far end has only paused.
    let wanted = slots.indices.filter { index in
      let staysIdle = agreement != nil || offer.direction(of: sections[index]) == .inactive
      return slots[index].isActive || (staysIdle && canIdle(index))
    }
    guard let first = wanted.first(where: { agreement != nil || slots[$0].isActive }) else { throw noCommonMedia }
    guard let bundle = offer.bundle(with: sections[first]) else { return [first] }

    let firstData = wanted.first { slots[$0].carriesData }
    let bundled = wanted.filter { index in
      bundle.contains(sections[index].mid ?? "") && (!slots[index].carriesData || index == firstData)
    }
    // Rejecting the section that the bundle hangs on would take the transport with it (RFC 9143 §7.3.3).
    let tag = slots.indices.first { sections[$0].mid == bundle.first && (bundled.contains($0) || canIdle($0)) }
    return (tag.map { [$0] } ?? []) + bundled.filter { $0 != tag }
  }
}
