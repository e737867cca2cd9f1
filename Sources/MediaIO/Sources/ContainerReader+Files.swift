import Basics
import CFFmpeg
import Glibc

/// Each way in allows FFmpeg only the protocols that it needs.
extension ContainerReader {
  /// The most that Linux allows by default.
  private static let audioPipeSize: Int32 = 1 << 20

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
    let demuxer = Demuxer(interrupter: interrupter)
    // The prefix keeps a colon in the name from being read as a protocol, and the option a percent sign as a pattern.
    let url = "file:" + path
    demuxer.mayOpen = { $0 == url || PlaylistConfinement.allows(String($0.trimmingPrefix("file:")), namedBy: path) }
    do {
      try demuxer.open(url, options: ["protocol_whitelist": "file", "pattern_type": "none"])
      try demuxer.analyze()
    } catch {
      let reason = demuxer.hasRefusedToOpen ? "it names a file that is not in its own folder" : error.description
      throw .notMedia(name: name, reason: status.st_size == 0 ? "it is empty" : reason)
    }
    guard PlaylistConfinement.allows(format: demuxer.formatName) else {
      throw .notMedia(name: name, reason: "it is a manifest, which can name files that are not allowed")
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

  /// The reader closes the descriptor.
  static func pipe(_ descriptor: Int32, name: String, options: SourceOptions, interrupter: Interrupter)
    throws(SourceError) -> ContainerReader
  {
    let input = CustomIO(reading: descriptor, interrupter: interrupter)
    let demuxer = Demuxer(interrupter: interrupter)
    do {
      // A WAV packet is passed on only when it is full, so the end of a sentence may wait for up to `max_size` bytes.
      let settings = [
        "protocol_whitelist": "none", "analyzeduration": "1000000", "fpsprobesize": "0", "max_size": "1024",
      ]
      try demuxer.open(input, options: settings)
      try demuxer.analyze()
    } catch {
      throw .notMedia(name: name, reason: input.firstByteTime == nil ? "it is empty" : error.description)
    }
    let reader = try ContainerReader(demuxer, name: name, options: options)
    try reader.findPace(ofPipeSince: input.firstByteTime ?? .now)
    reader.summary.hasPaused = input.hasPaused
    if reader.summary.isLiveAudioPipe { shim_grow_pipe(descriptor, audioPipeSize) }
    return reader
  }
}
