import Basics
import Glibc

/// Cuts a WAV file that the recorder has finished down to `length`, and corrects its manifest.
func trimWave(at path: String, to length: Duration) throws(ConsoleError) {
  let headerSize = 44
  let file = try LocalFile.reading(path) { $0 }
  var header = try file.bytes(in: 0..<headerSize)
  func number(at offset: Int, width: Int) -> Int {
    header[offset...].prefix(width).reversed().reduce(0) { $0 << 8 | Int($1) }
  }
  let rate = number(at: 24, width: 4)
  let blockSize = number(at: 32, width: 2)
  guard header.starts(with: "RIFF".utf8), header[36...].starts(with: "data".utf8), rate <= 192_000 else {
    throw ConsoleError("\(path.quoted) is not WAV as peerd writes it. Use a daemon of this version.")
  }
  let size = headerSize + Int(length.ticks(rate: rate)) * blockSize
  guard size < file.size else { return }
  for (offset, value) in [(4, size - 8), (40, size - headerSize)] {
    for byte in 0..<4 { header[offset + byte] = UInt8(truncatingIfNeeded: value >> (8 * byte)) }
  }
  let descriptor = open(path, O_WRONLY | O_CLOEXEC)
  defer { if descriptor >= 0 { close(descriptor) } }
  guard descriptor >= 0, pwrite(descriptor, header, headerSize, 0) == headerSize, ftruncate(descriptor, size) == 0
  else {
    throw ConsoleError("\(path.quoted) cannot be changed (\(systemMessage(errno))). Run as the daemon's user.")
  }
  let manifestPath = path.dropLast("wav".count) + "json"
  guard var manifest = try? JSONValue(parsing: LocalFile.lines(of: String(manifestPath)).joined()).object else {
    return
  }
  manifest["seconds"] = JSONValue(length.inSeconds, places: 3)
  manifest["bytes"] = JSONValue(size)
  try LocalFile.write([JSONValue.object(manifest).description], to: String(manifestPath), flags: O_TRUNC)
}
