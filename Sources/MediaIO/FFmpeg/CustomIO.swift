import Basics
import CFFmpeg
import Glibc

/// Lets libavformat read or write a descriptor, which this object owns.
final class CustomIO {
  private static let bufferSize: Int32 = 32 << 10

  let descriptor: Int32
  private(set) var context: UnsafeMutablePointer<AVIOContext>?
  private(set) var firstByteTime: Instant?
  private var interrupter: Interrupter?

  /// FFmpeg's own `pipe:` cannot be interrupted while the writer is silent.
  init(reading descriptor: Int32, interrupter: Interrupter) {
    (self.descriptor, self.interrupter) = (descriptor, interrupter)
    context = avio_alloc_context(
      Self.makeBuffer(), Self.bufferSize, 0, Unmanaged.passUnretained(self).toOpaque(),
      { CustomIO.behind($0).read(into: $1, capacity: Int($2)) }, nil, nil)
  }

  /// FFmpeg's own `file:` would overwrite.
  init(writing descriptor: Int32) {
    self.descriptor = descriptor
    context = avio_alloc_context(
      Self.makeBuffer(), Self.bufferSize, 1, Unmanaged.passUnretained(self).toOpaque(), nil,
      { writeAll(UnsafeRawBufferPointer(start: $1, count: Int($2)), to: CustomIO.behind($0).descriptor) ? $2 : -errno },
      { $2 & AVSEEK_SIZE != 0 ? -1 : Int64(lseek(CustomIO.behind($0).descriptor, off_t($1), $2 & ~AVSEEK_FORCE)) })
  }

  deinit {
    av_free(context?.pointee.buffer)
    avio_context_free(&context)
    close(descriptor)
  }

  private static func makeBuffer() -> UnsafeMutablePointer<UInt8>? {
    av_malloc(Int(bufferSize))?.assumingMemoryBound(to: UInt8.self)
  }

  private static func behind(_ opaque: UnsafeMutableRawPointer?) -> CustomIO {
    Unmanaged<CustomIO>.fromOpaque(opaque!).takeUnretainedValue()
  }

  private func read(into buffer: UnsafeMutablePointer<UInt8>?, capacity: Int) -> Int32 {
    while interrupter?.waitForInput(on: descriptor) == true {
      let count = Glibc.read(descriptor, buffer, capacity)
      if count < 0 && (errno == EAGAIN || errno == EINTR) { continue }
      if count > 0 { firstByteTime = firstByteTime ?? .now }
      return count > 0 ? Int32(count) : count == 0 ? SHIM_AVERROR_EOF : -errno
    }
    return SHIM_AVERROR_EXIT
  }
}
