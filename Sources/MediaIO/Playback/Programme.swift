import Basics

/// Sources that have been checked and are ready to play, one after another.
package struct Programme: Sendable {
  package let sources: [Source]
  /// One for each source.
  package let summaries: [SourceSummary]
  let options: SourceOptions

  /// Opens every source, so that a bad one is reported before anything is sent.
  package init(_ sources: [Source], options: SourceOptions) async throws {
    guard !sources.isEmpty else { throw SourceError.noSources }
    let (interrupter, opened) = (Interrupter(), Promise<[SourceSummary]>())
    startThread(named: "probe") {
      opened.settle(Result { try sources.map { try $0.open(options, interrupter: interrupter).summary } })
    }
    defer { interrupter.stop() }
    (self.sources, self.options, summaries) = (sources, options, try await opened.value)
  }

  package var kinds: Set<MediaKind> { summaries.reduce([]) { $0.union($1.kinds) } }

  /// The codec in which the first video track can be copied.
  package var copiedVideoCodec: Codec? { summaries.flatMap(\.tracks).first { $0.kind == .video }?.copiedAs }
}
