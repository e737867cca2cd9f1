import Basics

/// Runs a `RecordingWriter` on a thread of its own, so that a slow disk never holds up a connection.
package final class Recorder: Sendable {
  private struct Inbox {
    var frames: [EncodedFrame] = []
    var bytes = 0
    var isClosed = false
  }

  private static let largestBacklog = 32 << 20

  /// Settles when the last file is finished, or writing fails.
  package let finished = Promise<Void>()
  private let inbox = Monitor(Inbox())

  package init(_ options: RecordingOptions, report: @escaping @Sendable (RecordingWriter.Event) -> Void) {
    do {
      try startThread(named: "recorder") { [self] in
        finished.settle(Result { try run(RecordingWriter(options, report: report)) })
        close()
      }
    } catch {
      finished.fail(error)
      close()
    }
  }

  /// Returns false if the frame was dropped, because the disk is too far behind.
  package func add(_ frame: EncodedFrame) -> Bool {
    inbox.updateQuietly { inbox in
      guard !inbox.isClosed, inbox.bytes < Self.largestBacklog else { return inbox.isClosed }
      inbox.frames.append(frame)
      inbox.bytes += frame.data.count + 64
      return true
    }
  }

  /// What was added before is still written.
  package func close() { inbox.update { $0.isClosed = true } }

  /// Frames are taken in batches, so the thread wakes only to flush.
  private func run(_ writer: RecordingWriter) throws(RecordingError) {
    var isClosed = false
    while !isClosed {
      isClosed = inbox.wait(until: .now + RecordingWriter.flushInterval) { $0.isClosed ? true : nil } ?? false
      let frames = inbox.updateQuietly { inbox in
        defer { (inbox.frames, inbox.bytes) = ([], 0) }
        return inbox.frames
      }
      for frame in frames { try writer.add(frame, at: .now) }
      try writer.flush(at: .now)
    }
    try writer.finish()
  }
}
