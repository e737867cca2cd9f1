import Basics
import Glibc

/// Why a recording cannot be written.
public enum RecordingError: DescribedError, Sendable, Equatable {
  case cannotWrite(path: String, errno: Int32)
  case muxingFailed(path: String, reason: String)

  /// What went wrong, for a person to read.
  public var description: String {
    switch self {
    case .cannotWrite(let path, ETIMEDOUT):
      "\(path.quoted) does not answer, so the recording is not finished. Check its disk or mount."
    case .cannotWrite(let path, let code):
      "\(path.quoted) cannot be written: \(systemMessage(code)). "
        + ([ENOSPC, EDQUOT, EFBIG].contains(code)
          ? "What was recorded so far plays. Make room, or set \(option("max-size", swift: "RecordJob.maxSize")) and \(option("segment", swift: "RecordJob.segment"))."
          : "Check the folder and its permissions.")
    case .muxingFailed(let path, let reason):
      "FFmpeg could not write \(path.quoted) (\(reason)). What was recorded so far plays."
    }
  }
}
