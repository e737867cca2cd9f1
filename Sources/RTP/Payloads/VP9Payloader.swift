import Basics

/// VP9 in RTP (RFC 9628). It sends one layer, and receives any number.
final class VP9Payloader: Payloader {
  /// The first byte of the payload descriptor (§4.2).
  private enum Flag {
    static let hasPictureID: UInt8 = 0x80
    static let isPredicted: UInt8 = 0x40
    static let hasLayers: UInt8 = 0x20
    static let isFlexible: UInt8 = 0x10
    static let startsFrame: UInt8 = 0x08
    static let endsFrame: UInt8 = 0x04
    static let hasStructure: UInt8 = 0x02
  }

  private static let maxDescriptorSize = 8
  private static let maxReferences = 3
  private static let maxFramesInSuperframe = 8
  /// A scalability structure of one layer, whose size follows.
  private static let oneLayerWithSize: UInt8 = 0x10

  private var pictureID: UInt16 = 0
  /// Where each spatial layer starts in the frame that is being joined.
  private var layerStarts: [Int] = []

  override func packetize(_ frame: [UInt8], isKeyFrame: Bool, into batch: inout PacketBatch) {
    let size = isKeyFrame ? VP9.size(ofKeyFrame: frame) : nil
    let maxSize = Packetizer.maxPayload - Self.maxDescriptorSize
    batch.addFragments(of: frame[...], maxSize: maxSize) { bytes, isFirst, isLast in
      var flags = Flag.hasPictureID
      if !isKeyFrame { flags |= Flag.isPredicted }
      if isFirst { flags |= Flag.startsFrame }
      if isLast { flags |= Flag.endsFrame }
      if isFirst, size != nil { flags |= Flag.hasStructure }
      bytes.append(flags)
      bytes.append(bigEndian: 0x8000 | pictureID)
      guard isFirst, let size else { return }
      bytes.append(Self.oneLayerWithSize)
      bytes.append(bigEndian: UInt16(clamping: size.width))
      bytes.append(bigEndian: UInt16(clamping: size.height))
    }
    pictureID = (pictureID + 1) & 0x7FFF
  }

  /// It goes by the frame's own header, since some senders never set the P bit.
  override func inspect(_ payload: Span<UInt8>) -> Verdict {
    guard let offset = Self.dataOffset(in: payload), payload[0] & Flag.startsFrame != 0,
      let first = payload.byte(at: offset)
    else { return .pass(startsKeyFrame: false) }
    return .pass(startsKeyFrame: VP9.startsKeyFrame(first))
  }

  override func depacketize(_ payload: Span<UInt8>, into frame: inout [UInt8]) -> Bool {
    guard let offset = Self.dataOffset(in: payload) else { return false }
    if frame.isEmpty { layerStarts.removeAll(keepingCapacity: true) }
    if frame.isEmpty || payload[0] & Flag.startsFrame != 0 { layerStarts.append(frame.count) }
    frame.append(copying: payload.extracting(droppingFirst: offset))
    return layerStarts.count <= Self.maxFramesInSuperframe
  }

  /// A decoder finds the layers by an index at the end (Annex B of the bitstream specification).
  override func finish(_ frame: inout [UInt8]) -> Bool {
    guard layerStarts.count > 1 else { return true }
    let ends = layerStarts.dropFirst() + [frame.count]
    let markerForFourByteSizes = 0xD8 | UInt8(layerStarts.count - 1)
    frame.append(markerForFourByteSizes)
    for (start, end) in zip(layerStarts, ends) { frame.append(bigEndian: UInt32(clamping: end - start).byteSwapped) }
    frame.append(markerForFourByteSizes)
    return true
  }

  /// Where the frame's bytes begin, after the payload descriptor.
  private static func dataOffset(in payload: Span<UInt8>) -> Int? {
    guard let flags = payload.byte(at: 0) else { return nil }
    let isFlexible = flags & Flag.isFlexible != 0
    var offset = 1
    if flags & Flag.hasPictureID != 0 { offset += payload.sizeOfPictureID(at: offset) }
    if flags & Flag.hasLayers != 0 { offset += isFlexible ? 1 : 2 }
    if isFlexible, flags & Flag.isPredicted != 0 {
      // The lowest bit of each reference says that another follows.
      for _ in 0..<maxReferences {
        offset += 1
        if (payload.byte(at: offset - 1) ?? 0) & 1 == 0 { break }
      }
    }
    if flags & Flag.hasStructure != 0 { offset = endOfStructure(in: payload, at: offset) }
    return offset <= payload.count ? offset : nil
  }

  /// Of the scalability structure (§4.2.1). It is past the payload's end if the structure is cut short.
  private static func endOfStructure(in payload: Span<UInt8>, at start: Int) -> Int {
    let flags = payload.byte(at: start) ?? 0
    let layerCount = Int(flags >> 5) + 1
    let hasSizes = flags & 0x10 != 0
    let hasGroup = flags & 0x08 != 0
    var offset = start + 1 + (hasSizes ? 4 * layerCount : 0)
    guard hasGroup else { return offset }
    let frameCount = payload.byte(at: offset) ?? 0
    offset += 1
    for _ in 0..<frameCount {
      let referenceCount = Int((payload.byte(at: offset) ?? 0) >> 2 & 3)
      offset += 1 + referenceCount
    }
    return offset
  }
}
