import Basics

/// Sources that have been checked and are ready to play, once.
package struct Programme: Sendable {
  /// Sources that play one after another.
  package struct Feed: Sendable {
    package let sources: [Source]
    /// One for each source: the reason, for a device that is not there yet.
    package let summaries: [Result<SourceSummary, SourceError>]
    let options: SourceOptions
    let interrupter: Interrupter
    /// Kept from the check, for a source that is slow or impossible to open again.
    let opened: Monitor<(any SourceReader)?>

    var isLive: Bool { (try? summaries[0].get().isLive) ?? true }

    var kinds: Set<MediaKind> {
      zip(sources, summaries).reduce(into: Set()) {
        $0.formUnion((try? $1.1.get().kinds) ?? $1.0.kindsWhileAbsent ?? [])
      }.intersection(options.kinds)
    }

    func open(_ source: Source) throws(SourceError) -> any SourceReader {
      if let reader = opened.update({ $0.take() }) { return reader }
      interrupter.allow(nil)
      return try source.openWatched(options, interrupter: interrupter)
    }

    func stop() {
      interrupter.stop()
      guard opened.read({ $0 != nil }) else { return }
      // Closing a file can hang too, so that is not left to whoever lets go of the feed.
      try? startThread(named: "close") { [opened] in _ = opened.update { $0.take() } }
    }
  }

  /// The programme ends with the first. A second one replaces its sound.
  package let feeds: [Feed]

  /// Opens every source, so that a bad one is reported before anything is sent.
  package init(_ sources: [Source], soundFrom sound: Source? = nil, options: SourceOptions) async throws {
    guard !sources.isEmpty else { throw SourceError.noSources }
    guard let sound else {
      feeds = [try await Self.check(sources, options: options)]
      return
    }
    var (pictures, sounds) = (options, options)
    (pictures.kinds, sounds.kinds) = ([.video], [.audio])
    let main = try await Self.check(sources, options: pictures)
    do {
      feeds = [main, try await Self.check([sound], options: sounds)]
    } catch {
      main.stop()
      await main.interrupter.close()
      throw error
    }
  }

  /// Ends the sources, whether or not they have played.
  package func stop() {
    for feed in feeds { feed.stop() }
  }

  /// Stops, and returns once a remote stream has left its server.
  package func close() async {
    stop()
    for feed in feeds { await feed.interrupter.close() }
  }

  package var kinds: Set<MediaKind> { feeds.reduce([]) { $0.union($1.kinds) } }

  /// The tracks that play first.
  package var tracks: [SourceSummary.Track] { feeds.flatMap { (try? $0.summaries[0].get().tracks) ?? [] } }

  /// Why a device is not there yet.
  package var absences: [SourceError] {
    feeds.flatMap(\.summaries).compactMap { if case .failure(let reason) = $0 { reason } else { nil } }
  }

  /// The codec in which the first video track can be copied.
  package var copiedVideoCodec: MediaCodec? {
    feeds[0].summaries.flatMap { (try? $0.get().tracks) ?? [] }.first { $0.kind == .video }?.copiedAs
  }

  package var canLoop: Bool { feeds[0].summaries.allSatisfy { (try? $0.get().isPipe) != true } }

  private static func check(_ sources: [Source], options: SourceOptions) async throws -> Feed {
    let (interrupter, opened) = (Interrupter(), Monitor<(any SourceReader)?>(nil))
    let checked = Promise<[Result<SourceSummary, SourceError>]>()
    @Sendable func check(_ source: Source) throws(SourceError) -> Result<SourceSummary, SourceError> {
      guard sources.count == 1 || (source.kindsWhileAbsent == nil && !source.isRemote) else {
        throw .notInAList(name: source.description)
      }
      let reader: any SourceReader
      do {
        reader = try source.openWatched(options, interrupter: interrupter)
      } catch {
        guard source.kindsWhileAbsent != nil, error.mayPass else { throw error }
        return .failure(error)
      }
      guard sources.count == 1 || !reader.summary.isPipe else { throw .notInAList(name: source.description) }
      let summary = reader.summary
      if sources.count == 1 { opened.update { $0 = reader } }
      return .success(summary)
    }
    do {
      try startThread(named: "probe") {
        checked.settle(
          Result {
            try Descriptors.checkRoom(for: .job)
            return try sources.map(check)
          })
      }
      return Feed(
        sources: sources, summaries: try await checked.value, options: options, interrupter: interrupter, opened: opened
      )
    } catch {
      await interrupter.close()
      throw error
    }
  }
}
