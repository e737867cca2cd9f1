import Basics
import MediaIO
import PeerTracks

/// Opens a source as `publish` would, and sends nothing.
package struct ProbeJob: Sendable {
  package static let settings =
    [.rtspTransport] + Setting.relaying + [.caFile, .insecure, .copy, .noAudio, .noVideo] + Encoding.settings

  package let source: Source
  private let encoding: Encoding
  private let kinds: Set<MediaKind>

  package init(_ settings: Settings) throws(UsageError) {
    guard let source = try settings.sources().first else { throw .required("A source") }
    if settings.operands.count > 1 { throw .unexpectedOperand(settings.operands[1]) }
    self.source = source
    encoding = try Encoding(settings)
    kinds = try settings.wantedKinds()
  }

  /// Also returns the codecs that its tracks would be encoded with.
  package func run() async throws -> (SourceSummary, CodecConfiguration) {
    var options = encoding.sourceOptions
    options.kinds = kinds
    let opened = try await OpenSources([source], options: options)
    await opened.close()
    let summary = try opened.firstSummary.get()
    try encoding.checkCodecs(for: summary.tracks)
    return (summary, encoding.configuration.codecs)
  }
}
