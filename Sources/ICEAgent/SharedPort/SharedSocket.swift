import Basics
import CMedia
import Glibc
import PeerRuntime

/// One loop's UDP socket on a shared port. But for `close`, it is used only on that loop.
final class SharedSocket: @unchecked Sendable {
  private static let bufferBytes: Int32 = 4 << 20
  /// Longer datagrams are dropped. No WebRTC stack sends more than an Ethernet frame holds.
  private static let maxDatagram = 2048
  /// So many fit into the loop's scratch buffer.
  private static let readsInCall = 32
  /// With fewer sessions than this, segmentation gains nothing.
  private static let minSessionsToSegment = 8

  let loop: MediaLoop
  let port: UInt16
  var sessionCount = 0 { didSet { output.segments = sessionCount >= Self.minSessionsToSegment } }
  let output: DatagramBatch
  private let descriptor: Int32
  private let directory: SessionDirectory
  private var watch: DescriptorWatch?
  /// The paths whose datagrams come here. Their sessions may live on any loop.
  private var routes: [ShimTuple: LiteSession] = [:]
  private var arrivals = [ShimDatagram](repeating: ShimDatagram(), count: readsInCall)
  private var woken: [LiteSession] = []

  static func open(port: UInt16, sharing: Bool) throws(SharedPort.Unavailable) -> (descriptor: Int32, isIPv6: Bool) {
    var isIPv6 = false
    let descriptor = shim_open_shared_udp(port, sharing, bufferBytes, &isIPv6)
    guard descriptor >= 0 else { throw SharedPort.Unavailable(description: String(cString: strerror(errno))) }
    return (descriptor, isIPv6)
  }

  init(port: UInt16, on loop: MediaLoop, directory: SessionDirectory) throws(SharedPort.Unavailable) {
    let (descriptor, isIPv6) = try Self.open(port: port, sharing: true)
    self.descriptor = descriptor
    self.loop = loop
    self.port = port
    self.directory = directory
    output = DatagramBatch(for: descriptor, isIPv6: isIPv6, on: loop)
    loop.post { self.watch = DescriptorWatch(descriptor, on: loop) { self.read() } }
  }

  /// Unless another session has taken the path over, as after an ICE restart.
  func forget(_ tuple: ShimTuple, of session: LiteSession) {
    if routes[tuple] === session { routes[tuple] = nil }
  }

  func close(completion: @escaping @Sendable () -> Void) {
    loop.post { [self] in
      output.close()
      routes = [:]
      if let watch = watch.take() {
        watch.cancel()
        Glibc.close(descriptor)
      }
      completion()
    }
  }

  /// One call's worth, after which the loop's other work has its turn.
  private func read() {
    let buffer = loop.scratch
    let count = shim_receive_datagrams(
      descriptor, buffer.baseAddress, UInt32(Self.maxDatagram), &arrivals, Int32(Self.readsInCall))
    for arrival in arrivals.prefix(max(0, Int(count))) where arrival.count > 0 {
      let datagram = UnsafeRawBufferPointer(rebasing: buffer[Int(arrival.offset)...].prefix(Int(arrival.count)))
      if isSTUN(datagram) {
        answerCheck(datagram, on: arrival.tuple)
      } else if let session = routes[arrival.tuple] {
        deliver(datagram, on: arrival.tuple, to: session)
      }
    }
    // Only now, since their work may use the scratch buffer.
    for session in woken { session.wake() }
    woken.removeAll(keepingCapacity: true)
  }

  private func deliver(_ datagram: UnsafeRawBufferPointer, on tuple: ShimTuple, to session: LiteSession) {
    guard session.loop === loop else { return session.handOver(Array(datagram), on: tuple) }
    if session.receive(datagram, on: tuple) { woken.append(session) }
  }

  private func answerCheck(_ datagram: UnsafeRawBufferPointer, on tuple: ShimTuple) {
    guard let (session, answer) = directory.answer(datagram, on: tuple) else { return }
    answer.response.withUnsafeBytes { output.add($0, to: tuple) }
    guard answer.isSuccess else { return }
    routes[tuple] = session
    session.loop.post { session.noteCheck(on: .udp(tuple, self), isNomination: answer.isNomination) }
  }
}

/// By the first byte (RFC 7983 §7).
func isSTUN(_ datagram: UnsafeRawBufferPointer) -> Bool { datagram.first.map { $0 < 4 } == true }
