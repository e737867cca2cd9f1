import Basics
import PeerNet
import PeerRuntime

/// The STUN requests that peerd makes itself on an ICE agent's sockets, and the wait for their responses.
final class STUNClient {
  enum Event {
    /// The STUN server sees the socket at `base` as `mapped`.
    case mapping(base: HostAndPort, mapped: HostAndPort)
    case discoveryFinished
    case consentAnswered
  }

  private static let maxOpenConsentChecks = 4
  private static let roleConflict = 487

  private let onEvent: (Event) -> Void
  private var tap: SocketTap?
  private var timer: LoopTimer?
  private var discovery: ReflexiveDiscovery?
  private var consentChecks: [STUNTransaction] = []

  /// Events come during calls to it, as `guest` dispatches, or from its own timer, which then runs `afterTimer`.
  init(on loop: MediaLoop, guest: GuestContext, onEvent: @escaping (Event) -> Void, afterTimer: @escaping () -> Void) {
    self.onEvent = onEvent
    tap = SocketTap(context: guest.context) { [unowned self] in read($0) }
    timer = LoopTimer(on: loop) { [unowned self] in
      advanceDiscovery()
      afterTimer()
    }
  }

  func discover(from sockets: [HostSocket], server addresses: [HostAndPort]) {
    discovery = ReflexiveDiscovery(sockets: sockets, server: addresses, at: .now)
    advanceDiscovery()
  }

  func endDiscovery() {
    guard discovery.take() != nil else { return }
    timer?.set(to: nil)
    updateTap()
    onEvent(.discoveryFinished)
  }

  func awaitAnswer(to check: STUNTransaction) {
    consentChecks = (consentChecks + [check]).suffix(Self.maxOpenConsentChecks)
    updateTap()
  }

  func forgetConsentChecks() {
    consentChecks = []
    updateTap()
  }

  func close() {
    timer.take()?.cancel()
    tap.take()?.isOn = false
  }

  private func advanceDiscovery() {
    discovery?.sendWhatIsDue(at: .now)
    guard let deadline = discovery?.deadline else { return endDiscovery() }
    timer?.set(to: deadline)
    updateTap()
  }

  private func read(_ bytes: [UInt8]) {
    if let (base, mapped) = discovery?.read(bytes, at: .now) { onEvent(.mapping(base: base, mapped: mapped)) }
    advanceDiscovery()
    switch consentChecks.compactMap({ $0.response(in: bytes) }).first {
    case .success, .error(code: Self.roleConflict):
      forgetConsentChecks()
      onEvent(.consentAnswered)
    // Other errors are refusals, or need no password and so prove nothing.
    case .error, nil: break
    }
  }

  private func updateTap() { tap?.isOn = discovery != nil || !consentChecks.isEmpty }
}
