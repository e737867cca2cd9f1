import Basics
import CFFmpeg

/// Whether a track can go out as it is stored, and why.
struct CopyVerdict {
  /// Nil if the track has to be encoded.
  var codec: MediaCodec?
  var reason: String

  init(audio parameters: AVCodecParameters, options: SourceOptions) {
    let isSurround = parameters.ch_layout.nb_channels > 2
    self.init(parameters.codec_id, kind: .audio, options: options, hazards: [])
    if codec != nil, isSurround { (codec, reason) = (nil, "it has more than two channels") }
  }

  init(video parameters: AVCodecParameters, frameRate: Double, shape: PictureShape, options: SourceOptions) {
    let stored = VideoSize(width: Int(parameters.width), height: Int(parameters.height))
    let formats = [AV_PIX_FMT_YUV420P, AV_PIX_FMT_YUVJ420P, AV_PIX_FMT_NONE].map(\.rawValue)
    let hazards = [
      (
        options.videoCodec.map { $0 != parameters.codec_id.carried } == true,
        "\(option("video-codec", swift: "Encoding.videoCodec")) asks for another codec"
      ),
      (options.size.map { $0 != stored } == true, "\(option("size", swift: "Encoding.size")) asks for another size"),
      (
        options.frameRate.map { $0 < frameRate - 0.5 } == true,
        "\(option("fps", swift: "Encoding.frameRate")) asks for a lower rate"
      ),
      (parameters.video_delay > 0, "it has B-frames, which WebRTC receivers cannot reorder"),
      (
        !formats.contains(parameters.format)
          || parameters.profile & 0xFF > SHIM_PROFILE_H264_HIGH && parameters.profile > 0, "it is not 8-bit 4:2:0"
      ),
      (parameters.field_order.rawValue > AV_FIELD_PROGRESSIVE.rawValue, "it is interlaced"),
      (shape.orientation != Orientation(), "it has to be turned upright"),
      (abs(shape.pixelAspect - 1) > 0.01, "its pixels are not square"),
    ]
    self.init(parameters.codec_id, kind: .video, options: options, hazards: hazards.filter(\.0).map(\.1))
  }

  private init(_ id: AVCodecID, kind: MediaKind, options: SourceOptions, hazards: [String]) {
    guard let carried = id.carried else {
      reason = "WebRTC does not carry \(id.name)"
      return
    }
    switch (options.copy, options.encodingOption[kind].map { "\($0) applies only to encoding" } ?? hazards.first) {
    case (.never, _): reason = "copying is turned off"
    case (.always, let hazard):
      (codec, reason) = (
        carried, "\(option("copy", swift: "Encoding.copy")) always" + (hazard.map { ", although \($0)" } ?? "")
      )
    case (.auto, let hazard?): reason = hazard
    case (.auto, nil): (codec, reason) = (carried, "WebRTC carries it as it is")
    }
  }
}

extension AVCodecID {
  var name: String { String(cString: avcodec_get_name(self)) }
  var carried: MediaCodec? { MediaCodec(rawValue: name) }
}
