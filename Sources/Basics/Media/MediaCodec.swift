/// Every codec that peerd carries. The raw value is its name in JSON and on the command line.
package enum MediaCodec: String, Sendable, CaseIterable {
  case opus, vp8, h264

  package var kind: MediaKind { self == .opus ? .audio : .video }
  package var clockRate: Int { kind.clockRate }

  /// The name in SDP and in messages.
  package var name: String { self == .opus ? "opus" : rawValue.uppercased() }
}
