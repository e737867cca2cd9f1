import Basics
import MediaIO

/// Opens a source as `publish` would, and sends nothing.
package struct ProbeJob: Sendable {
  package static let settings = [.rtspTransport] + Setting.relaying + [.caFile, .insecure, .copy] + Encoding.settings

  package let source: Source
  private let encoding: Encoding

  package init(_ settings: Settings) throws(UsageError) {
    guard let source = try settings.sources().first else { throw .required("A source") }
    if settings.operands.count > 1 { throw .unexpectedOperand(settings.operands[1]) }
    (self.source, encoding) = (source, try Encoding(settings))
  }

  /// Also returns the codec that video would be encoded with.
  package func run() async throws -> (SourceSummary, MediaCodec) {
    let programme = try await Programme([source], options: encoding.sourceOptions)
    await programme.close()
    return (try programme.feeds[0].summaries[0].get(), encoding.chosenCodec ?? .vp8)
  }
}
