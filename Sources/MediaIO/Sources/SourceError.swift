import Basics

public enum SourceError: Error, Sendable, Equatable, CustomStringConvertible {
  case noSources
  case cannotOpen(path: String, errno: Int32)
  case isFolder(path: String)
  case notMedia(name: String, reason: String)
  case noTracks(name: String)
  case noDecoder(name: String, codec: String)
  case nothingDecoded(name: String)
  case readFailed(name: String, reason: String)

  public var description: String {
    switch self {
    case .noSources: "No source is given. Name a file, or 'test' for the built-in pattern."
    case .cannotOpen(let path, let code):
      "\(path.quoted) cannot be opened: \(systemMessage(code)). Check the path and its permissions."
    case .isFolder(let path): "\(path.quoted) is a folder. Name the files in it."
    case .notMedia(let name, let reason):
      "\(name.quoted) is not media that FFmpeg can read (\(reason)). Check that it is whole, and that ffprobe reads it."
    case .noTracks(let name): "\(name.quoted) has no audio or video to send. Choose another source."
    case .noDecoder(let name, let codec):
      "\(name.quoted) is in \(codec), which this FFmpeg cannot decode. Convert it first."
    case .nothingDecoded(let name):
      "Nothing in \(name.quoted) could be decoded. It is empty or damaged; check it with ffprobe."
    case .readFailed(let name, let reason): "Reading \(name.quoted) failed (\(reason)). Check the file and its disk."
    }
  }
}
