/// This side offers (RFC 9429 §5.2), and reads the answer.
extension Negotiator {
  /// It replaces an earlier offer that has no answer yet.
  package mutating func makeOffer() throws(SDPError) -> SessionDescription {
    var next = self
    var slots = next.slotsWithoutRemovedTracks()
    next.rejectSpentSections(in: &slots)
    if agreement == nil { next.addFirstSections(to: &slots) }
    for track in next.tracks(missingFrom: slots) { next.place(track, in: &slots) }
    if agreement == nil { next.addFurtherSections(to: &slots) }
    guard slots.count <= SessionDescription.maxSections else { throw .tooManySections }
    for index in slots.indices { next.propose(&slots[index]) }
    next.offered = slots
    self = next
    return describe(slots, bundle: bundle(of: slots), setup: "actpass")
  }

  /// An answer that is refused leaves the offer waiting for a better one. Call it only while `awaitsAnswer`.
  package mutating func accept(_ answer: SessionDescription) throws(SDPError) -> Agreement {
    let offered = offered ?? []
    guard answer.sections.map(\.media) == offered.map(\.media) else {
      throw .sectionsDiffer(offered: offered.map(\.media), answered: answer.sections.map(\.media))
    }
    let slots = zip(offered, answer.sections).map { settled($0, by: $1, in: answer) }
    let open = slots.indices.filter { !slots[$0].isRejected }
    guard let first = open.first, agreement != nil || slots.contains(where: \.isActive) else { throw noCommonMedia }
    let bundled = answer.bundles.first ?? []
    guard open.count == 1 || open.allSatisfy({ bundled.contains(answer.sections[$0].mid ?? "") }) else {
      throw .notBundled
    }
    let tag = open.first { answer.sections[$0].mid == bundled.first } ?? first
    let remote = try RemoteTransport(answer, sections: ([tag] + open).map { answer.sections[$0] })
    guard remote.setup != "actpass" else { throw .invalidAttribute(name: "setup") }

    let isClient = agreement?.isDTLSClient ?? (remote.setup == "passive")
    let agreement = Agreement(slots, of: answer, remote: remote, isDTLSClient: isClient, tag: tag)
    numbering.remember(answer)
    settle(on: slots, as: agreement, after: offered)
    return agreement
  }

  private func settled(_ offered: Slot, by section: MediaSection, in answer: SessionDescription) -> Slot {
    var slot = offered
    let isOpen = !section.isRejected && !section.formats.isEmpty
    switch offered.use {
    case .media(var transceiver):
      guard isOpen, let local = capabilities(for: transceiver.kind) else { break }
      transceiver.agree(to: section, in: answer, as: local, answering: false)
      slot.transceiver = transceiver
      return slot
    case .data:
      if isOpen, DataSection(section) != nil { return slot }
    case .rejected:
      return slot
    }
    slot.use = .rejected(Slot.Remnant(of: mediaSection(for: offered, setup: "actpass")))
    return slot
  }

  /// A section that has lost its track, and receives nothing, ends. So the far end's track ends, and the place is free.
  /// The section that the bundle hangs on has to stay.
  private func rejectSpentSections(in slots: inout [Slot]) {
    for index in slots.indices where index != transportSection.index {
      guard let transceiver = slots[index].transceiver, transceiver.hasSent, transceiver.track == nil,
        !transceiver.direction.receives
      else { continue }
      slots[index].use = .rejected(Slot.Remnant(of: mediaSection(for: slots[index], setup: "actpass")))
    }
  }

  /// One for each kind, in the order of `capabilities`. Kurento reads no others.
  private mutating func addFirstSections(to slots: inout [Slot]) {
    for local in capabilities where local.receives || tracks.contains(where: { $0.kind == local.kind }) {
      slots.append(makeSlot(for: .media(makeTransceiver(kind: local.kind)), after: slots))
    }
  }

  private mutating func addFurtherSections(to slots: inout [Slot]) {
    for local in capabilities where local.receives {
      let missing = local.minReceivingSections - slots.count { $0.media == local.kind }
      for _ in 0..<max(0, missing) {
        slots.append(makeSlot(for: .media(makeTransceiver(kind: local.kind)), after: slots))
      }
    }
    if let data { slots.append(makeSlot(for: .data(data), after: slots)) }
  }

  /// In a section that has never sent, or else in the place of one that both sides know as rejected, or else in a new
  /// one (RFC 9429 §5.2.2).
  private mutating func place(_ track: OutgoingTrack, in slots: inout [Slot]) {
    let unused = slots.firstIndex { slot in
      slot.transceiver.map { $0.kind == track.kind && $0.track == nil && !$0.hasSent } == true
    }
    if let unused {
      slots[unused].transceiver?.track = track
      return
    }
    var transceiver = makeTransceiver(kind: track.kind)
    transceiver.track = track
    let slot = makeSlot(for: .media(transceiver), after: slots)
    if let free = agreed.indices.first(where: { agreed[$0].isRejected && slots[$0].isRejected }) {
      slots[free] = slot
    } else {
      slots.append(slot)
    }
  }

  private mutating func makeSlot(for use: Slot.Use, after slots: [Slot]) -> Slot {
    let transport = if case .data(let data) = use { data.transport } else { Slot.mediaTransport }
    let mid = agreement == nil ? String(slots.count) : numbering.unusedMID
    numbering.reserve(mid: mid)
    return Slot(mid: mid, transport: transport, use: use)
  }

  /// A section in which nothing changes keeps the codec that it has.
  private mutating func propose(_ slot: inout Slot) {
    guard var transceiver = slot.transceiver, let local = capabilities(for: transceiver.kind) else { return }
    let before = agreed.first { $0.mid == slot.mid }?.transceiver
    let hasNewTrack = transceiver.track != nil && transceiver.track != before?.track
    let wanted = transceiver.track?.formats ?? local.receiveFormats
    if hasNewTrack || (transceiver.direction == .inactive && !wanted.isEmpty) {
      transceiver.formats = numbering.number(wanted.filter { local.usesRED || $0.redundantType == nil })
      transceiver.sentRIDs = transceiver.track?.rids ?? []
      transceiver.headerExtensions = numbering.number(local.headerExtensions)
    }
    transceiver.direction = Direction(sends: transceiver.track != nil, receives: local.receives)
    slot.transceiver = transceiver
  }

  /// The section that the transport hangs on comes first.
  private func bundle(of slots: [Slot]) -> [String] {
    let mids = slots.filter { !$0.isRejected }.compactMap(\.mid)
    return mids.filter { $0 == transportSection.mid } + mids.filter { $0 != transportSection.mid }
  }
}
