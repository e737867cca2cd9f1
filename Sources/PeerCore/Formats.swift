import Basics
import RTP
import SDP

// Between peerd's codecs and the way that SDP spells them.

extension Codec {
  private static let videoFeedback = ["nack pli", "ccm fir"]

  var payloadFormat: PayloadFormat {
    switch self {
    case .opus:
      PayloadFormat(
        type: 111, name: name, clockRate: clockRate, channels: 2,
        parameters: "minptime=10;useinbandfec=1;stereo=1;sprop-stereo=1")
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
      Codec(rawValue: format.name.lowercased()).map { Format(codec: $0, payloadType: format.type) }
    }
    guard let format = formats.first, let feedback = agreed.formats.first?.feedback else { return nil }
    self.init(
      localSSRC: local.ssrc, remoteSSRC: agreed.remoteSSRC, format: format, sends: agreed.direction.sends,
      receives: agreed.direction.receives)
    alternatives = Array(formats.dropFirst())
    asksByFIR = feedback.contains("ccm fir") && !feedback.contains("nack pli")
  }
}
