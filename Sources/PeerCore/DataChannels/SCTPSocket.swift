import Basics
import CMedia
import Glibc
import SDP

/// One SCTP association, with packets in and out by hand. It never blocks, and has to be closed before it is let go.
final class SCTPSocket {
  enum Event {
    case established
    case message(SCTPMessage)
    /// The far end will send no more on these.
    case streamsReset([UInt16])
    case ended
  }

  enum SendResult { case taken, full, refused }

  /// A message of half this size or more is delivered in parts, so one that comes in parts is over the limit.
  private static let receiveBuffer: Int32 = 1 << 20
  /// What a datagram of 1,200 bytes leaves, after the costliest DTLS cipher and SCTP's common header.
  private static let maxChunks: UInt32 = 1092

  private let stack = SCTPStack.shared
  private let address: UnsafeMutableRawPointer?
  private var handle: OpaquePointer?
  private var streamsInOverlongMessage: Set<UInt16> = []

  /// Both sides start the handshake (RFC 8841 §9.3). Nil if there is no memory for it.
  init?(localPort: UInt16, remotePort: UInt16, wake: @escaping @Sendable () -> Void) {
    address = stack.attach(wake: wake)
    let hasStarted = stack.locked { _ in
      handle = usrsctp_socket(AF_CONN, Int32(SOCK_STREAM.rawValue), Int32(IPPROTO_SCTP), nil, nil, 0, nil)
      return handle != nil && configure() && call(usrsctp_bind, port: localPort) == 0
        && (call(usrsctp_connect, port: remotePort) == 0 || errno == EINPROGRESS)
    }
    guard hasStarted else {
      _ = close()
      return nil
    }
  }

  func receive(_ packet: [UInt8]) { stack.locked { _ in usrsctp_conninput(address, packet, packet.count, 0) } }

  func takePackets() -> [[UInt8]] { stack.takePackets(of: address) }

  func send(_ message: SCTPMessage) -> SendResult {
    var details = sctp_sendv_spa()
    details.sendv_flags = UInt32(SCTP_SEND_SNDINFO_VALID | SCTP_SEND_PRINFO_VALID)
    details.sendv_sndinfo.snd_sid = message.stream
    details.sendv_sndinfo.snd_ppid = message.kind.rawValue.bigEndian
    details.sendv_sndinfo.snd_flags = message.isOrdered ? 0 : UInt16(SCTP_UNORDERED)
    details.sendv_prinfo =
      switch message.reliability {
      case .reliable: sctp_prinfo()
      case .retransmissions(let count): sctp_prinfo(pr_policy: UInt16(SCTP_PR_SCTP_RTX), pr_value: count)
      case .lifetime(let milliseconds): sctp_prinfo(pr_policy: UInt16(SCTP_PR_SCTP_TTL), pr_value: milliseconds)
      }
    return stack.locked { _ in
      // usrsctp counts only payload against its buffer, and spends about 500 bytes on each message. So small messages
      // get a small buffer, which keeps their number to some thousands.
      let buffer = (message.bytes.count * 512).clamped(to: 4096...2 * SCTPMessage.largest)
      _ = set(SO_SNDBUF, to: Int32(buffer), level: SOL_SOCKET)
      let sent = usrsctp_sendv(
        handle, message.bytes, message.bytes.count, nil, 0, &details, socklen_t(MemoryLayout<sctp_sendv_spa>.size),
        UInt32(SCTP_SENDV_SPA), 0)
      return sent >= 0 ? .taken : errno == EAGAIN ? .full : .refused
    }
  }

  /// It takes effect after what the stream has been given.
  func reset(stream: UInt16) -> SendResult {
    stack.locked { _ in shim_sctp_reset_stream(handle, stream) == 0 ? .taken : .refused }
  }

  /// What is not read stays in the receive window, which holds the far end back.
  func nextEvent() -> Event? {
    stack.locked { scratch in
      while true {
        var details = sctp_rcvinfo()
        var type = UInt32(0)
        var flags = Int32(0)
        var length = socklen_t(MemoryLayout<sctp_rcvinfo>.size)
        let count = usrsctp_recvv(handle, &scratch, scratch.count, nil, nil, &details, &length, &type, &flags)
        guard count > 0 else { return count < 0 && errno == EAGAIN ? nil : .ended }
        if flags & MSG_NOTIFICATION != 0 {
          if let event = scratch.withUnsafeBytes({ event(in: $0, count: count) }) { return event }
        } else if flags & Int32(MSG_EOR) == 0 {
          streamsInOverlongMessage.insert(details.rcv_sid)
        } else if streamsInOverlongMessage.remove(details.rcv_sid) != nil {
          Log.debug("Dropped a data channel message of more than \(SCTPMessage.largest) bytes.")
        } else if let kind = SCTPMessage.Kind(rawValue: UInt32(bigEndian: details.rcv_ppid)) {
          return .message(SCTPMessage(stream: details.rcv_sid, kind: kind, bytes: Array(scratch[..<count])))
        }
      }
    }
  }

  /// Returns the packets that tell the far end.
  func close() -> [[UInt8]] {
    stack.locked { _ in usrsctp_close(handle.take()) }
    defer { stack.detach(address) }
    return takePackets()
  }

  private func event(in notification: UnsafeRawBufferPointer, count: Int) -> Event? {
    switch Int32(notification.loadUnaligned(as: UInt16.self)) {
    case SCTP_ASSOC_CHANGE:
      return notification.loadUnaligned(as: sctp_assoc_change.self).sac_state == SCTP_COMM_UP ? .established : .ended
    case SCTP_PARTIAL_DELIVERY_EVENT:
      let abandoned = notification.loadUnaligned(as: sctp_pdapi_event.self).pdapi_stream
      streamsInOverlongMessage.remove(UInt16(truncatingIfNeeded: abandoned))
      return nil
    case SCTP_STREAM_RESET_EVENT:
      guard
        notification.loadUnaligned(as: sctp_stream_reset_event.self).strreset_flags == SCTP_STREAM_RESET_INCOMING_SSN
      else { return nil }
      let listed = stride(from: Int(SHIM_SCTP_RESET_LIST_OFFSET), to: count - 1, by: 2).map {
        notification.loadUnaligned(fromByteOffset: $0, as: UInt16.self)
      }
      // An empty list means every stream (RFC 6525 §4.1).
      return .streamsReset(listed.isEmpty ? Array(0..<UInt16(DataSection.streamCount)) : listed)
    default: return nil
    }
  }

  private func configure() -> Bool {
    let streams = UInt16(DataSection.streamCount)
    // Heartbeats stand in for RTCP as the sign of life on a connection without media. Giving up is left to the
    // connection, so that the association outlasts an ICE restart.
    var path = sctp_paddrparams()
    path.spp_flags = UInt32(SPP_HB_ENABLE | SPP_PMTUD_DISABLE)
    path.spp_hbinterval = 1000
    path.spp_pathmtu = Self.maxChunks
    path.spp_pathmaxrxt = .max
    var association = sctp_assocparams()
    association.sasoc_asocmaxrxt = .max
    let handshake = sctp_initmsg(
      sinit_num_ostreams: streams, sinit_max_instreams: streams, sinit_max_attempts: 12, sinit_max_init_timeo: 3000)
    let resets = sctp_assoc_value(assoc_id: 0, assoc_value: UInt32(SCTP_ENABLE_RESET_STREAM_REQ))
    return usrsctp_set_non_blocking(handle, 1) == 0
      && set(SO_LINGER, to: linger(l_onoff: 1, l_linger: 0), level: SOL_SOCKET)
      && set(SO_RCVBUF, to: Self.receiveBuffer, level: SOL_SOCKET)
      && set(SCTP_PARTIAL_DELIVERY_POINT, to: Self.receiveBuffer / 2)
      && set(SCTP_NODELAY, to: Int32(1)) && set(SCTP_RECVRCVINFO, to: Int32(1))
      && set(SCTP_PEER_ADDR_PARAMS, to: path) && set(SCTP_ASSOCINFO, to: association)
      && set(SCTP_INITMSG, to: handshake) && set(SCTP_ENABLE_STREAM_RESET, to: resets)
      && set(SCTP_RTOINFO, to: sctp_rtoinfo(srto_assoc_id: 0, srto_initial: 500, srto_max: 3000, srto_min: 400))
      && [SCTP_ASSOC_CHANGE, SCTP_PARTIAL_DELIVERY_EVENT, SCTP_STREAM_RESET_EVENT].allSatisfy {
        set(SCTP_EVENT, to: sctp_event(se_assoc_id: 0, se_type: UInt16($0), se_on: 1))
      }
  }

  private func set(_ option: Int32, to value: some BitwiseCopyable, level: Int32 = Int32(IPPROTO_SCTP)) -> Bool {
    withUnsafeBytes(of: value) { usrsctp_setsockopt(handle, level, option, $0.baseAddress, socklen_t($0.count)) == 0 }
  }

  private func call(_ function: (OpaquePointer?, UnsafeMutablePointer<sockaddr>?, socklen_t) -> Int32, port: UInt16)
    -> Int32
  {
    var name = sockaddr_conn(sconn_family: UInt16(AF_CONN), sconn_port: port.bigEndian, sconn_addr: address)
    return withUnsafeMutableBytes(of: &name) {
      function(handle, $0.baseAddress?.assumingMemoryBound(to: sockaddr.self), socklen_t($0.count))
    }
  }
}
