import Basics
import Glibc

/// Runs a `RecordingWriter` on a thread of its own, so that a slow disk never holds up a connection.
package final class Recorder: Sendable {
  private struct Inbox {
    var frames: [EncodedFrame] = []
    var bytes = 0
    var drops = DropCounts()
    /// The last that was said of it.
    var signal: (isLost: Bool, time: Instant)?
    var isClosed = false
  }

  private static let maxBacklog = 32 << 20
  /// How long `finish` waits for the disk.
  package static let maxFinishWait = Duration.seconds(10)
  /// How often frames are taken while a cut is near.
  private static let shortInterval = Duration.milliseconds(50)

  /// Settles when the last file is finished, or writing fails. It fails at once if there is no thread to spare.
  package let finished = Promise<Void>()
  private let folder: String
  private let inbox = Monitor(Inbox())
  private let warnings: Monitor<DropWarnings>

  package init(_ options: RecordingOptions, report: @escaping @Sendable (RecordingWriter.Event) -> Void) {
    folder = options.folder
    let stream = options.streamName.map { " (stream \($0.quoted))" } ?? ""
    warnings = Monitor(DropWarnings(outcome: "of \(options.user.quoted)\(stream) is not recorded"))
    do {
      try startThread(named: "recorder") { [self] in
        finished.settle(Result { try run(options, report: report) })
        close()
      }
    } catch {
      finished.fail(error)
      close()
    }
  }

  /// Returns false if the frame was dropped, because the disk is too far behind.
  package func add(_ frame: EncodedFrame) -> Bool {
    let isTaken = inbox.updateQuietly { inbox in
      guard !inbox.isClosed, inbox.bytes < Self.maxBacklog else { return inbox.isClosed }
      inbox.frames.append(frame)
      inbox.bytes += frame.data.count + 64
      return true
    }
    if !isTaken { count(DropCounts(MediaDrop(frame.kind, .slowDisk))) }
    return isTaken
  }

  /// Warns of what was dropped before it got here, and has the manifest count it.
  package func count(_ drops: DropCounts) {
    let isOpen = inbox.updateQuietly { inbox in
      inbox.drops.add(drops)
      return !inbox.isClosed
    }
    if isOpen { drops.counts.keys.forEach(warn) }
  }

  /// Call it at intervals, with whether the source has no signal.
  package func noteSignal(isLost: Bool) {
    inbox.updateQuietly { if $0.signal?.isLost != isLost { $0.signal = (isLost, .now) } }
  }

  /// What was added before is still written.
  package func close() { inbox.update { $0.isClosed = true } }

  /// Returns once the last file is whole, even in a task that was cancelled. Throws if the disk does not answer.
  package func finish(waiting maxWait: Duration = maxFinishWait) async throws {
    close()
    let waiting = Task { try await within(maxWait) { [finished] in try await finished.value } }
    guard try await waiting.value != nil else { throw RecordingError.cannotWrite(path: folder, errno: ETIMEDOUT) }
  }

  private func warn(of drop: MediaDrop) {
    if let warning = warnings.updateQuietly({ $0.warning(for: drop, at: .now) }) { Log.warning(warning) }
  }

  private func run(_ options: RecordingOptions, report: @escaping (RecordingWriter.Event) -> Void) throws {
    let writer = try FileCalls.watch(folder) {
      try RecordingWriter(options) { [self] event in
        if case .dropped(let drop) = event { warn(of: drop) }
        report(event)
      }
    }
    do {
      try writeUntilClosed(with: writer)
      try FileCalls.watch(folder) { try writer.finish() }
    } catch {
      FileCalls.watch(folder) { writer.abandon() }
      throw error
    }
  }

  /// Frames are taken in batches, so that the thread seldom wakes.
  private func writeUntilClosed(with writer: RecordingWriter) throws {
    var nextFlush = Instant.now + RecordingWriter.flushInterval
    while true {
      let wake = writer.isAboutToCut ? min(nextFlush, .now + Self.shortInterval) : nextFlush
      _ = inbox.wait(until: wake) { $0.isClosed ? true : nil }
      let batch = inbox.updateQuietly { inbox in
        defer { inbox = Inbox(isClosed: inbox.isClosed) }
        return inbox
      }
      try FileCalls.watch(folder) {
        writer.count(batch.drops)
        if let signal = batch.signal { writer.noteSignal(isLost: signal.isLost, at: signal.time) }
        for frame in batch.frames { try writer.add(frame, at: .now) }
        if wake == nextFlush { try writer.flush(at: .now) }
      }
      if batch.isClosed { return }
      if wake == nextFlush { nextFlush = .now + RecordingWriter.flushInterval }
    }
  }
}
