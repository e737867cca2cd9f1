/// A codec that peerd carries. Later releases add more, so a `switch` over it needs a `default`.
public struct MediaCodec: Sendable {
  /// All that peerd knows of a codec. The rows are in CodecTable.swift.
  struct Row {
    var id: String
    var kind: MediaKind
    var clockRate = 90_000
    var sdp: SDPForm
    var payloadFormat: RTPPayloadFormat
    var bitstream: any Bitstream.Type
    var ffmpegName: String
    var fitsWebM: Bool
    var encoder: Coder?
    var decoder: Coder
    var isDefault = false
  }

  package struct SDPForm: Sendable {
    package var name: String
    /// The one that peerd offers. Video's retransmissions take the next.
    package var payloadType: UInt8
    package var channels: Int?
    package var parameters = ""
    package var feedback = ["nack", "nack pli", "ccm fir", "goog-remb", "transport-cc"]
    /// The parameters that hold parameter sets, in Base64.
    package var parameterSetNames: [String] = []
    /// The parameters on which both sides have to agree, each with the value that it has when it is not stated.
    package var matchedParameters: [String: String] = [:]
    /// Whether an answer repeats the offer's parameters.
    package var echoesParameters = false
  }

  /// How frames are put into packets. Each has a payloader in the RTP target.
  package enum RTPPayloadFormat: Sendable {
    case wholeFrames, vp8, vp9, av1
    case nalUnits(NALSyntax)
  }

  package enum Coder: Sendable {
    case libopus, libvpx
    /// The application's `CodecLibrary`.
    case library
  }

  /// Rows are never freed or changed. A plain pointer spares each packet the reference counting.
  private nonisolated(unsafe) let row: UnsafePointer<Row>

  init(_ row: Row) {
    let storage = UnsafeMutablePointer<Row>.allocate(capacity: 1)
    storage.initialize(to: row)
    self.row = UnsafePointer(storage)
  }

  /// Audio or video.
  public var kind: MediaKind { row.pointee.kind }
  /// Of RTP timestamps. For audio, it is also the sample rate.
  package var clockRate: Int { row.pointee.clockRate }
  /// The name in SDP and in messages.
  package var name: String { row.pointee.sdp.name }
  package var sdp: SDPForm { row.pointee.sdp }
  package var payloadFormat: RTPPayloadFormat { row.pointee.payloadFormat }
  package var bitstream: any Bitstream.Type { row.pointee.bitstream }
  /// As `avcodec_get_name` gives it.
  package var ffmpegName: String { row.pointee.ffmpegName }
  /// Any other codec needs a Matroska file.
  package var fitsWebM: Bool { row.pointee.fitsWebM }
  /// Nil for a codec that can only be copied.
  package var encoder: Coder? { row.pointee.encoder }
  package var decoder: Coder { row.pointee.decoder }
  /// Whether it is sent and negotiated without being asked for.
  package var isDefault: Bool { row.pointee.isDefault }

  /// Nil for a codec whose frames are not made of NAL units.
  package var nalSyntax: NALSyntax? {
    if case .nalUnits(let syntax) = payloadFormat { syntax } else { nil }
  }

  /// The default ones come first.
  package static func all(of kind: MediaKind) -> [MediaCodec] { allCases.filter { $0.kind == kind } }

  /// What media is encoded with when nothing else is asked for.
  package static func preferred(for kind: MediaKind) -> MediaCodec { all(of: kind)[0] }

  package init?(sdpName: String) { self.init { $0.name.lowercased() == sdpName.lowercased() } }
  package init?(ffmpegName: String) { self.init { $0.ffmpegName == ffmpegName } }

  private init?(where matches: (MediaCodec) -> Bool) {
    guard let codec = Self.allCases.first(where: matches) else { return nil }
    self = codec
  }
}

extension MediaCodec: RawRepresentable, CustomStringConvertible {
  /// By its name in lower case, such as `vp8`. Nil for one that peerd does not know.
  public init?(rawValue: String) { self.init { $0.rawValue == rawValue } }

  /// Its name in JSON and on the command line.
  public var rawValue: String { row.pointee.id }
  /// Its name in lower case.
  public var description: String { rawValue }
}

// What `RawRepresentable` supplies would compare strings, for each packet.
extension MediaCodec: Hashable {
  /// Whether they are the same codec.
  public static func == (left: MediaCodec, right: MediaCodec) -> Bool { left.row == right.row }
  /// Whether they are different codecs.
  public static func != (left: MediaCodec, right: MediaCodec) -> Bool { left.row != right.row }
}

extension [MediaCodec] {
  /// As in "VP8, H264 or VP9".
  package var names: String {
    guard let last, count > 1 else { return first?.name ?? "" }
    return dropLast().map(\.name).joined(separator: ", ") + " or " + last.name
  }
}
