import Basics
import PeerCore
import PeerRuntime
import PeerTracks

/// A connection that the server has answered, by whichever protocol. It carries a feed into the hub, or tracks out.
@ControlActor
struct ServedConnection {
  let peer: PeerConnection
  /// Ending it closes the connection, and it ends when the connection does.
  let lifetime: Lifetime
  /// To the first offer. It has no candidates.
  let answer: String
  /// Of a viewer: the videos that it gets.
  var views: [VideoView] = []

  /// One that is malformed is dropped, as Kurento does. The client's own checks then show the server its address.
  func add(_ candidate: ICECandidate) async { try? await peer.add(candidate) }

  /// Call it once the answer is on its way, so that no candidate overtakes that.
  func trickleCandidates(to send: @escaping @ControlActor (ICECandidate) -> Void) {
    Task {
      for await candidate in peer.localCandidates.release() where !lifetime.hasEnded { send(candidate) }
    }
  }
}
