import CMedia
import Glibc
import PeerRuntime

/// What a loop's connections send in one turn. It leaves in a few calls, whoever it is for.
final class DatagramBatch {
  private static let capacity = 128 << 10
  private static let maxSegments = 32
  /// How long the loop waits for a socket whose buffer is full, before it drops what is left.
  private static let maxWaitMilliseconds: Int32 = 2

  /// Whether datagrams of one size for one path go as one, for the kernel to cut (UDP GSO).
  var segments = false
  private var canSegment = true
  private let descriptor: Int32
  private let isIPv6: Bool
  private let loop: MediaLoop
  private let bytes = UnsafeMutableRawPointer.allocate(byteCount: capacity, alignment: 16)
  private let datagrams = UnsafeMutablePointer<ShimDatagram>.allocate(capacity: Int(SHIM_DATAGRAM_BATCH))
  private var used = 0
  private var count = 0
  private var flushing: EndOfTurnTask?

  init(for descriptor: Int32, isIPv6: Bool, on loop: MediaLoop) {
    self.descriptor = descriptor
    self.isIPv6 = isIPv6
    self.loop = loop
    flushing = EndOfTurnTask { self.flush() }
  }

  deinit {
    bytes.deallocate()
    datagrams.deallocate()
  }

  func add(_ datagram: UnsafeRawBufferPointer, to tuple: ShimTuple) {
    guard let flushing, let source = datagram.baseAddress, datagram.count <= UInt16.max else { return }
    if used + datagram.count > Self.capacity || count == SHIM_DATAGRAM_BATCH { flush() }
    if count == 0 { loop.schedule(flushing) }
    (bytes + used).copyMemory(from: source, byteCount: datagram.count)
    if !extendLast(by: UInt32(datagram.count), to: tuple) {
      datagrams[count] = ShimDatagram(
        tuple: tuple, offset: UInt32(used), count: UInt32(datagram.count), segment_size: 0)
      count += 1
    }
    used += datagram.count
  }

  func close() {
    flush()
    flushing = nil
  }

  /// Only a run's last datagram may be shorter than the others.
  private func extendLast(by size: UInt32, to tuple: ShimTuple) -> Bool {
    guard segments, canSegment, count > 0, case let last = datagrams + count - 1, last.pointee.tuple == tuple else {
      return false
    }
    let length = last.pointee.count
    let segment = last.pointee.segment_size == 0 ? length : UInt32(last.pointee.segment_size)
    guard size <= segment, length % segment == 0, length / segment < Self.maxSegments else { return false }
    last.pointee.segment_size = UInt16(segment)
    last.pointee.count += size
    return true
  }

  /// A datagram that cannot leave is dropped, as it would be anywhere else on the path.
  private func flush() {
    var sent = 0
    var hasWaited = false
    while sent < count {
      let result = Int(shim_send_datagrams(descriptor, isIPv6, bytes, datagrams + sent, Int32(count - sent)))
      if result > 0 {
        sent += result
      } else if errno == EAGAIN {
        guard !hasWaited else { break }
        var room = pollfd(fd: descriptor, events: Int16(POLLOUT), revents: 0)
        hasWaited = poll(&room, 1, Self.maxWaitMilliseconds) != 1
      } else {
        if datagrams[sent].segment_size > 0, [EIO, EINVAL, EMSGSIZE].contains(errno) { sendInPieces(datagrams[sent]) }
        sent += 1
      }
    }
    used = 0
    count = 0
  }

  /// The device cannot segment, or the datagrams need fragmenting.
  private func sendInPieces(_ run: ShimDatagram) {
    let size = UInt32(run.segment_size)
    for start in stride(from: 0, to: run.count, by: Int(size)) {
      var piece = ShimDatagram(
        tuple: run.tuple, offset: run.offset + start, count: min(size, run.count - start), segment_size: 0)
      if shim_send_datagrams(descriptor, isIPv6, bytes, &piece, 1) > 0 { canSegment = false }
    }
  }
}
