/// One side's `m=application` section, which carries data channels over SCTP.
package struct DataSection: Sendable, Equatable {
  package static let streamCount = 1024
  package static let defaultPort: UInt16 = 5000
  static let media = "application"
  private static let usage = "webrtc-datachannel"

  /// The form of the drafts before RFC 8841: `DTLS/SCTP 5000` with `a=sctpmap`.
  package var isLegacy: Bool
  package var port = defaultPort
  /// The most that this side takes in one message. Zero is no limit.
  package var largestMessage: Int

  package init(isLegacy: Bool, largestMessage: Int) {
    self.isLegacy = isLegacy
    self.largestMessage = largestMessage
  }

  /// Nil for a section that is about something else, or is not usable.
  init?(_ section: MediaSection) {
    guard section.media == Self.media, ["UDP/DTLS/SCTP", "DTLS/SCTP"].contains(section.transport.uppercased()),
      let format = section.formats.first
    else { return nil }
    isLegacy = format != Self.usage
    let map = section.lines.values(of: "sctpmap").map(\.words).first { $0.first == format }
    guard map?.dropFirst().first ?? Self.usage == Self.usage,
      let port = UInt16(isLegacy ? format : section.lines.values(of: "sctp-port").first ?? "\(Self.defaultPort)"),
      port > 0
    else { return nil }
    self.port = port
    // A side that does not say takes 64 KiB (RFC 8841 §6.1).
    largestMessage =
      section.lines.values(of: "max-message-size").first.flatMap { UInt64($0) }.map { Int(clamping: $0) } ?? 65_536
  }

  var transport: String { isLegacy ? "DTLS/SCTP" : "UDP/DTLS/SCTP" }
  var format: String { isLegacy ? String(port) : Self.usage }

  var attributes: [String] {
    [
      isLegacy ? "sctpmap:\(port) \(Self.usage) \(Self.streamCount)" : "sctp-port:\(port)",
      "max-message-size:\(largestMessage)",
    ]
  }
}
