/// Offer and answer (RFC 3264, RFC 8843), for one section each of audio, video and data.
extension LocalSession {
  private enum Use {
    case media(LocalMedia, agreed: Agreement.Media)
    case data(DataSection, remote: DataSection)
  }

  /// Takes the first usable section of each kind, and rejects the others.
  package func answer(_ offer: SessionDescription) throws(SDPError) -> (
    answer: SessionDescription, agreement: Agreement
  ) {
    var accepted: [(index: Int, use: Use)] = []
    var bundle: [String]?
    for (index, section) in offer.sections.enumerated() where !section.isRejected {
      guard !accepted.contains(where: { offer.sections[$0.index].media == section.media }),
        accepted.isEmpty || bundle?.contains(section.mid ?? "") == true, let use = use(of: section, in: offer)
      else { continue }
      if accepted.isEmpty { bundle = offer.bundles.first { $0.contains(section.mid ?? "") } }
      accepted.append((index, use))
    }
    guard var first = accepted.first?.index else { throw noCommonMedia }
    var (active, remoteData): ([Agreement.Media], DataSection?) = ([], nil)
    for (_, use) in accepted {
      switch use {
      case .media(_, let agreed): active.append(agreed)
      case .data(_, let remote): remoteData = remote
      }
    }
    // Rejecting the section that the bundle hangs on would take the transport with it (RFC 8843 §7.3.3).
    if let tag = offer.sections[..<first].firstIndex(where: { $0.mid == bundle?.first && $0.mid != nil }),
      case let section = offer.sections[tag], !section.isRejected, let format = section.payloadFormats.first
    {
      let local = LocalMedia(kind: section.media, sendFormats: [], receiveFormats: [], ssrc: 0)
      let idle = Agreement.Media(kind: section.media, direction: .inactive, formats: [format], headerExtensions: [:])
      accepted.insert((tag, .media(local, agreed: idle)), at: 0)
      first = tag
    }
    let remote = try RemoteTransport(offer, sections: accepted.map { offer.sections[$0.index] })
    let isClient = remote.setup == "actpass" || remote.setup == "passive"

    let setup = isClient ? "active" : "passive"
    let sections = offer.sections.enumerated().map { index, offered in
      switch accepted.first(where: { $0.index == index })?.use {
      case .media(let local, let agreed):
        section(agreed, from: local, mid: offered.mid, transport: offered.transport, setup: setup)
      case .data(let local, _): section(local, mid: offered.mid, transport: offered.transport, setup: setup)
      case nil: offered.rejection(adding: transportAttributes(mid: offered.mid, setup: setup))
      }
    }
    let agreement = Agreement(
      media: active, data: remoteData, remote: remote, isDTLSClient: isClient,
      transportSection: (offer.sections[first].mid, first))
    return (
      description(sections, bundle: bundle == nil ? [] : accepted.compactMap { sections[$0.index].mid }), agreement
    )
  }

  private func use(of section: MediaSection, in offer: SessionDescription) -> Use? {
    if var local = data, let remote = DataSection(section) {
      local.isLegacy = remote.isLegacy
      return .data(local, remote: remote)
    }
    guard let local = media.first(where: { $0.kind == section.media }),
      section.transport.uppercased().contains("RTP/SAVP")
    else { return nil }
    return local.agree(to: section, in: offer, answering: true).map { .media(local, agreed: $0) }
  }

  /// Reads the answer to `offer()`.
  package func accept(_ answer: SessionDescription) throws(SDPError) -> Agreement {
    let offered = media.map(\.kind) + (data == nil ? [] : [DataSection.media])
    guard answer.sections.map(\.media) == offered else {
      throw .sectionsDiffer(offered: offered, answered: answer.sections.map(\.media))
    }
    let bundled = answer.bundles.first ?? []
    let open = answer.sections.indices.filter { index in
      !answer.sections[index].isRejected && !answer.sections[index].formats.isEmpty
    }
    let agreed = open.filter(media.indices.contains).compactMap {
      media[$0].agree(to: answer.sections[$0], in: answer, answering: false)
    }
    let remoteData = open.lazy.compactMap { DataSection(answer.sections[$0]) }.first
    guard let first = open.first, !agreed.isEmpty || remoteData != nil else { throw noCommonMedia }
    guard open.count == 1 || open.allSatisfy({ bundled.contains(answer.sections[$0].mid ?? "") }) else {
      throw .notBundled
    }
    let remote = try RemoteTransport(answer, sections: open.map { answer.sections[$0] })
    guard remote.setup != "actpass" else { throw .invalidAttribute(name: "setup") }
    return Agreement(
      media: agreed, data: remoteData, remote: remote, isDTLSClient: remote.setup == "passive",
      transportSection: (String(first), first))
  }

  private var noCommonMedia: SDPError {
    let codecs = media.flatMap(\.offeredFormats).filter { !$0.isRetransmission }.map(\.name)
    return .noCommonMedia(supported: codecs + (data == nil ? [] : ["data channels"]))
  }
}

extension LocalMedia {
  fileprivate func agree(to section: MediaSection, in description: SessionDescription, answering: Bool)
    -> Agreement.Media?
  {
    let theirs = section.lines.direction ?? description.lines.direction ?? .sendrecv
    let listed = section.payloadFormats.preferringStatedPacketization
    func common(_ ours: [PayloadFormat]) -> [PayloadFormat] {
      listed.filter { !$0.isRetransmission }.compactMap { remote in
        ours.first { $0.isCompatible(with: remote) }?.agreeing(to: remote)
      }
    }
    var sendable = theirs.receives ? common(sendFormats) : []
    let receivable = theirs.sends ? common(answering ? receiveFormats : offeredFormats) : []
    if answering, let best = sendFormats.first(where: { ours in sendable.contains { $0.isCompatible(with: ours) } }) {
      sendable = sendable.filter { $0.isCompatible(with: best) }
    }
    let direction = Direction(sends: !sendable.isEmpty, receives: !receivable.isEmpty && !receiveFormats.isEmpty)
    guard direction != .inactive else { return nil }

    // An answer names one codec, so that the codec is fixed for the life of the connection.
    var formats = Array((direction.sends ? sendable : receivable).prefix(answering ? 1 : 16))
    if retransmissionSSRC != nil {
      formats += formats.compactMap { format in listed.first { $0.repairedType == format.type } }.map {
        PayloadFormat(type: $0.type, name: "rtx", clockRate: $0.clockRate, parameters: "apt=\($0.repairedType ?? 0)")
      }
    }
    return Agreement.Media(
      kind: kind, direction: direction, formats: formats,
      headerExtensions: section.headerExtensions.filter { headerExtensions[$0.key] != nil && $0.value < 15 },
      remoteSSRC: section.primarySSRC,
      bandwidthLimit: section.lines.bandwidthLimit ?? description.lines.bandwidthLimit)
  }
}

extension MediaSection {
  /// Browsers want a format, a `c=` line and the mid even in a rejected section, and GStreamer the transport too.
  fileprivate func rejection(adding transportAttributes: [String]) -> MediaSection {
    var section = MediaSection(media: media, port: 0, transport: transport, formats: [formats.first ?? "0"])
    section.lines.all = [.noAddress]
    for attribute in transportAttributes + ["inactive"] { section.lines.add(attribute) }
    for attribute in payloadFormats.first(where: { String($0.type) == formats.first })?.attributes.prefix(1) ?? [] {
      section.lines.add(attribute)
    }
    return section
  }
}
