import SDP

package enum ICEEvent {
  case candidate(Candidate)
  case gatheringFinished
  case connected
  /// The socket of the selected pair is gone, or its address is.
  case failed
  case consentAnswered
  /// The far end has sent a check to a lite agent.
  case checked
}

/// One ICE session (RFC 8445): it finds a path to the far end, and carries datagrams over it.
///
/// It is used only on its loop. It tells its owner when there may be events or datagrams, and the owner then takes them.
package protocol ICETransport: AnyObject {
  var credentials: ICECredentials { get }
  var selectedPair: (local: Candidate, remote: Candidate)? { get }

  /// Starts to look for local candidates. Returns false if no socket could be opened.
  func gather() -> Bool
  func setRemote(_ remote: RemoteTransport)
  func addRemote(_ candidate: Candidate)
  func nextEvent() -> ICEEvent?

  /// Replaces `datagram` with the next one received, and says whether there was one.
  func nextDatagram(into datagram: inout [UInt8]) -> Bool
  /// A datagram that cannot leave is dropped, as it would be anywhere else on the path.
  func send(_ datagram: UnsafeRawBufferPointer)
  /// The datagrams that `body` sends may leave together.
  func sendingTogether(_ body: () -> Void)
  /// An answer comes back as `consentAnswered`, if it is needed.
  func sendConsentCheck(needsAnswer: Bool)

  func close(completion: @escaping () -> Void)
}
