import Basics
import MediaIO

/// Applies a record job's limits on age and size: now, at intervals, and when asked. It reads the disk on its own thread.
final class Sweeper: Sendable {
  private static let maxStopWait = Duration.seconds(3)

  private let signal = Monitor<(isAsked: Bool, isStopped: Bool)>((true, false))
  private let stopped = Promise<Void>()

  init(
    _ job: RecordJob, folder: RecordingFolder, every interval: Duration,
    report: @escaping @Sendable (Recording.Event) -> Void
  ) throws(ThreadError) {
    guard job.keep != nil || job.maxSize != nil else {
      stopped.succeed(())
      return
    }
    let retention = Retention(folder: folder, room: job.room, maxAge: job.keep, maxTotal: job.maxSize)
    try startThread(named: "sweeper") { [signal, stopped] in
      var isStopped = false
      while !isStopped {
        isStopped =
          signal.wait(until: .now + interval) { signal in
            defer { signal.isAsked = false }
            return signal.isAsked || signal.isStopped ? signal.isStopped : nil
          } ?? false
        for name in FileCalls.watch(folder.path, { retention.sweep() }) {
          report(.deleted(path: folder.path(of: name)))
        }
      }
      stopped.succeed(())
    }
  }

  func sweepSoon() { signal.update { $0.isAsked = true } }

  /// Sweeps a last time. A sweep that the disk holds up is left to the job's next run.
  @Sendable func stop() async {
    signal.update { $0.isStopped = true }
    _ = try? await within(Self.maxStopWait) { [stopped] in try await stopped.value }
  }
}
