import Basics
import MediaIO
import PeerTracks
import Synchronization

/// Writes one sender's tracks, with a recorder and files of its own for each stream.
package final class StreamRecorders: Sendable {
  private struct Stream {
    let recorder: Recorder
    var tracks: [RemoteTrack] = []
  }

  private struct State {
    var streams: [String?: Stream] = [:]
    /// Closed, and still writing.
    var finishing: [Recorder] = []
    var isClosed = false
  }

  /// Fails when a file cannot be written. If a recorder has no thread, that is before `follow` returns.
  package let failure = Promise<Never>()
  private let options: RecordingOptions
  private let report: @Sendable (Recording.Event) -> Void
  private let state = Mutex(State())

  /// Each stream gets `options`, with its own name and codecs. Their `streamName` is for tracks that have none.
  package init(_ options: RecordingOptions, report: @escaping @Sendable (Recording.Event) -> Void) {
    self.options = options
    self.report = report
  }

  /// Takes all the tracks that the sender has now. A stream that has none left is finished.
  package func follow(_ tracks: [RemoteTrack]) {
    let byStream = Dictionary(grouping: tracks) { $0.streamName ?? options.streamName }
    state.withLock { state in
      guard !state.isClosed else { return }
      Self.close(state.streams.keys.filter { byStream[$0] == nil }, in: &state)
      for (name, tracks) in byStream {
        var stream = state.streams[name] ?? Stream(recorder: startRecorder(of: name, codecs: tracks.map(\.mediaCodec)))
        for track in tracks where !stream.tracks.contains(where: { $0 === track }) {
          _ = track.onEncodedFrame(stream.recorder.add, dropped: stream.recorder.count, ending: {})
        }
        stream.tracks = tracks
        state.streams[name] = stream
      }
    }
  }

  /// For the main stream.
  func noteSignal(isLost: Bool) { state.withLock { $0.streams[nil]?.recorder }?.noteSignal(isLost: isLost) }

  /// For what was dropped on its way to the main stream.
  @Sendable func count(_ drops: DropCounts) {
    if !drops.isEmpty { state.withLock { $0.streams[nil]?.recorder }?.count(drops) }
  }

  /// Closes every file, and waits for a slow disk until the task is cancelled.
  func drain() async {
    for recorder in closeAll() { try? await recorder.finished.value }
  }

  /// Returns once every file is whole, even in a task that was cancelled. Throws if the disk does not answer.
  package func finish() async throws {
    let endings = closeAll().map { recorder in Task { try await recorder.finish() } }
    for ending in endings { _ = await ending.result }
    for ending in endings { try await ending.value }
    try failure.result?.get()
  }

  private func closeAll() -> [Recorder] {
    state.withLock { state in
      state.isClosed = true
      Self.close(Array(state.streams.keys), in: &state)
      return state.finishing
    }
  }

  private static func close(_ names: [String?], in state: inout State) {
    state.finishing.removeAll { if case .success = $0.finished.result { true } else { false } }
    for name in names {
      guard let recorder = state.streams.removeValue(forKey: name)?.recorder else { continue }
      recorder.close()
      state.finishing.append(recorder)
    }
  }

  private func startRecorder(of name: String?, codecs: [MediaCodec]) -> Recorder {
    var options = options
    options.streamName = name
    options.codecs = codecs
    let recorder = Recorder(options) { [weak self, report, user = options.user] event in
      if let event = Recording.Event(event, user: user) { report(event) }
      guard case .needsKeyFrame = event else { return }
      for track in self?.state.withLock({ $0.streams[name]?.tracks }) ?? [] { track.requestKeyFrame() }
    }
    if case .failure(let error) = recorder.finished.result { failure.fail(error) }
    Task { [failure] in do { try await recorder.finished.value } catch { failure.fail(error) } }
    return recorder
  }
}

extension Recording.Event {
  /// Nil unless it is about a file.
  init?(_ event: RecordingWriter.Event, user: String) {
    switch event {
    case .opened(let path): self = .opened(path: path, user: user)
    case .closed(let path, let manifest):
      self = .closed(path: path, user: user, duration: manifest.duration, bytes: manifest.byteCount ?? 0)
    case .needsKeyFrame, .dropped: return nil
    }
  }
}
