import Basics
import CMedia
import Synchronization

/// usrsctp's process-wide state. It starts with the first association, and its clock runs only while there are any.
///
/// Its timers serve all associations at once, so one lock keeps them from running into a call on another loop.
/// It knows an association by a number that is never reused, because it may call back after a socket has closed.
final class SCTPStack: Sendable {
  static let shared = SCTPStack()

  private static let tick = Duration.milliseconds(20)
  /// Timers free what a closed socket leaves behind.
  private static let ticksAfterLastClose = 100
  private static let maxWaitingPackets = 4096

  private struct Links {
    var lastID = 0
    var wakers: [Int: @Sendable () -> Void] = [:]
    var outgoing: [Int: [[UInt8]]] = [:]
    var ticksLeft = 0
  }

  /// The lock on the library, which also guards the one buffer that messages are read into.
  private let library = Mutex([UInt8](repeating: 0, count: SCTPMessage.largest))
  private let links = Mutex(Links())

  private init() {
    shim_sctp_start { address, bytes, count, _, _ in
      SCTPStack.shared.keep([UInt8](UnsafeRawBufferPointer(start: bytes, count: count)), for: Int(bitPattern: address))
      return 0
    }
    // DTLS has no use for these extensions, and each is more for the far end to reach.
    usrsctp_sysctl_set_sctp_ecn_enable(0)
    usrsctp_sysctl_set_sctp_asconf_enable(0)
    usrsctp_sysctl_set_sctp_auth_enable(0)
    usrsctp_sysctl_set_sctp_auto_asconf(0)
  }

  func locked<Result>(_ body: (_ scratch: inout [UInt8]) -> Result) -> Result {
    var result: Result?
    library.withLock { result = body(&$0) }
    return result!
  }

  /// Returns the new association's address. `wake` is called, on any thread, when a timer has made packets for it.
  func attach(wake: @escaping @Sendable () -> Void) -> UnsafeMutableRawPointer? {
    let (id, wasStopped) = links.withLock { links in
      links.lastID += 1
      links.wakers[links.lastID] = wake
      defer { links.ticksLeft = Self.ticksAfterLastClose }
      return (links.lastID, links.ticksLeft == 0)
    }
    if wasStopped { Task { await runClock() } }
    let address = UnsafeMutableRawPointer(bitPattern: id)
    locked { _ in usrsctp_register_address(address) }
    return address
  }

  func detach(_ address: UnsafeMutableRawPointer?) {
    locked { _ in usrsctp_deregister_address(address) }
    let id = Int(bitPattern: address)
    links.withLock {
      $0.wakers[id] = nil
      $0.outgoing[id] = nil
    }
  }

  func takePackets(of address: UnsafeMutableRawPointer?) -> [[UInt8]] {
    let id = Int(bitPattern: address)
    return links.withLock { $0.outgoing.removeValue(forKey: id) } ?? []
  }

  private func keep(_ packet: [UInt8], for id: Int) {
    links.withLock { links in
      guard links.wakers[id] != nil, links.outgoing[id]?.count ?? 0 < Self.maxWaitingPackets else { return }
      links.outgoing[id, default: []].append(packet)
    }
  }

  private func runClock() async {
    var time = Instant.now
    var isNeeded = true
    while isNeeded {
      try? await Task.sleep(for: Self.tick)
      let elapsed = UInt32(clamping: (Instant.now - time).inNanoseconds / 1_000_000)
      time += .milliseconds(elapsed)
      locked { _ in usrsctp_handle_timers(elapsed) }
      let due = links.withLock { links in
        if links.wakers.isEmpty { links.ticksLeft -= 1 }
        isNeeded = links.ticksLeft > 0
        return links.outgoing.keys.compactMap { links.wakers[$0] }
      }
      for wake in due { wake() }
    }
  }
}
