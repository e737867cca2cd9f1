import Basics

/// Sources that play one after another: files, or else streams.
final class SourceList: Sendable {
  private struct State {
    var sources: [Source] = []
    var summaries: [Result<SourceSummary, SourceError>] = []
    /// Kept from the check, for a source that is slow or impossible to open again.
    var opened: (any SourceReader)?
    var warnings: Set<String> = []
  }

  let name: String
  let options: SourceOptions
  let interrupter = Interrupter()
  /// Succeeds when a source is first opened, which for a camera may be long after the check.
  let arrival = Promise<SourceSummary>()
  private let state = Monitor(State())

  init(checking named: [Source], options: SourceOptions) async throws {
    name = named[0].description
    self.options = options
    let checked = Promise<Void>()
    do {
      try startThread(named: "probe") { checked.settle(Result { try self.check(named) }) }
      try await checked.value
    } catch {
      await interrupter.close()
      throw error
    }
  }

  /// With the entries of each .m3u in its place.
  var sources: [Source] { state.read { $0.sources } }
  /// One for each file, or else one for the first stream: the reason, if that is not there yet.
  var summaries: [Result<SourceSummary, SourceError>] { state.read { $0.summaries } }

  var firstFailure: SourceError? { if case .failure(let reason) = summaries[0] { reason } else { nil } }

  var isLive: Bool { (try? summaries[0].get().isLive) != false || summaries.count < sources.count }

  var kinds: Set<MediaKind> {
    zip(sources, summaries).reduce(into: Set()) {
      $0.formUnion((try? $1.1.get().kinds) ?? $1.0.kindsWhileAbsent ?? [])
    }.intersection(options.kinds)
  }

  func open(_ source: Source) throws(SourceError) -> any SourceReader {
    if let reader = state.update({ $0.opened.take() }) { return reader }
    interrupter.allow(nil)
    warnOnce(source.streamURL?.unverifiedWarning.map { [$0] } ?? [])
    let reader = try source.openWatched(options, interrupter: interrupter)
    warnOnce(reader.summary.warnings)
    arrival.succeed(reader.summary)
    return reader
  }

  func stop() {
    interrupter.stop()
    guard state.read({ $0.opened != nil }) else { return }
    // Closing a file can hang too, so that is not left to whoever lets go of the list.
    try? startThread(named: "close") { [state] in _ = state.update { $0.opened.take() } }
  }

  private func warnOnce(_ warnings: [String]) {
    for warning in warnings where state.update({ $0.warnings.insert(warning).inserted }) { Log.warning(warning) }
  }

  private func check(_ named: [Source]) throws {
    try Descriptors.checkRoom(for: .job)
    var sources = try named.flatMap { source in try FileCalls.watch(source.description) { try source.entries() } }
    // Only an .m3u can list several streams.
    let areStreams = named.count == 1 && sources.allSatisfy { $0.streamURL != nil }
    let isOneAtATime = sources.count == 1 || areStreams
    if !isOneAtATime, let stream = sources.first(where: { $0.kindsWhileAbsent != nil || $0.isRemote }) {
      throw SourceError.notInAList(name: stream.description)
    }
    if let malformed = sources.compactMap(\.streamURL).first(where: { !$0.isWellFormed }) {
      throw SourceError.malformedURL(malformed.name)
    }
    var summaries: [Result<SourceSummary, SourceError>] = []
    for source in sources.prefix(isOneAtATime ? 1 : .max) {
      let reader: any SourceReader
      do {
        reader = try open(source)
      } catch {
        guard source.kindsWhileAbsent != nil, error.mayPass else { throw error }
        summaries.append(.failure(error))
        continue
      }
      guard isOneAtATime || !reader.summary.isPipe else { throw SourceError.notInAList(name: source.description) }
      summaries.append(.success(reader.summary))
      guard isOneAtATime else { continue }
      sources[0] = source.resolved(by: reader)
      state.update { $0.opened = reader }
    }
    state.update {
      $0.sources = sources
      $0.summaries = summaries
    }
  }
}
