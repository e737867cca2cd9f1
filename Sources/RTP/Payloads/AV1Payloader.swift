import Basics

/// AV1 in RTP (the Alliance for Open Media's "RTP Payload Format For AV1"), with no dependency descriptor.
final class AV1Payloader: Payloader {
  /// The aggregation header (§4.4).
  private enum Flag {
    static let continuesUnit: UInt8 = 0x80
    static let leavesUnitOpen: UInt8 = 0x40
    static let startsSequence: UInt8 = 0x08
  }

  private static let maxLengthSize = 2

  /// The OBU whose last fragment has not come. It stays at the end of the frame, where the frame's limit covers it.
  private var openUnitStart: Int?

  /// Every packet but the last ends inside an OBU, since Chromium takes any other for the end of the frame.
  override func packetize(_ frame: [UInt8], isKeyFrame: Bool, into batch: inout PacketBatch) {
    let units = AV1.units(in: frame[...]).filter(\.isWorthSending)
    guard !units.isEmpty else { return }
    var start = batch.bytes.count
    batch.bytes.append(isKeyFrame ? Flag.startsSequence : 0)
    for (index, unit) in units.enumerated() {
      var rest = unit.withoutSize[...]
      let roomForNextUnit = index == units.count - 1 ? 0 : Self.maxLengthSize + 2
      while true {
        let room = Packetizer.maxPayload - (batch.bytes.count - start) - Self.maxLengthSize
        let fits = rest.count + roomForNextUnit <= room
        let piece = rest.prefix(fits ? rest.count : min(room, rest.count - 1))
        if !piece.isEmpty {
          AV1.append(leb128: piece.count, to: &batch.bytes)
          batch.bytes += piece
        }
        if fits { break }
        if !piece.isEmpty { batch.bytes[start] |= Flag.leavesUnitOpen }
        batch.endPacket(from: start)
        start = batch.bytes.count
        batch.bytes.append(piece.isEmpty ? 0 : Flag.continuesUnit)
        rest = rest.dropFirst(piece.count)
      }
    }
    batch.endPacket(from: start)
  }

  override func inspect(_ payload: Span<UInt8>) -> Verdict {
    let flags = payload.byte(at: 0) ?? 0
    return .pass(startsKeyFrame: flags & (Flag.startsSequence | Flag.continuesUnit) == Flag.startsSequence)
  }

  override func depacketize(_ payload: Span<UInt8>, into frame: inout [UInt8]) -> Bool {
    if frame.isEmpty { openUnitStart = nil }
    guard let flags = payload.byte(at: 0), (flags & Flag.continuesUnit != 0) == (openUnitStart != nil) else {
      return false
    }
    // If the elements are counted, the last one states no length.
    let elementCount = Int(flags >> 4 & 3)
    var offset = 1
    var number = 1
    while offset < payload.count {
      var length = payload.count - offset
      if number != elementCount {
        guard let stated = AV1.readLEB128(payload, at: offset), stated.value <= length - stated.size else {
          return false
        }
        offset += stated.size
        length = stated.value
      }
      openUnitStart = openUnitStart ?? frame.count
      frame.append(copying: payload.extracting(offset..<offset + length))
      offset += length
      number += 1
      if offset < payload.count || flags & Flag.leavesUnitOpen == 0 { closeUnit(in: &frame) }
    }
    return true
  }

  override func finish(_ frame: inout [UInt8]) -> Bool { openUnitStart == nil }

  /// Gives the OBU the size field that RTP leaves out.
  private func closeUnit(in frame: inout [UInt8]) {
    guard let start = openUnitStart.take() else { return }
    let unit = AV1.units(in: frame[start...]).first(where: \.isWorthSending)?.withSize ?? []
    frame.replaceSubrange(start..., with: unit)
  }
}
