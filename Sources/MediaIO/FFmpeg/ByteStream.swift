import Basics
import CFFmpeg

/// A connection by one of FFmpeg's protocols. Its calls block, and its `Interrupter` ends them.
final class ByteStream {
  private static let chunkSize = 64 << 10

  private var context: UnsafeMutablePointer<AVIOContext>?
  private let interrupter: Interrupter
  private var chunk = [UInt8](repeating: 0, count: chunkSize)
  private var unread = 0..<0

  /// `options` must name the protocols that may be used.
  init(_ url: String, isWritable: Bool, options: [String: String], interrupter: Interrupter) throws(FFmpegError) {
    FFmpeg.setUp
    self.interrupter = interrupter
    var callback = interrupter.callback
    let flags = AVIO_FLAG_READ | (isWritable ? AVIO_FLAG_WRITE : 0)
    try FFmpeg.check(FFmpeg.withOptions(options) { avio_open2(&context, url, flags, &callback, &$0) })
  }

  deinit { avio_closep(&context) }

  func write(_ text: String) throws(FFmpegError) {
    avio_write(context, text, Int32(clamping: text.utf8.count))
    avio_flush(context)
    try FFmpeg.check(context?.pointee.error ?? 0)
  }

  /// Whether a read would return without asking the system.
  var hasUnread: Bool { !unread.isEmpty }

  /// The next byte, which stays unread. This and the reads throw at the end of the stream.
  func peek() throws(FFmpegError) -> UInt8 {
    while unread.isEmpty {
      let count = avio_read_partial(context, &chunk, Int32(Self.chunkSize))
      try FFmpeg.check(count == 0 ? SHIM_AVERROR_EOF : count)
      unread = 0..<Int(count)
    }
    return chunk[unread.lowerBound]
  }

  func read(into buffer: UnsafeMutableRawBufferPointer) throws(FFmpegError) {
    var filled = 0
    while filled < buffer.count {
      _ = try peek()
      let part = unread.prefix(buffer.count - filled)
      chunk[part].withUnsafeBytes(UnsafeMutableRawBufferPointer(rebasing: buffer[filled...]).copyMemory)
      unread = unread.dropFirst(part.count)
      filled += part.count
    }
  }

  func readByte() throws(FFmpegError) -> UInt8 {
    let byte = try peek()
    unread = unread.dropFirst()
    return byte
  }

  func read(count: Int) throws(FFmpegError) -> [UInt8] {
    var bytes: [UInt8] = []
    while bytes.count < count { bytes.append(try readByte()) }
    return bytes
  }

  /// Nil if there are more than `limit` bytes.
  func readToEnd(limit: Int) throws(FFmpegError) -> [UInt8]? {
    var bytes: [UInt8] = []
    do {
      while bytes.count <= limit { bytes.append(try readByte()) }
      return nil
    } catch {
      guard error.code == SHIM_AVERROR_EOF else { throw error }
      return bytes
    }
  }
}
