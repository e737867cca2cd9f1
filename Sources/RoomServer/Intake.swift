import Basics
import PeerCore
import RPC

/// Takes one publisher's media in, to be forwarded.
struct Intake {
  private let relays = [MediaKind.audio: Relay(codecs: [.opus]), .video: Relay(codecs: [.vp8, .h264])]

  func plan(loopback: Bool) -> ConnectionPlan {
    var plan = ConnectionPlan(feeds: loopback ? relays : [:], receiving: [], configuration: MediaConfiguration())
    plan.receivedCodecs = Codec.allCases
    return plan
  }

  /// Returns the relays of the tracks that were negotiated.
  func forward(_ tracks: [MediaKind: RemoteTrack]) throws(JSONRPCError) -> [MediaKind: Relay] {
    guard !tracks.isEmpty else { throw JSONRPCError(.sdp, "The offer sends no Opus, VP8 or H.264.") }
    for (kind, track) in tracks { relays[kind]?.forward(track) }
    return relays.filter { tracks[$0.key] != nil }
  }
}
