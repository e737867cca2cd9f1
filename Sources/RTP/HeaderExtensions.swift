import Basics

/// The ids that a stream negotiated for its header extensions (RFC 8285).
package struct HeaderExtensions: Sendable {
  package static let sendTimeURI = "http://www.webrtc.org/experiments/rtp-hdrext/abs-send-time"
  package static let transportSequenceURI = "http://www.ietf.org/id/draft-holmer-rmcat-transport-wide-cc-extensions-01"
  package static let playoutDelayURI = "http://www.webrtc.org/experiments/rtp-hdrext/playout-delay"
  package static let captureTimeURI = "http://www.webrtc.org/experiments/rtp-hdrext/abs-capture-time"
  package static let midURI = "urn:ietf:params:rtp-hdrext:sdes:mid"
  package static let ridURI = "urn:ietf:params:rtp-hdrext:sdes:rtp-stream-id"
  package static let repairedRIDURI = "urn:ietf:params:rtp-hdrext:sdes:repaired-rtp-stream-id"

  /// What one packet carries for congestion control.
  struct Stamp {
    static let sendTimeRate = 1 << 18

    /// Seconds in 6.18 fixed point.
    var sendTime: UInt32?
    var transportSequence: UInt16?
    /// Whether it names its section too.
    var hasMID = false
    /// No report tells when the far end has learned an RTX stream, so a layer's always names itself.
    var isOnRTXStream = false
  }

  /// What a packet says about the timing of its media.
  struct Timing {
    var playoutDelay: PlayoutDelay?
    /// The NTP time of capture, on the capturing machine's clock.
    var captureTime: UInt64?
    /// How far that clock is ahead of the sender's, in the same units.
    var captureClockOffset: Int64 = 0
  }

  /// The extensions that say which stream a packet belongs to.
  enum Name { case mid, rid, repairedRID }

  private static let oneByteProfile: UInt16 = 0xBEDE
  /// The top 12 bits.
  private static let twoByteProfile: UInt16 = 0x100
  private static let hasExtensionBit: UInt8 = 0x10
  private static let captureTimeLength = 16
  private static let captureTimeWords: UInt32 = 5

  package var sendTime: UInt8?
  package var transportSequence: UInt8?
  package var playoutDelay: UInt8?
  package var captureTime: UInt8?
  package var mid: UInt8?
  package var rid: UInt8?
  package var repairedRID: UInt8?
  /// The whole element that names this side's section.
  private var midElement: UInt32?
  /// The same for its simulcast layer, in media and in retransmissions.
  private var ridElements: (media: UInt32?, repair: UInt32?)

  package init(sendTime: UInt8? = nil, transportSequence: UInt8? = nil) {
    self.sendTime = sendTime
    self.transportSequence = transportSequence
  }

  /// A mid of over three bytes is not sent, since packets have no room for it. The description names the SSRC anyway.
  package init(ids: [String: UInt8], sendingMID section: String, rid layer: String? = nil) {
    self.init(sendTime: ids[Self.sendTimeURI], transportSequence: ids[Self.transportSequenceURI])
    playoutDelay = ids[Self.playoutDelayURI]
    captureTime = ids[Self.captureTimeURI]
    mid = ids[Self.midURI]
    rid = ids[Self.ridURI]
    repairedRID = ids[Self.repairedRIDURI]
    midElement = Self.element(id: mid, text: section)
    ridElements = (Self.element(id: rid, text: layer), Self.element(id: repairedRID, text: layer))
  }

  /// Follows the fixed header, which `packet` holds.
  func write(_ stamp: Stamp, _ timing: Timing = Timing(), to packet: inout [UInt8]) {
    let time = sendTime.flatMap { id in stamp.sendTime.map { Self.element(id: id, length: 3, value: $0 & 0xFF_FFFF) } }
    let sequence = transportSequence.flatMap { id in
      stamp.transportSequence.map { Self.element(id: id, length: 2, value: UInt32($0)) }
    }
    let layer = stamp.isOnRTXStream ? ridElements.repair : stamp.hasMID ? ridElements.media : nil
    let section = stamp.hasMID || layer != nil ? midElement : nil
    let delay = playoutDelay.flatMap { id in timing.playoutDelay.map { Self.element(id: id, length: 3, value: $0.bits) }
    }
    let capture = captureTime.flatMap { id in timing.captureTime.map { (id: id, time: $0) } }
    var words: UInt32 = (time == nil ? 0 : 1) + (sequence == nil ? 0 : 1) + (section == nil ? 0 : 1)
    words += (layer == nil ? 0 : 1) + (delay == nil ? 0 : 1) + (capture == nil ? 0 : Self.captureTimeWords)
    guard words > 0 else { return }
    packet[0] |= Self.hasExtensionBit
    packet.append(bigEndian: UInt32(Self.oneByteProfile) << 16 | words)
    if let time { packet.append(bigEndian: time) }
    if let sequence { packet.append(bigEndian: sequence) }
    if let section { packet.append(bigEndian: section) }
    if let layer { packet.append(bigEndian: layer) }
    if let delay { packet.append(bigEndian: delay) }
    guard let capture else { return }
    // Three bytes of padding, and then the element's own header.
    packet.append(bigEndian: UInt32(capture.id << 4 | UInt8(Self.captureTimeLength - 1)))
    packet.append(bigEndian: capture.time)
    packet.append(bigEndian: timing.captureClockOffset)
  }

  func read(from packet: Span<UInt8>, header: RTPHeader) -> (stamp: Stamp, timing: Timing) {
    var stamp = Stamp()
    var timing = Timing()
    Self.forEachElement(in: packet, header: header) { id, value in
      if id == sendTime, value.count == 3 {
        stamp.sendTime = packet.bigEndian(UInt32.self, at: value.lowerBound - 1).map { $0 & 0xFF_FFFF }
      }
      if id == transportSequence, value.count >= 2 {
        stamp.transportSequence = packet.bigEndian(UInt16.self, at: value.lowerBound)
      }
      if id == playoutDelay, value.count == 3 {
        timing.playoutDelay = packet.bigEndian(UInt32.self, at: value.lowerBound - 1).flatMap(PlayoutDelay.init)
      }
      if id == captureTime, value.count >= 8 {
        timing.captureTime = packet.bigEndian(UInt64.self, at: value.lowerBound)
      }
    }
    return (stamp, timing)
  }

  /// Only for a packet from an unknown SSRC, since it allocates.
  func text(_ name: Name, in packet: Span<UInt8>, header: RTPHeader) -> String? {
    let wanted =
      switch name {
      case .mid: mid
      case .rid: rid
      case .repairedRID: repairedRID
      }
    var text: String?
    Self.forEachElement(in: packet, header: header) { id, value in
      if id == wanted { text = String(decoding: [UInt8](copying: packet.extracting(value)), as: UTF8.self) }
    }
    return text
  }

  private static func element(id: UInt8?, text: String?) -> UInt32? {
    guard let id, let bytes = text?.utf8, (1...3).contains(bytes.count) else { return nil }
    return element(id: id, length: bytes.count, value: bytes.reduce(0) { $0 << 8 | UInt32($1) })
  }

  /// In the one-byte form, padded to a word of its own.
  private static func element(id: UInt8, length: Int, value: UInt32) -> UInt32 {
    UInt32(id << 4 | UInt8(length - 1)) << 24 | value << (8 * (3 - length))
  }

  private static func forEachElement(
    in packet: Span<UInt8>, header: RTPHeader, _ visit: (_ id: UInt8, _ value: Range<Int>) -> Void
  ) {
    let block = header.extensionBlock
    guard !block.isEmpty, let profile = packet.bigEndian(UInt16.self, at: block.lowerBound),
      profile == oneByteProfile || profile >> 4 == twoByteProfile
    else { return }
    let isOneByte = profile == oneByteProfile
    var offset = block.lowerBound + 4
    while offset < block.upperBound, let first = packet.byte(at: offset) {
      offset += 1
      guard first != 0 else { continue }  // Padding.
      let length = isOneByte ? Int(first & 0x0F) + 1 : Int(packet.byte(at: offset) ?? 0)
      if !isOneByte { offset += 1 }
      guard offset + length <= block.upperBound else { return }
      visit(isOneByte ? first >> 4 : first, offset..<offset + length)
      offset += length
    }
  }
}

extension HeaderExtensions.Stamp {
  var onRTXStream: Self {
    var stamp = self
    stamp.isOnRTXStream = true
    return stamp
  }

  init(sentAt now: Instant, transportSequence: UInt16) {
    // 2^18 units a second, in steps that cannot overflow.
    let sendTime = UInt32(truncatingIfNeeded: now.nanoseconds / 15_625 * 4096 / 1000)
    self.init(sendTime: sendTime, transportSequence: transportSequence)
  }
}
