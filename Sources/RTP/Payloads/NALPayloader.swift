import Basics

/// H.264 in RTP in packetization mode 1 (RFC 6184), and H.265 with no decoding order numbers (RFC 7798).
final class NALPayloader: Payloader {
  private let syntax: NALSyntax
  private var preamble: NALPreamble

  init(_ syntax: NALSyntax, parameterSets: String?) {
    self.syntax = syntax
    preamble = NALPreamble(syntax, described: parameterSets)
  }

  override func packetize(_ frame: [UInt8], isKeyFrame: Bool, into batch: inout PacketBatch) {
    for unit in NALSyntax.units(in: frame) where syntax.role(of: unit).isWorthSending {
      guard unit.count > Packetizer.maxPayload, let header = unit.first else {
        batch.addFragments(of: unit, maxSize: .max) { _, _, _ in }
        continue
      }
      let maxSize = Packetizer.maxPayload - syntax.headerSize - 1
      batch.addFragments(of: unit.dropFirst(syntax.headerSize), maxSize: maxSize) { bytes, isFirst, isLast in
        bytes.append(syntax.header(header, withType: syntax.fragmentType))
        bytes += unit.prefix(syntax.headerSize).dropFirst()
        let position = (isFirst ? NALSyntax.firstFragment : 0) | (isLast ? NALSyntax.lastFragment : 0)
        bytes.append(position | syntax.type(inHeader: header))
      }
    }
  }

  override func inspect(_ payload: Span<UInt8>) -> Verdict { preamble.add(payload) }
  override func noteLoss() { preamble.discardOpenUnit() }
  override var lacksParameterSets: Bool { preamble.lacksParameterSets }

  /// A filler unit with no content.
  override var filler: [UInt8] { syntax == .h264 ? [0x0C, 0x80] : [0x4C, 0x01, 0x80] }

  override func depacketize(_ payload: Span<UInt8>, into frame: inout [UInt8]) -> Bool {
    syntax.depacketize(payload, into: &frame)
  }
}
