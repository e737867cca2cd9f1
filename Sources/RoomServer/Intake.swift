import Basics
import PeerCore
import PeerRPC
import PeerTracks

/// Takes one publisher's media in, to be forwarded.
struct Intake {
  private let relays = [MediaKind.audio: Forwarder(codecs: [.opus]), .video: Forwarder(codecs: [.vp8, .h264])]

  func plan(loopback: Bool) -> ConnectionPlan {
    var plan = ConnectionPlan(
      tracks: [Track](loopback ? relays : [:]), receiving: [], configuration: MediaConfiguration())
    plan.receivedCodecs = MediaCodec.allCases
    return plan
  }

  /// Returns the relays of the tracks that were negotiated.
  func forward(_ tracks: [RemoteTrack]) throws(JSONRPCError) -> [MediaKind: Forwarder] {
    guard !tracks.isEmpty else { throw JSONRPCError(.sdp, "The offer sends no Opus, VP8 or H.264.") }
    for (kind, relay) in relays { tracks.first(of: kind).map(relay.forward) }
    return relays.filter { tracks.first(of: $0.key) != nil }
  }
}
