import Basics
import PeerTracks
import RTP
import SDP

// Between peerd's codecs and the way that SDP spells them.

extension MediaCodec {
  /// The one that Chromium gives RED.
  private static let redPayloadType: UInt8 = 63

  /// Its format, and the one that repairs its loss: retransmissions for video, and redundant copies for Opus.
  var payloadFormats: [PayloadFormat] {
    var format = PayloadFormat(
      type: sdp.payloadType, name: sdp.name, clockRate: clockRate, channels: sdp.channels, parameters: sdp.parameters,
      feedback: sdp.feedback)
    format.matchedParameters = sdp.matchedParameters
    format.echoesParameters = sdp.echoesParameters
    format.isFallback = !isDefault
    if self == .opus { return [format, format.redundancy(as: Self.redPayloadType)] }
    return kind == .audio ? [format] : [format, format.retransmission(as: format.type + 1)]
  }

  /// In Base64, with commas between them.
  fileprivate func parameterSets(in format: PayloadFormat) -> String? {
    let sets = sdp.parameterSetNames.compactMap(format.parameter)
    return sets.isEmpty ? nil : sets.joined(separator: ",")
  }
}

extension OutgoingTrack {
  /// The main stream goes by the connection's CNAME.
  package init(_ track: Track, cname: String) {
    self.init(
      id: track.id, streamID: track.streamName.map { StreamNames.prefix + $0 } ?? cname, kind: track.kind.rawValue,
      formats: track.source.codecs.flatMap(\.payloadFormats))
    rids = track.rids
  }
}

extension StreamParameters {
  init(_ agreed: Transceiver, id: StreamID, kind: MediaKind) {
    let formats = agreed.formats.compactMap { format in
      MediaCodec(sdpName: format.name).map { codec in
        Format(
          codec: codec, payloadType: format.type,
          rtxPayloadType: agreed.formats.first { $0.repairedType == format.type }?.type,
          redPayloadType: agreed.formats.first { $0.redundantType == format.type }?.type,
          parameterSets: codec.parameterSets(in: format))
      }
    }.filter { $0.codec.kind == kind }
    // An idle section may name any codec. It still needs a stream, which keeps its SSRC's place in the numbering.
    let format = formats.first ?? Format(codec: .preferred(for: kind), payloadType: 0)
    // The layers of a simulcast have no declared SSRC, and the first of them carries what this side sends.
    let isLayer = id.rid != nil
    let sentLayer = agreed.sentRIDs.firstIndex { $0 == id.rid }
    let ssrcOffset = UInt32(2 * (sentLayer ?? 0))
    self.init(
      id: id, localSSRC: agreed.ssrc + ssrcOffset, remoteSSRC: isLayer ? nil : agreed.remote.ssrc, format: format,
      sends: agreed.direction.sends && (sentLayer != nil || id.rid == agreed.remote.rids.first),
      receives: agreed.direction.receives && sentLayer == nil)
    alternatives = Array(formats.dropFirst())
    rtxSSRC = agreed.rtxSSRC.map { $0 + ssrcOffset }
    remoteRTXSSRC = isLayer ? nil : agreed.remote.rtxSSRC
    bandwidthLimit = agreed.remote.bandwidthLimit
    extensions = HeaderExtensions(
      ids: agreed.headerExtensions, sendingMID: id.mid, rid: sentLayer == nil ? nil : id.rid)
    keepsTrueTimes = agreed.headerExtensions[Self.trueTimesURI] != nil
    if let track = agreed.track {
      sentTrack = TrackLabel(id: track.id, streamName: StreamNames.name(inStreamID: track.streamID))
    }

    let feedback = agreed.codec?.feedback ?? []
    hasNACK = feedback.contains("nack")
    hasREMB = feedback.contains("goog-remb")
    asksByFIR = feedback.contains("ccm fir") && !feedback.contains("nack pli")
  }
}
