import Basics
import MediaIO

package enum SnapshotError: DescribedError {
  case noVideo
  case notPlaying
  case timedOut

  package var description: String {
    switch self {
    case .noVideo: "There is no video to take a picture of. Name a job, or a user, that has some."
    case .notPlaying: "The job is not playing. Wait until it has connected."
    case .timedOut:
      "No picture came in \(maxSnapshotWait.spoken). Check that the source is playing, and is not copy=always."
    }
  }
}

private let maxSnapshotWait = Duration.seconds(4)

package struct Snapshot: Sendable {
  package let jpeg: [UInt8]
  package let size: VideoSize

  init(awaiting frame: @escaping @Sendable () async throws -> VideoFrame) async throws {
    guard let frame = try await within(maxSnapshotWait, frame) else { throw SnapshotError.timedOut }
    jpeg = try frame.jpeg()
    size = frame.size
  }
}
