import Basics
import Interfaces
import PeerCore
import PeerRuntime
import SDP

/// Gets a connection's own candidates to its client: inside a description, or as notifications after it.
@ControlActor
final class PeerCandidates {
  private static let maxGathering = Duration.seconds(3)

  private let connectionID: String
  private let notifier: PeerNotifier
  /// The ICE half of the last description.
  private var described: ICEFragment?
  private var trickling: Task<Void, Never>?

  init(connectionID: String, notifier: PeerNotifier) {
    self.connectionID = connectionID
    self.notifier = notifier
  }

  /// Returns the description as the client gets it. One that does not restart ICE repeats the last one's candidates.
  func complete(_ sdp: String, from buffer: LocalCandidates, trickles: Bool) async throws -> String {
    if let described, !ICEFragment(reading: sdp).restarts(described) { return described.applied(to: sdp) }
    var completed = sdp
    if !trickles {
      let gathered = try await buffer.collect(maxWait: Self.maxGathering)
      completed = ICEFragment.inlining((gathered.candidates, isComplete: true), in: sdp)
    }
    described = ICEFragment(reading: completed)
    trickling = Task { [rest = buffer.release()] in
      for await candidate in rest { announce(candidate) }
      if trickles { notifier.send(.peerGatheringFinished(PeerReference(connectionId: connectionID))) }
    }
    return completed
  }

  /// For a connection that is closed. Returns once its last candidate is announced.
  func finish() async { await trickling?.value }

  private func announce(_ candidate: ICECandidate) {
    let announced = PeerCandidate(
      connectionId: connectionID, candidate: candidate.candidate, sdpMid: candidate.sdpMid,
      sdpMLineIndex: candidate.sdpMLineIndex.map { Int32(clamping: $0) })
    notifier.send(.peerIceCandidate(announced))
  }
}
