import Basics
import ICEAgent
import PeerRuntime
import PeerTracks
import RTP
import SDP

/// What a connection is to send and receive.
package struct ConnectionPlan: Sendable {
  /// `onActivity` is to be called on the loop whenever the transport has something for its owner.
  package typealias TransportFactory = @Sendable (MediaLoop, _ onActivity: @escaping () -> Void) -> any ICETransport

  /// Those that it starts with.
  package var tracks: [Track]
  package var receivedCodecs: [MediaCodec]
  /// How many tracks of each kind a first offer makes room for. An answer takes all that are offered.
  package var receivedTracksPerKind = 1
  package var configuration: MediaConfiguration
  package var network = NetworkConfiguration()
  /// Nil is libnice.
  package var makeTransport: TransportFactory?
  /// Whether that transport is ICE-lite.
  package var isLite = false
  /// At a server, the room or the tree whose connections it is to share a loop with.
  package var room: String?
  package var impairment: Impairment?
  package var dataChannels = DataChannelMode.off
  /// Gets each channel that the far end opens, on the connection's loop.
  package var onDataChannel: (@Sendable (DataChannel) -> Void)?
  package var farEndIsKurento = false
  /// If both ends say so, the video that is replayed to a late receiver keeps its timestamps.
  package var keepsTrueTimes = false
  /// For a receiver whose audio goes only to a `Playout`, which has to see each packet as it comes.
  package var skipsAudioReordering = false

  package init(tracks: [Track], receiving kinds: Set<MediaKind>, configuration: MediaConfiguration) {
    self.tracks = tracks
    self.configuration = configuration
    receivedCodecs = configuration.codecs.received.filter { kinds.contains($0.kind) }
  }

  func makeNegotiator() -> Negotiator {
    let data = DataSection(isLegacy: dataChannels == .legacy, largestMessage: SCTPMessage.largest)
    var negotiator = Negotiator(
      cname: randomToken(length: 16), credentials: ICECredentials(usernameFragment: "", password: ""),
      fingerprint: DTLSIdentity.shared.fingerprint, capabilities: MediaKind.allCases.map(capabilities),
      data: dataChannels == .off ? nil : data)
    negotiator.isLite = isLite
    negotiator.tracks = tracks.map { OutgoingTrack($0, cname: negotiator.cname) }
    return negotiator
  }

  private func capabilities(for kind: MediaKind) -> MediaCapabilities {
    // Kurento needs no other codec, since it transcodes, and it takes no message over 8 KiB.
    let codecs = receivedCodecs.filter { $0.kind == kind && ($0.isDefault || !farEndIsKurento) }
    var local = MediaCapabilities(kind: kind.rawValue, receiveFormats: codecs.flatMap(\.payloadFormats))
    local.minReceivingSections = receivedTracksPerKind
    local.usesRTX = kind == .video
    local.usesRED = kind == .audio && !farEndIsKurento
    local.receivesSimulcast = kind == .video && configuration.receivesSimulcast
    local.bandwidthLimit = kind == .audio ? configuration.audioBandwidthLimit : configuration.videoBandwidthLimit
    local.headerExtensions = [
      HeaderExtensions.sendTimeURI: 3, HeaderExtensions.midURI: 4, HeaderExtensions.transportSequenceURI: 5,
    ]
    if !farEndIsKurento {
      local.headerExtensions[HeaderExtensions.captureTimeURI] = 8
      if kind == .video { local.headerExtensions[HeaderExtensions.playoutDelayURI] = 6 }
    }
    if keepsTrueTimes { local.headerExtensions[StreamParameters.trueTimesURI] = 7 }
    if local.receivesSimulcast || kind == .video && tracks.contains(where: { !$0.rids.isEmpty }) {
      local.headerExtensions[HeaderExtensions.ridURI] = 10
      local.headerExtensions[HeaderExtensions.repairedRIDURI] = 11
    }
    return local
  }
}
