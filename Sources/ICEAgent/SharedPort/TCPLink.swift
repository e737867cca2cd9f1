import Basics
import CMedia
import Glibc
import PeerRuntime

/// Datagrams over TCP, each after its length in two bytes (RFC 4571 §2).
package struct FrameReader {
  private var unread: [UInt8] = []

  package init() {}

  /// The first frame, once it is whole.
  package var first: ArraySlice<UInt8>? { frame(at: 0) }

  package mutating func append(_ bytes: UnsafeRawBufferPointer) { unread += bytes }

  /// What stays is less than one frame, and so at most 64 KiB.
  package mutating func takeFrames(_ handle: (UnsafeRawBufferPointer) -> Void) {
    var offset = 0
    while let frame = frame(at: offset) {
      frame.withUnsafeBytes(handle)
      offset = frame.endIndex
    }
    unread.removeFirst(offset)
  }

  private func frame(at offset: Int) -> ArraySlice<UInt8>? {
    guard let length = unread.span.bigEndian(UInt16.self, at: offset).map(Int.init),
      offset + 2 + length <= unread.count
    else { return nil }
    return unread[offset + 2..<offset + 2 + length]
  }
}

/// A client's TCP connection to a shared port. It is used on one loop at a time.
///
/// What cannot be sent soon is dropped, as a router would drop it. A slow client then loses frames and stays live.
final class TCPLink: @unchecked Sendable {
  /// The kernel keeps no more unsent bytes than this, and it cannot drop any.
  private static let maxInKernel: Int32 = 8 << 10
  private static let maxWait = Duration.milliseconds(300)
  private static let maxWaitingBytes = 1 << 20

  let tuple: ShimTuple
  private(set) var reader = FrameReader()
  private var descriptor: Int32
  private var watch: DescriptorWatch?
  private var waiting = Queue<(frame: [UInt8], since: Instant)>()
  private var waitingBytes = 0
  /// Frames that are being written. They have to go whole.
  private var writing: [UInt8] = []

  init(adopting descriptor: Int32) {
    self.descriptor = descriptor
    tuple = shim_tuple_of_connection(descriptor)
    var limit = Self.maxInKernel
    setsockopt(descriptor, Int32(IPPROTO_TCP), TCP_NOTSENT_LOWAT, &limit, socklen_t(MemoryLayout.size(ofValue: limit)))
  }

  deinit { if descriptor >= 0 { Glibc.close(descriptor) } }

  /// Reads without taking frames, until `stopWatching`. `afterReading` is told whether the connection is over.
  func watch(on loop: MediaLoop, afterReading: @escaping (_ isOver: Bool) -> Void) {
    watch = DescriptorWatch(descriptor, on: loop) { [self] in
      flush()
      let count = recv(descriptor, loop.scratch.baseAddress, loop.scratch.count, Int32(MSG_DONTWAIT))
      let isOver = count == 0 || count < 0 && errno != EAGAIN
      if count > 0 { reader.append(UnsafeRawBufferPointer(rebasing: loop.scratch[..<count])) }
      if isOver { close() }
      afterReading(isOver)
    }
  }

  func start(
    on loop: MediaLoop, onFrame: @escaping (UnsafeRawBufferPointer) -> Void,
    afterReading: @escaping (_ isOver: Bool) -> Void
  ) {
    func takeFrames(isOver: Bool) {
      var frames = exchange(&reader, with: FrameReader())
      frames.takeFrames(onFrame)
      reader = frames
      afterReading(isOver)
    }
    watch(on: loop, afterReading: takeFrames)
    takeFrames(isOver: false)
  }

  func stopWatching() { watch.take()?.cancel() }

  /// It leaves with the next `flush`.
  func send(_ datagram: UnsafeRawBufferPointer) {
    guard let length = UInt16(exactly: datagram.count), waitingBytes < Self.maxWaitingBytes else { return }
    var frame: [UInt8] = []
    frame.reserveCapacity(datagram.count + 2)
    frame.append(bigEndian: length)
    frame += datagram
    waiting.append((frame, .now))
    waitingBytes += frame.count
  }

  func flush() {
    guard descriptor >= 0, !writing.isEmpty || !waiting.isEmpty else { return }
    let oldest = Instant.now - Self.maxWait
    while waiting.first.map({ $0.since < oldest }) == true { _ = takeWaiting() }
    while true {
      while writing.count < Self.maxInKernel / 2, let frame = takeWaiting() { writing += frame }
      guard !writing.isEmpty else { break }
      let count = Glibc.send(descriptor, writing, writing.count, Int32(MSG_DONTWAIT | MSG_NOSIGNAL))
      guard count > 0 else { break }
      writing.removeFirst(count)
    }
    watch?.awaitsRoom = !writing.isEmpty
  }

  func close() {
    flush()
    stopWatching()
    if descriptor >= 0 { Glibc.close(descriptor) }
    descriptor = -1
  }

  private func takeWaiting() -> [UInt8]? {
    let frame = waiting.popFirst()?.frame
    waitingBytes -= frame?.count ?? 0
    return frame
  }
}
