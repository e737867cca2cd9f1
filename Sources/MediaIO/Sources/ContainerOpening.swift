import Basics
import CFFmpeg
import Glibc

/// Each way in allows FFmpeg only the protocols that it needs.
extension ContainerReader {
  private static let rtspPatience = Duration.seconds(8)

  static func file(at path: String, name: String, options: SourceOptions, interrupter: Interrupter) throws(SourceError)
    -> ContainerReader
  {
    var status = stat()
    guard stat(path, &status) == 0, access(path, R_OK) == 0 else { throw .cannotOpen(path: name, errno: errno) }
    guard status.st_mode & S_IFMT != S_IFDIR else { throw .isFolder(path: name) }
    guard status.st_mode & S_IFMT == S_IFREG else {
      let descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
      guard descriptor >= 0 else { throw .cannotOpen(path: name, errno: errno) }
      return try pipe(descriptor, name: name, options: options, interrupter: interrupter)
    }
    let demuxer: Demuxer
    do {
      // The prefix keeps a colon in the name from being read as a protocol, and the option a percent sign as a pattern.
      demuxer = try Demuxer(
        url: "file:" + path, options: ["protocol_whitelist": "file", "pattern_type": "none"], interrupter: interrupter)
    } catch {
      throw .notMedia(name: name, reason: status.st_size == 0 ? "it is empty" : error.description)
    }
    return try ContainerReader(demuxer, name: name, options: options)
  }

  static func standardInput(options: SourceOptions, interrupter: Interrupter) throws(SourceError) -> ContainerReader {
    var status = stat()
    guard isatty(STDIN_FILENO) == 0, fstat(STDIN_FILENO, &status) == 0 else { throw .nothingPiped }
    let name = Source.standardInput.description
    return status.st_mode & S_IFMT == S_IFREG
      ? try file(at: "/dev/stdin", name: name, options: options, interrupter: interrupter)
      : try pipe(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), name: name, options: options, interrupter: interrupter)
  }

  static func rtsp(_ url: String, over transport: RTSPTransport?, options: SourceOptions, interrupter: Interrupter)
    throws(SourceError) -> ContainerReader
  {
    let name = withoutSecrets(url)
    guard name.split(separator: "/").count > 1, !url.contains(where: \.isWhitespace) else { throw .malformedURL(name) }
    var settings = [
      "protocol_whitelist": "rtsp,rtsps,rtp,udp,tcp,tls", "timeout": "3000000", "analyzeduration": "6000000",
      "fpsprobesize": "0",
      "buffer_size": "1048576", "max_delay": "100000", "rtsp_flags": "prefer_tcp",
    ]
    settings["rtsp_transport"] = transport?.rawValue
    let demuxer: Demuxer
    do {
      interrupter.allow(rtspPatience)
      demuxer = try Demuxer(url: url, options: settings, interrupter: interrupter)
    } catch {
      throw .cameraUnreachable(name: name, reason: error.description)
    }
    let reader = try ContainerReader(demuxer, name: name, options: options)
    reader.becomeLive { interrupter.allow(.seconds(4)) }
    return reader
  }

  private static func pipe(_ descriptor: Int32, name: String, options: SourceOptions, interrupter: Interrupter)
    throws(SourceError) -> ContainerReader
  {
    let input = CustomIO(reading: descriptor, interrupter: interrupter)
    let demuxer: Demuxer
    do {
      let settings = ["protocol_whitelist": "none", "analyzeduration": "1000000", "fpsprobesize": "0"]
      demuxer = try Demuxer(url: "", input: input, options: settings, interrupter: interrupter)
    } catch {
      throw .notMedia(name: name, reason: input.firstByteTime == nil ? "it is empty" : error.description)
    }
    let reader = try ContainerReader(demuxer, name: name, options: options)
    try reader.findPace(ofPipeSince: input.firstByteTime ?? .now)
    return reader
  }
}
