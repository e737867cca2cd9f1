import Basics
import ICEAgent
import RTP
import SDP

/// What a connection is to send and receive.
package struct ConnectionPlan: Sendable {
  package var feeds: [MediaKind: any TrackFeed]
  package var receivedCodecs: [Codec]
  package var configuration: MediaConfiguration
  package var network = NetworkConfiguration()
  package var impairment: Impairment?
  package var dataChannels = DataChannelMode.off
  package var farEndIsKurento = false
  /// If both ends say so, the video that is replayed to a late receiver keeps its timestamps.
  package var keepsTrueTimes = false

  package init(feeds: [MediaKind: any TrackFeed], receiving kinds: Set<MediaKind>, configuration: MediaConfiguration) {
    (self.feeds, self.configuration) = (feeds, configuration)
    receivedCodecs = ([.opus] + configuration.receivedVideoCodecs).filter { kinds.contains($0.kind) }
  }

  func session(credentials: ICECredentials) -> LocalSession {
    let firstSSRC = UInt32.random(in: 0x100..<0x7FFF_FF00)
    let media = MediaKind.allCases.enumerated().map { index, kind in
      var local = LocalMedia(
        kind: kind.rawValue, sendFormats: feeds[kind]?.codecs.flatMap(\.payloadFormats) ?? [],
        receiveFormats: receivedCodecs.filter { $0.kind == kind }.flatMap(\.payloadFormats),
        ssrc: firstSSRC + UInt32(index))
      local.retransmissionSSRC = kind == .video ? firstSSRC + 2 : nil
      local.headerExtensions = [HeaderExtensions.sendTimeURI: 3, HeaderExtensions.transportSequenceURI: 5]
      if keepsTrueTimes { local.headerExtensions[StreamParameters.trueTimesURI] = 7 }
      local.bandwidthLimit = kind == .audio ? configuration.audioBandwidthLimit : configuration.videoBandwidthLimit
      return local
    }
    var session = LocalSession(
      id: .random(in: 1 ... .max), streamName: randomToken(length: 16), credentials: credentials,
      fingerprint: DTLSIdentity.shared.fingerprint, media: media)
    if dataChannels != .off {
      session.data = DataSection(isLegacy: dataChannels == .legacy, largestMessage: SCTPMessage.largest)
    }
    return session
  }
}
