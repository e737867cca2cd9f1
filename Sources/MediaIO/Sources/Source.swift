import Basics
import Glibc

/// Where media comes from.
public struct Source: Sendable, Equatable, CustomStringConvertible, ExpressibleByStringLiteral {
  enum Location: Equatable {
    case test
    case file(String)
    case standardInput
    case camera(String)
    case microphone(String)
    case rtsp(String, RTSPTransport?)
    case remote(RemoteStream)
  }

  let location: Location

  /// Moving colour bars with a clock, and a beep on each second.
  public static let test = Source(.test)
  public static let standardInput = Source(.standardInput)

  /// The path is only ever a name, whatever it contains.
  public static func file(_ path: String) -> Source { Source(.file(path)) }
  /// A V4L2 device.
  public static func camera(_ path: String) -> Source { Source(.camera(path)) }
  /// An ALSA device, such as `default` or `hw:CARD=Webcam`.
  public static func microphone(_ device: String) -> Source { Source(.microphone(device)) }
  /// With no transport, TCP is tried first.
  public static func rtsp(_ url: String, over transport: RTSPTransport? = nil) -> Source {
    Source(.rtsp(url, transport))
  }

  /// As the command line reads it: `test`, `-`, an RTSP URL, a camera's path, `alsa:DEVICE`, or a file's path.
  public init(_ text: String) { self.init(text, rtspTransport: nil) }
  public init(stringLiteral text: String) { self.init(text) }

  package init(_ text: String, rtspTransport: RTSPTransport?) {
    var status = stat()
    let exists = stat(text, &status) == 0
    let isVideoDevice = exists && status.st_mode & S_IFMT == S_IFCHR && status.st_rdev >> 8 & 0xFFF == 81
    if text == "test" || text == "-" {
      self = text == "test" ? .test : .standardInput
    } else if let scheme = ["rtsp://", "rtsps://"].first(where: text.lowercased().hasPrefix) {
      self = .rtsp(scheme + text.dropFirst(scheme.count), over: rtspTransport)
    } else if isVideoDevice || (!exists && (text.hasPrefix("/dev/video") || text.hasPrefix("/dev/v4l/"))) {
      self = .camera(text)
    } else {
      self = !exists && text.hasPrefix("alsa:") ? .microphone(String(text.dropFirst(5))) : .file(text)
    }
  }

  package init(_ stream: RemoteStream) { self.init(.remote(stream)) }

  private init(_ location: Location) { self.location = location }

  /// Never with credentials.
  public var description: String {
    switch location {
    case .test: "test"
    case .standardInput: "standard input"
    case .file(let path), .camera(let path): path.contains("://") ? withoutSecrets(path) : path
    case .microphone(let device): "alsa:" + device
    case .rtsp(let url, _): withoutSecrets(url)
    case .remote(let stream): stream.name
    }
  }

  /// For a source that may come and go, the kinds of media that it might have. Nil for one that has to be there.
  package var kindsWhileAbsent: Set<MediaKind>? {
    switch location {
    case .camera: [.video]
    case .microphone: [.audio]
    case .rtsp: [.audio, .video]
    case .test, .file, .standardInput, .remote: nil
    }
  }

  package var isRemote: Bool { if case .remote = location { true } else { false } }

  /// The same source, except that opening a remote stream waits until its server has it.
  package var waiting: Source {
    guard case .remote(var stream) = location else { return self }
    stream.waits = true
    return Source(stream)
  }

  package var isStoredFile: Bool {
    guard case .file(let path) = location else { return false }
    var status = stat()
    return stat(path, &status) != 0 || status.st_mode & S_IFMT == S_IFREG
  }

  /// A device or a pipe, which two readers cannot both have.
  package var isExclusive: Bool {
    switch location {
    case .camera, .microphone, .standardInput: true
    case .file: !isStoredFile
    case .test, .rtsp, .remote: false
    }
  }

  /// Blocks until the source's tracks are known.
  func open(_ options: SourceOptions, interrupter: Interrupter) throws(SourceError) -> any SourceReader {
    switch location {
    case .test: TestPattern(options)
    case .remote(let stream): try StreamReader(stream, options: options, interrupter: interrupter)
    case .file(let path):
      try ContainerReader.file(at: path, name: description, options: options, interrupter: interrupter)
    case .standardInput: try ContainerReader.standardInput(options: options, interrupter: interrupter)
    case .camera(let path): try CameraReader(path: path, options: options, interrupter: interrupter)
    case .microphone(let device): try MicrophoneReader(device: device, interrupter: interrupter)
    case .rtsp(let url, let transport):
      try ContainerReader.rtsp(url, over: transport, options: options, interrupter: interrupter)
    }
  }
}

public enum RTSPTransport: String, Sendable, CaseIterable {
  case tcp, udp
}
