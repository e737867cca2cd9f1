import CMedia
import Glibc
import PeerNet
import PeerRuntime

/// The UDP socket and the address of a selected pair, for media to pass by libnice and GLib, which cost more than it does.
struct DirectPath {
  enum Arrival {
    case media(count: Int)
    /// It is still waiting, for libnice.
    case other
    case nothing
  }

  private static let maxRun = 16

  private let socket: GObjectRef
  let descriptor: Int32
  private var address = sockaddr_storage()
  private var run = (datagramSize: 0, count: 0, bytes: 0)
  private var canSegment = true

  /// Nil for a pair that is relayed.
  init?(of agent: GObjectRef, stream: guint, component: guint) {
    var local = UnsafeMutablePointer<NiceCandidate>?.none
    var remote = UnsafeMutablePointer<NiceCandidate>?.none
    guard nice_agent_get_selected_pair(agent.opaque, stream, component, &local, &remote) != 0,
      var far = remote?.pointee.addr,
      let selected = nice_agent_get_selected_socket(agent.opaque, stream, component)
    else { return nil }
    socket = GObjectRef(owning: selected)
    descriptor = g_socket_get_fd(selected)
    withUnsafeMutableBytes(of: &address) {
      nice_address_copy_to_sockaddr(&far, $0.baseAddress?.assumingMemoryBound(to: sockaddr.self))
    }
  }

  /// libnice closes a socket that fails, and its number may then go to another.
  var isClosed: Bool { g_socket_is_closed(socket.pointer()) != 0 }

  var hasMoved: Bool { NetworkChanges.hasMoved(descriptor, towards: address) }

  /// Takes the next datagram if it is RTP or RTCP from the far end. libnice cannot be handed one, so this looks first.
  mutating func receive(into buffer: UnsafeMutableRawBufferPointer) -> Arrival {
    var first = UInt8(0)
    var source = sockaddr_storage()
    let peeked = shim_peek(descriptor, &first, &source)
    if peeked < 0, errno == EAGAIN { return .nothing }
    guard peeked == 1, (128...191).contains(first), shim_is_same_address(&source, &address) else { return .other }
    let count = recv(descriptor, buffer.baseAddress, buffer.count, Int32(MSG_DONTWAIT))
    return count > 0 ? .media(count: count) : .nothing
  }

  /// The run waits in `buffer` until `flush`, and leaves in one call (UDP GSO). The kernel cuts the bytes into datagrams
  /// of one size, so only the last may be shorter.
  mutating func add(_ datagram: UnsafeRawBufferPointer, using buffer: UnsafeMutableRawBufferPointer) {
    let canFollow = datagram.count <= run.datagramSize && run.bytes == run.count * run.datagramSize
    if !canFollow || !canSegment || run.count == Self.maxRun || run.bytes + datagram.count > buffer.count {
      flush(buffer)
    }
    guard datagram.count <= buffer.count else { return }
    UnsafeMutableRawBufferPointer(rebasing: buffer[run.bytes...]).copyMemory(from: datagram)
    run = (run.count == 0 ? datagram.count : run.datagramSize, run.count + 1, run.bytes + datagram.count)
  }

  mutating func flush(_ buffer: UnsafeMutableRawBufferPointer) {
    guard run.count > 0, let start = buffer.baseAddress else { return }
    defer { run = (0, 0, 0) }
    let size = run.datagramSize
    guard shim_send_segments(descriptor, &address, start, run.bytes, run.count > 1 ? UInt16(size) : 0) < 0,
      run.count > 1,
      [EIO, EINVAL, EMSGSIZE].contains(errno)
    else { return }
    // The device cannot segment, or the datagrams need fragmenting.
    canSegment = false
    for offset in stride(from: 0, to: run.bytes, by: size) {
      shim_send_segments(descriptor, &address, start + offset, min(size, run.bytes - offset), 0)
    }
  }
}
