import Basics
import RTP
import SDP

// Between peerd's codecs and the way that SDP spells them.

extension Codec {
  private static let videoFeedback = ["nack", "nack pli", "ccm fir", "goog-remb", "transport-cc"]

  /// Its format, and for video the one that carries its retransmissions.
  var payloadFormats: [PayloadFormat] {
    let format = payloadFormat
    return [format]
      + (kind == .audio
        ? []
        : [PayloadFormat(type: format.type + 1, name: "rtx", clockRate: clockRate, parameters: "apt=\(format.type)")])
  }

  private var payloadFormat: PayloadFormat {
    switch self {
    case .opus:
      PayloadFormat(
        type: 111, name: name, clockRate: clockRate, channels: 2,
        parameters: "minptime=10;useinbandfec=1;stereo=1;sprop-stereo=1", feedback: ["transport-cc"])
    case .vp8:
      PayloadFormat(type: 96, name: name, clockRate: clockRate, feedback: Self.videoFeedback)
    case .h264:
      PayloadFormat(
        type: 102, name: name, clockRate: clockRate,
        parameters: "level-asymmetry-allowed=1;packetization-mode=1;profile-level-id=42e01f",
        feedback: Self.videoFeedback)
    }
  }
}

extension StreamParameters {
  init?(_ agreed: Agreement.Media, local: LocalMedia) {
    let formats = agreed.formats.compactMap { format in
      Codec(rawValue: format.name.lowercased()).map { codec in
        Format(
          codec: codec, payloadType: format.type,
          repairType: agreed.formats.first { $0.repairedType == format.type }?.type,
          parameterSets: format.parameter("sprop-parameter-sets"))
      }
    }
    guard let format = formats.first, let feedback = agreed.formats.first?.feedback else { return nil }
    self.init(
      localSSRC: local.ssrc, remoteSSRC: agreed.remoteSSRC, format: format, sends: agreed.direction.sends,
      receives: agreed.direction.receives)
    alternatives = Array(formats.dropFirst())
    (hasNACK, hasREMB) = (feedback.contains("nack"), feedback.contains("goog-remb"))
    (localRepairSSRC, bandwidthLimit) = (local.retransmissionSSRC, agreed.bandwidthLimit)
    extensions = HeaderExtensions(
      sendTime: agreed.headerExtensions[HeaderExtensions.sendTimeURI],
      transportSequence: agreed.headerExtensions[HeaderExtensions.transportSequenceURI])
    keepsTrueTimes = agreed.headerExtensions[Self.trueTimesURI] != nil
    asksByFIR = feedback.contains("ccm fir") && !feedback.contains("nack pli")
  }
}
