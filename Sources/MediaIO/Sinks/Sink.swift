import Basics
import Glibc

/// Where received media is played to.
public struct Sink: Sendable, Equatable, CustomStringConvertible {
  enum Location: Equatable {
    case speaker(String)
    case standardOutput
    case pipe(String)
    case url(StreamURL)
  }

  /// What is written to standard output or a named pipe.
  public struct Format: Sendable, Hashable, RawRepresentable, CaseIterable {
    /// Video and 16-bit audio, with their times.
    public static let matroska = Format(name: "matroska")
    /// Bare 16-bit audio, with the low byte first.
    public static let s16le = Format(name: "s16le")
    /// Raw video at a constant rate.
    public static let y4m = Format(name: "y4m")
    /// Every format.
    public static let allCases = [matroska, s16le, y4m]

    /// Its name, such as `matroska`.
    public let rawValue: String

    /// Nil for a name that is not a format's.
    public init?(rawValue: String) {
      guard let known = Self.allCases.first(where: { $0.rawValue == rawValue }) else { return nil }
      self = known
    }

    private init(name: String) { rawValue = name }
  }

  package static let examples = "alsa:DEVICE, -, a named pipe, or an rtmp://, rtmps://, srt:// or rtsp:// URL"

  let location: Location

  /// This process's standard output.
  public static let standardOutput = Sink(location: .standardOutput)
  /// An ALSA device, such as `default` or `hw:CARD=Headset`.
  public static func speaker(_ device: String) -> Sink { Sink(location: .speaker(device)) }
  /// One that `mkfifo` has made.
  public static func pipe(_ path: String) -> Sink { Sink(location: .pipe(path)) }
  /// An RTMP, SRT or RTSP server.
  public static func server(_ url: String) -> Sink { Sink(location: .url(StreamURL(url, access: StreamAccess()))) }

  private init(location: Location) { self.location = location }

  /// As the command line reads it. Nil for a URL of a kind that is not played to.
  package init?(_ text: String, access: StreamAccess) {
    let url = StreamURL(text, access: access)
    if text == "-" {
      location = .standardOutput
    } else if text.lowercased().hasPrefix("alsa:"), text.count > "alsa:".count {
      location = .speaker(String(text.dropFirst("alsa:".count)))
    } else if url.parts.scheme.isEmpty, !text.isEmpty {
      location = .pipe(text)
    } else if url.isWellFormed, Container(of: url) != nil {
      location = .url(url)
    } else {
      return nil
    }
  }

  /// Never with credentials.
  public var description: String {
    switch location {
    case .speaker(let device): "alsa:" + device
    case .standardOutput: "standard output"
    case .pipe(let path): path
    case .url(let url): url.name
    }
  }

  package var speakerDevice: String? { if case .speaker(let device) = location { device } else { nil } }
  package var isServer: Bool { if case .url = location { true } else { false } }
  package var isPipe: Bool { speakerDevice == nil && !isServer }

  package func kinds(in format: Format) -> Set<MediaKind> {
    if speakerDevice != nil || (isPipe && format == .s16le) { return [.audio] }
    return isPipe && format == .y4m ? [.video] : [.audio, .video]
  }

  /// Those that can be copied into it. Any other video is encoded in the first.
  package func videoCodecs(in format: Format) -> [MediaCodec] {
    if case .url(let url) = location { return Container(of: url)?.videoCodecs ?? [] }
    return isPipe && format == .matroska ? Container.matroska.videoCodecs : []
  }
}

package enum SinkError: DescribedError, Equatable {
  case notAPipe(path: String)
  case isTerminal
  case readerLeft(name: String)
  case cannotWrite(name: String, errno: Int32)
  case unknownServer(name: String)
  case serverFailed(name: String, reason: String)
  case muxingFailed(name: String, reason: String)

  /// Whether trying again cannot help.
  package var isFinal: Bool {
    switch self {
    case .isTerminal, .unknownServer, .muxingFailed: true
    case .notAPipe, .readerLeft, .cannotWrite, .serverFailed: false
    }
  }

  package var description: String {
    switch self {
    case .notAPipe(let path):
      "\(path.quoted) is not a named pipe. Make one with 'mkfifo', or write a file with 'peerd record'."
    case .isTerminal: "Standard output is a terminal. Pipe it into a program, as in: | ffplay -"
    case .readerLeft(let name): "The reader of \(name.quoted) has closed it. The next reader gets a new stream."
    case .cannotWrite(let name, let code):
      "\(name.quoted) cannot be written (\(systemMessage(code))). Check it and its permissions."
    case .unknownServer(let name): "\(name.quoted) cannot be played to. Give \(Sink.examples)."
    case .serverFailed(let name, let reason):
      "\(name.quoted) does not take the stream (\(reason)). Check that the server is on, and the URL's path and key."
    case .muxingFailed(let name, let reason):
      "The stream for \(name.quoted) cannot be made (\(reason)). Check that this FFmpeg has its format and encoder."
    }
  }
}
