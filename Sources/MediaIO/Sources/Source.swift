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
    case url(StreamURL)
    case program([String])
    case remote(RemoteStream)
  }

  package static let urlSchemes = StreamURL.Scheme.allCases.map(\.rawValue)
  package static let programPrefix = "exec:"
  private static let videoDeviceMajor: dev_t = 81

  let location: Location
  /// For the streams that an .m3u lists.
  private var listAccess = StreamAccess()

  /// Moving colour bars with a clock, and a beep on each second.
  public static let test = Source(.test)
  /// A stream on this process's standard input.
  public static let standardInput = Source(.standardInput)

  /// The path is only ever a name, whatever it contains.
  public static func file(_ path: String) -> Source { Source(.file(path)) }
  /// A V4L2 device.
  public static func camera(_ path: String) -> Source { Source(.camera(path)) }
  /// An ALSA device, such as `default` or `hw:CARD=Webcam`.
  public static func microphone(_ device: String) -> Source { Source(.microphone(device)) }
  /// With no transport, TCP is tried first.
  public static func rtsp(_ url: String, over transport: RTSPTransport? = nil) -> Source {
    Source(.url(StreamURL(url, access: StreamAccess(rtspTransport: transport))))
  }
  /// An `rtsps` URL, whose certificate has to be the one in `caFile` or signed by it.
  public static func rtsp(_ url: String, caFile: String) -> Source {
    Source(.url(StreamURL(url, access: StreamAccess(caFile: caFile))))
  }
  /// A program that writes media to its standard output. It is run with no shell, and again whenever it ends.
  public static func program(_ arguments: [String]) -> Source { Source(.program(arguments)) }

  /// As the command line reads it: `test`, `-`, a stream's URL, a camera's path, `alsa:DEVICE`, or a file's path.
  ///
  /// No text makes it run a program.
  public init(_ text: String) { self.init(text, access: StreamAccess()) }
  /// Reads the text as the command line does.
  public init(stringLiteral text: String) { self.init(text) }

  package init(_ text: String, access: StreamAccess) {
    var status = stat()
    let exists = stat(text, &status) == 0
    let isVideoDevice =
      exists && status.st_mode & S_IFMT == S_IFCHR && status.st_rdev >> 8 & 0xFFF == Self.videoDeviceMajor
    let url = StreamURL(text, access: access)
    if text == "test" || text == "-" {
      self = text == "test" ? .test : .standardInput
    } else if url.scheme != nil || (!exists && !url.parts.scheme.isEmpty) {
      self.init(.url(url))
    } else if isVideoDevice || (!exists && (text.hasPrefix("/dev/video") || text.hasPrefix("/dev/v4l/"))) {
      self = .camera(text)
    } else if !exists, text.hasPrefix("alsa:") {
      self = .microphone(String(text.trimmingPrefix("alsa:")))
    } else {
      self = .file(text)
      if M3U.isList(text) { listAccess = access }
    }
  }

  /// Reads `exec:COMMAND`. Nil if the command is empty, or leaves a quote open.
  package init?(command: String) {
    guard let arguments = ProgramReader.arguments(in: command.trimmingPrefix(Self.programPrefix)) else { return nil }
    self = .program(arguments)
  }

  package init(_ stream: RemoteStream) { self.init(.remote(stream)) }

  init(_ location: Location) { self.location = location }

  /// What to write instead, if the URL's scheme is unknown.
  package static func expectation(forURL url: String) -> String? {
    let scheme = URLParts(url).scheme
    guard !scheme.isEmpty, !urlSchemes.contains(scheme) else { return nil }
    return "a URL with a known scheme (\(urlSchemes.joined(separator: ", "))): \(scheme.quoted) is an unknown scheme"
  }

  /// Never with credentials.
  public var description: String {
    switch location {
    case .test: "test"
    case .standardInput: "standard input"
    case .file(let path), .camera(let path): path.contains("://") ? withoutSecrets(path) : path
    case .microphone(let device): "alsa:" + device
    case .url(let url): url.name
    case .program(let arguments): Self.programPrefix + (arguments.first ?? "")
    case .remote(let stream): stream.name
    }
  }

  /// For a source that may come and go, the kinds of media that it might have. Nil for one that has to be there.
  package var kindsWhileAbsent: Set<MediaKind>? {
    switch location {
    case .camera: [.video]
    case .microphone: [.audio]
    case .url, .program: [.audio, .video]
    case .test, .file, .standardInput, .remote: nil
    }
  }

  package var isRemote: Bool { if case .remote = location { true } else { false } }

  var isProgram: Bool { if case .program = location { true } else { false } }
  var streamURL: StreamURL? { if case .url(let url) = location { url } else { nil } }

  /// Whether it is the name of no file, and reads as `exec:COMMAND`.
  package var namesProgram: Bool {
    guard case .file(let path) = location else { return false }
    return path.hasPrefix(Self.programPrefix) && access(path, F_OK) != 0
  }

  /// Whether it is a path at which there is nothing.
  package var isMissingFile: Bool {
    if case .file(let path) = location { access(path, F_OK) != 0 } else { false }
  }

  package var isURL: Bool { streamURL != nil }
  /// Whether it is an http or https URL that does not name a format.
  package var mayBeWHEP: Bool { streamURL?.mayBeWHEP == true }

  /// This remote stream, unless a GET of its address yields media. Then it is `plain`.
  package func unlessServingMedia(as plain: Source) -> Source {
    guard case .remote(var stream) = location, let url = plain.streamURL, !url.isWHEP else { return self }
    stream.alternative = url
    return Source(stream)
  }

  /// What such an address has turned out to be.
  func resolved(by reader: any SourceReader) -> Source {
    guard case .remote(let stream) = location, let url = stream.alternative, reader is ContainerReader else {
      return self
    }
    return Source(.url(url))
  }

  /// What an .m3u lists, or else the source itself.
  func entries() throws(SourceError) -> [Source] {
    guard case .file(let path) = location, M3U.isList(path) else { return [self] }
    return try M3U.sources(inFile: path, access: listAccess) ?? [self]
  }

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

  /// A device, a pipe or a port, which two readers cannot both have.
  package var isExclusive: Bool {
    switch location {
    case .camera, .microphone, .standardInput, .program: true
    case .url(let url): url.listens
    case .file: !isStoredFile
    case .test, .remote: false
    }
  }

  /// Blocks until the source's tracks are known.
  func open(_ options: SourceOptions, interrupter: Interrupter) throws(SourceError) -> any SourceReader {
    switch location {
    case .test: TestPattern(options)
    case .remote(let stream): try stream.open(options, interrupter: interrupter)
    case .file(let path):
      try ContainerReader.file(at: path, name: description, options: options, interrupter: interrupter)
    case .standardInput: try ContainerReader.standardInput(options: options, interrupter: interrupter)
    case .camera(let path): try CameraReader(path: path, options: options, interrupter: interrupter)
    case .microphone(let device): try MicrophoneReader(device: device, interrupter: interrupter)
    case .url(let url): try ContainerReader.stream(at: url, options: options, interrupter: interrupter)
    case .program(let arguments):
      try ProgramReader(arguments, name: description, options: options, interrupter: interrupter)
    }
  }
}

/// How an RTSP session carries its media.
public enum RTSPTransport: String, Sendable, CaseIterable {
  case tcp, udp
}
