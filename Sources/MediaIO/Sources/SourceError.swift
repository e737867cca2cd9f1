import Basics
import Glibc

/// Why a source cannot be opened or read.
public enum SourceError: DescribedError, Sendable, Equatable {
  case noSources
  case cannotOpen(path: String, errno: Int32)
  case isFolder(path: String)
  case notMedia(name: String, reason: String)
  case noTracks(name: String)
  case noDecoder(name: String, codec: String)
  case nothingDecoded(name: String)
  case readFailed(name: String, reason: String)
  case nothingPiped
  case notInAList(name: String)
  case malformedURL(String)
  case cameraUnreachable(name: String, reason: String)
  case streamUnavailable(name: String, reason: String)
  case stalled(name: String)
  case device(String, errno: Int32)
  case notACamera(path: String)
  case noUsableFormat(path: String)

  /// Whether waiting may help. Permissions can change too: udev sets them a moment after a device appears.
  var mayPass: Bool {
    switch self {
    case .cameraUnreachable, .stalled, .device, .readFailed: true
    default: false
    }
  }

  private static let refusedLogin = "it refuses the login with status"

  /// It has no case of its own, since a public enum gains none.
  static func loginRefused(name: String, status: Int, detail: String = "") -> SourceError {
    .cameraUnreachable(name: name, reason: "\(refusedLogin) \(status)\(detail)")
  }

  package var isRefusedLogin: Bool {
    if case .cameraUnreachable(_, let reason) = self { reason.hasPrefix(Self.refusedLogin) } else { false }
  }

  /// What went wrong, for a person to read.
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
    case .nothingPiped: "Standard input is a terminal. Pipe a stream into it, as in: rpicam-vid -o - | peerd publish -"
    case .notInAList(let name):
      "\(name.quoted) is a stream, and only files can be played one after another. Name it alone."
    case .malformedURL(let url) where url.lowercased().hasPrefix("rtsp"):
      "\(url.quoted) is not an RTSP URL. Write it like rtsp://USER:PASSWORD@camera.example/stream."
    case .malformedURL(let url):
      "\(url.quoted) is not the URL of a stream. Give \(Source.expectation(forURL: url) ?? "a host, and no spaces")."
    case .cameraUnreachable(let name, let reason) where name.hasPrefix(Source.programPrefix):
      "\(name.quoted) is not delivering: \(reason). It has to keep writing media to its standard output."
    case .cameraUnreachable(let name, let reason):
      "\(name.quoted) cannot be opened (\(reason)). Check that the camera is on, and the URL's path, user and password."
    case .streamUnavailable(let name, let reason): "The source \(name.quoted) cannot be received. \(reason)"
    case .stalled(let name): "\(name.quoted) has stopped delivering. Check its power and its cable or network."
    case .device(let name, EACCES), .device(let name, EPERM):
      "This user may not use \(name.quoted). Run 'sudo usermod -aG \(name.hasPrefix("alsa:") || name.hasPrefix("/dev/snd") ? "audio" : "video") $USER', and log in again."
    case .device(let name, EBUSY): "\(name.quoted) is in use by another program. Stop that one."
    case .device(let name, let code):
      "\(name.quoted) is not available (\(systemMessage(code))). Plug it in, or see 'peerd devices'."
    case .notACamera(let path): "\(path.quoted) is not a single-plane V4L2 capture device. See 'peerd devices'."
    case .noUsableFormat(let path):
      "\(path.quoted) has none of YUYV, UYVY, NV12, YU12, MJPEG and H.264. Pipe it through its own tool."
    }
  }
}
