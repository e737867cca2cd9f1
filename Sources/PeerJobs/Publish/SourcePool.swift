import Basics
import MediaIO
import Synchronization

/// What a job wants played.
package struct Playlist: Sendable, Equatable {
  package var sources: [Source]
  var audioFrom: Source?
  var options: SourceOptions
  var loops: Bool

  fileprivate enum Sharing {
    /// Files that play once, since a job that came later would miss their start.
    case never
    case withSameOptions
    /// A device can be opened only once, so the options of the first job hold for all.
    case always
  }

  /// It has to ask the disk what the paths are.
  fileprivate var sharing: Sharing {
    get async throws {
      try await FileCalls.run(on: sources.map(\.description).joined(separator: " or ")) {
        if sources.allSatisfy(\.isExclusive) { return .always }
        return loops || !sources.allSatisfy(\.isStoredFile) ? .withSameOptions : .never
      }
    }
  }

  /// The tracks that an on-demand job lists for a device or a stream. Nil for what can be looked into at no cost.
  var kindsWithoutOpening: Set<MediaKind>? {
    get async throws {
      let pipe = try await FileCalls.run(on: sources.map(\.description).joined(separator: " or ")) {
        sources.first { $0.isExclusive && $0.kindsWhileAbsent == nil }
      }
      if let pipe { throw OnDemandError.pipe(pipe.description) }
      guard sources.count == 1, let own = sources[0].isRemote ? options.kinds : sources[0].kindsWhileAbsent else {
        return nil
      }
      let kinds = own.union(audioFrom == nil ? [] : [.audio]).intersection(options.kinds)
      return kinds.isEmpty ? nil : kinds
    }
  }

  fileprivate func isServed(by other: Playlist, sharing: Sharing) -> Bool {
    self == other || (sharing == .always && sources == other.sources && audioFrom == other.audioFrom)
  }
}

/// Opens sources for jobs, once for all that name the same.
package final class SourcePool: Sendable {
  private final class Entry: Sendable {
    let playlist: Playlist
    let openPlaylist = Promise<OpenPlaylist>()
    let opening: Task<Void, Never>
    let holders = Atomic(0)

    init(_ playlist: Playlist, kinds: Set<MediaKind>?, isShared: Bool) {
      self.playlist = playlist
      opening = Task { [openPlaylist] in
        openPlaylist.settle(await Result { try await OpenPlaylist(playlist, kinds: kinds, isShared: isShared) })
      }
    }

    var isUsable: Bool {
      openPlaylist.result.map { (try? $0.get()).map { $0.finished.result == nil } ?? false } ?? true
    }
  }

  private let isSharing: Bool
  private let entries = Mutex<[Entry]>([])

  package init(sharing: Bool = true) { isSharing = sharing }

  /// `kinds` are the tracks that a running job has negotiated. Release the playlist when done.
  func open(_ playlist: Playlist, kinds: Set<MediaKind>?) async throws -> OpenPlaylist {
    let sharing = isSharing ? try await playlist.sharing : .never
    let isShared = sharing != .never
    let entry = entries.withLock { entries in
      let known = isShared ? entries.first { playlist.isServed(by: $0.playlist, sharing: sharing) && $0.isUsable } : nil
      let entry = known ?? Entry(playlist, kinds: kinds, isShared: isShared)
      if known == nil { entries.append(entry) }
      entry.holders.add(1, ordering: .relaxed)
      return entry
    }
    let inForce = entry.playlist.options
    if inForce.size != playlist.options.size || inForce.frameRate != playlist.options.frameRate {
      Log.warning(
        "Another job has \(playlist.sources[0].description.quoted) open, so its size and frame rate hold here too.")
    }
    if playlist.options.echoCanceller != nil, inForce.echoCanceller != playlist.options.echoCanceller {
      Log.warning("Another job has \(playlist.sources[0].description.quoted) open, so the echo is not removed from it.")
    }
    do {
      return try await entry.openPlaylist.value
    } catch {
      release { $0 === entry }
      if entry.opening.isCancelled { await entry.opening.value }
      throw error
    }
  }

  func release(_ openPlaylist: OpenPlaylist) { release { (try? $0.openPlaylist.result?.get()) === openPlaylist } }

  private func release(where isMeant: (Entry) -> Bool) {
    let unused = entries.withLock { entries -> Entry? in
      guard let index = entries.firstIndex(where: isMeant) else { return nil }
      return entries[index].holders.subtract(1, ordering: .relaxed).newValue == 0 ? entries.remove(at: index) : nil
    }
    unused?.opening.cancel()
    try? unused?.openPlaylist.result?.get().stop()
  }
}
