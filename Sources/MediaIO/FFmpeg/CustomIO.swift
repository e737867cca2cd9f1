import Basics
import CFFmpeg
import Glibc

/// Lets libavformat read or write a descriptor, which this object owns, or do so through a function.
final class CustomIO {
  /// Fills the buffer's start, and returns the count or one of FFmpeg's errors.
  typealias Read = (UnsafeMutableRawBufferPointer) -> Int32

  private static let bufferSize: Int32 = 32 << 10
  private static let minPause = Duration.milliseconds(600)

  /// Negative if there is none.
  let descriptor: Int32
  private(set) var context: UnsafeMutablePointer<AVIOContext>?
  private(set) var firstByteTime: Instant?
  /// Whether the input has ever paused, after its first byte.
  private(set) var hasPaused = false
  private var lastByteTime: Instant?
  private var read: Read?
  private var write: ((UnsafeRawBufferPointer) -> Int32)?

  /// FFmpeg's own `pipe:` cannot be interrupted while the writer is silent.
  convenience init(reading descriptor: Int32, interrupter: Interrupter) {
    self.init(descriptor: descriptor, isPacketized: false) { buffer in
      while interrupter.wait(for: POLLIN, on: descriptor) {
        let count = Glibc.read(descriptor, buffer.baseAddress, buffer.count)
        if count < 0 && (errno == EAGAIN || errno == EINTR) { continue }
        return count > 0 ? Int32(count) : count == 0 ? SHIM_AVERROR_EOF : -errno
      }
      return SHIM_AVERROR_EXIT
    }
  }

  convenience init(reading bytes: [UInt8]) {
    var rest = bytes[...]
    self.init(descriptor: -1, isPacketized: false) { buffer in
      let part = rest.prefix(buffer.count)
      buffer.copyBytes(from: part)
      rest = rest.dropFirst(part.count)
      return part.isEmpty ? SHIM_AVERROR_EOF : Int32(part.count)
    }
  }

  /// Each call of `read` yields one packet. What the demuxer writes back is dropped.
  convenience init(readingPackets read: @escaping Read) { self.init(descriptor: -1, isPacketized: true, read: read) }

  /// FFmpeg keeps packets apart only on a context that can be written too.
  private init(descriptor: Int32, isPacketized: Bool, read: @escaping Read) {
    self.descriptor = descriptor
    self.read = read
    context = avio_alloc_context(
      Self.makeBuffer(), Self.bufferSize, isPacketized ? 1 : 0, Unmanaged.passUnretained(self).toOpaque(),
      { CustomIO.behind($0).fill(UnsafeMutableRawBufferPointer(start: $1, count: Int($2))) }, { $2 }, nil)
  }

  /// FFmpeg's own `file:` would overwrite.
  init(writing descriptor: Int32) {
    self.descriptor = descriptor
    context = avio_alloc_context(
      Self.makeBuffer(), Self.bufferSize, 1, Unmanaged.passUnretained(self).toOpaque(), nil,
      { writeAll(UnsafeRawBufferPointer(start: $1, count: Int($2)), to: CustomIO.behind($0).descriptor) ? $2 : -errno },
      { $2 & AVSEEK_SIZE != 0 ? -1 : Int64(lseek(CustomIO.behind($0).descriptor, off_t($1), $2 & ~AVSEEK_FORCE)) })
  }

  /// For a stream, which cannot seek. `write` returns the count or one of FFmpeg's errors.
  init(streamingTo write: @escaping (UnsafeRawBufferPointer) -> Int32) {
    descriptor = -1
    self.write = write
    context = avio_alloc_context(
      Self.makeBuffer(), Self.bufferSize, 1, Unmanaged.passUnretained(self).toOpaque(), nil,
      { CustomIO.behind($0).write?(UnsafeRawBufferPointer(start: $1, count: Int($2))) ?? 0 }, nil)
  }

  deinit {
    av_free(context?.pointee.buffer)
    avio_context_free(&context)
    if descriptor >= 0 { close(descriptor) }
  }

  private static func makeBuffer() -> UnsafeMutablePointer<UInt8>? {
    av_malloc(Int(bufferSize))?.assumingMemoryBound(to: UInt8.self)
  }

  private static func behind(_ opaque: UnsafeMutableRawPointer?) -> CustomIO {
    Unmanaged<CustomIO>.fromOpaque(opaque!).takeUnretainedValue()
  }

  private func fill(_ buffer: UnsafeMutableRawBufferPointer) -> Int32 {
    let count = read?(buffer) ?? SHIM_AVERROR_EOF
    guard count > 0 else { return count }
    let now = Instant.now
    firstByteTime = firstByteTime ?? now
    hasPaused = hasPaused || now - (lastByteTime ?? now) > Self.minPause
    lastByteTime = now
    return count
  }
}
