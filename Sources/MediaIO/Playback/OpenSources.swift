import Basics

/// Sources that have been checked and are ready for a `Player` to play, once.
package struct OpenSources: Sendable {
  /// Playing ends with the first. A second one replaces its audio.
  let lists: [SourceList]

  /// Opens every source, so that a bad one is reported before anything is sent.
  package init(_ sources: [Source], audioFrom audioSource: Source? = nil, options: SourceOptions) async throws {
    guard !sources.isEmpty else { throw SourceError.noSources }
    guard let audioSource, options.kinds.contains(.audio) else {
      lists = [try await SourceList(checking: sources, options: options)]
      return
    }
    guard options.kinds.contains(.video) else {
      lists = [try await SourceList(checking: [audioSource], options: options)]
      return
    }
    let video = try await SourceList(checking: sources, options: options.only(.video))
    do {
      lists = [video, try await SourceList(checking: [audioSource], options: options.only(.audio))]
    } catch {
      video.stop()
      await video.interrupter.close()
      throw error
    }
  }

  /// Ends the sources, whether or not they have played.
  package func stop() {
    for list in lists { list.stop() }
  }

  /// Stops, and returns once a remote stream has left its server.
  package func close() async {
    stop()
    for list in lists { await list.interrupter.close() }
  }

  package var kinds: Set<MediaKind> { lists.reduce([]) { $0.union($1.kinds) } }

  /// What the first source holds, or why it is not there yet.
  package var firstSummary: Result<SourceSummary, SourceError> { lists[0].summaries[0] }

  /// The tracks that play first.
  package var tracks: [SourceSummary.Track] { lists.flatMap { (try? $0.summaries[0].get().tracks) ?? [] } }

  /// Why a device or a stream is not there yet.
  package var absences: [SourceError] { lists.compactMap(\.firstFailure) }

  /// The codec in which the first video track is fit to copy.
  package var copiedVideoCodec: MediaCodec? {
    let known = lists[0].summaries.compactMap { try? $0.get() } + [try? arrival.result?.get()].compactMap { $0 }
    return known.flatMap(\.tracks).first { $0.kind == .video }?.copiedAs
  }

  /// Succeeds once the first source is there.
  package var arrival: Promise<SourceSummary> { lists[0].arrival }

  package var canLoop: Bool { lists[0].summaries.allSatisfy { (try? $0.get().isPipe) != true } }
}
