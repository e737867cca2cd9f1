import Basics

/// An open pipe or connection. One thread uses it, and its calls block.
protocol SinkOutput: AnyObject {
  func write(_ frame: SinkFrame) throws(SinkError)
  func finish()
}

/// Takes frames to a pipe or a server, on a thread of its own. A sink that stalls loses frames, and holds up nobody.
package final class SinkWriter: Sendable {
  package struct Options: Sendable {
    package var format = Sink.Format.matroska
    package var hasAudio = true
    /// For `s16le`.
    package var audioFormat = AudioFormat.standard
    /// For `y4m`.
    package var frameRate = 30.0

    package init() {}
  }

  private struct State {
    var queue = SinkQueue()
    /// Whether a container has a video track. Nil until that is known.
    var hasVideo: Bool?
    var isClosed = false
    var dropped = DropCounts()
    var warnings: DropWarnings
  }

  private let sink: Sink
  private let options: Options
  private let state: Monitor<State>

  package init(to sink: Sink, options: Options) {
    self.sink = sink
    self.options = options
    state = Monitor(State(warnings: DropWarnings(outcome: "is not played to \(sink.description.quoted)")))
  }

  /// All that has not reached the sink.
  package var dropped: DropCounts { state.read { $0.dropped } }

  /// A container states its tracks once, so nothing is written before this. The first call counts.
  package func begin(withVideo hasVideo: Bool) { state.update { $0.hasVideo = $0.hasVideo ?? hasVideo } }

  /// Returns false while encoded video cannot go on without a key frame.
  @discardableResult
  package func add(_ frame: SinkFrame) -> Bool {
    let (drops, needsKeyFrame) = state.update { state in
      state.queue.add(frame, at: .now)
      return (state.queue.drops.take(), state.queue.needsKeyFrame)
    }
    count(drops)
    return !needsKeyFrame
  }

  /// For what was dropped on its way here too.
  package func count(_ drops: DropCounts) {
    guard !drops.isEmpty else { return }
    let warnings = state.updateQuietly { state in
      state.dropped.add(drops)
      return state.warnings.warningsForLiveReader(of: drops, at: .now)
    }
    for warning in warnings { Log.warning(warning) }
  }

  /// What waits is still written, and then `run` returns.
  package func close() { state.update { $0.isClosed = true } }

  /// Writes one stream, from its header on. It may be called again after it has thrown.
  ///
  /// `whenReady` is called once a pipe is known to be one, and `whenOpen` once the sink takes media.
  package func run(whenReady: @escaping @Sendable () -> Void, whenOpen: @escaping @Sendable () -> Void) async throws {
    try await Interrupter.runningThread(named: "sink") { [self] interrupter in
      // Stopping has to wake a thread that waits for frames.
      interrupter.onStop { [state] in Task { state.update { _ in } } }
      guard let output = try open(interrupter: interrupter, whenReady: whenReady, whenOpen: whenOpen) else { return }
      defer { output.finish() }
      do {
        while let frame = wait(interrupter, { $0.queue.take() }) { try output.write(frame) }
      } catch {
        state.updateQuietly { $0.queue.dropAll() }
        throw error
      }
    }
  }

  /// Nil if it is closed before there is anything to write.
  private func open(interrupter: Interrupter, whenReady: () -> Void, whenOpen: () -> Void) throws(SinkError)
    -> (any SinkOutput)?
  {
    if case .url(let url) = sink.location {
      guard url.isWellFormed, let container = Container(of: url) else { throw .unknownServer(name: url.name) }
      whenReady()
      guard let muxer = try makeMuxer(container, to: .server(url), interrupter: interrupter) else { return nil }
      whenOpen()
      return muxer
    }
    let path: String? = if case .pipe(let path) = sink.location { path } else { nil }
    let pipe = try PipeWriter(path: path, interrupter: interrupter) {
      Log.info("Waiting for a program to read \(sink.description.quoted).")
      whenReady()
    }
    whenReady()
    // A new reader starts at the present.
    state.updateQuietly { if !$0.queue.isEmpty { $0.queue.dropAll() } }
    whenOpen()
    guard options.format == .matroska else {
      return RawOutput(to: pipe, audioFormat: options.audioFormat, frameRate: options.frameRate)
    }
    return try makeMuxer(.matroska, to: .pipe(pipe), interrupter: interrupter)
  }

  private func makeMuxer(_ container: Container, to target: Muxer.Target, interrupter: Interrupter) throws(SinkError)
    -> Muxer?
  {
    let start = wait(interrupter) { state -> [EncodedFrame]? in
      guard let hasVideo = state.hasVideo else { return nil }
      return hasVideo ? state.queue.skipToKeyFrame().map { [$0] } : []
    }
    guard let start else { return nil }
    return try Muxer(container, to: target, keyFrame: start.first, hasAudio: options.hasAudio, interrupter: interrupter)
  }

  /// Nil once it is stopped, or closed with nothing to take.
  private func wait<Value>(_ interrupter: Interrupter, _ take: (inout State) -> Value?) -> Value? {
    state.wait { state -> Value?? in
      guard !interrupter.isStopped else { return .some(nil) }
      if let value = take(&state) { return value }
      return state.isClosed ? .some(nil) : nil
    } ?? nil
  }
}
