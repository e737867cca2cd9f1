import Basics

/// How libavformat packs a stream for one kind of sink.
struct Container {
  static let matroska = Container(
    muxer: "matroska", videoCodecs: MediaCodec.all(of: .video), audioEncoder: "pcm_s16le",
    // A cluster is written only when it ends.
    options: ["live": "1", "cluster_time_limit": "1"])

  let muxer: String
  let videoCodecs: [MediaCodec]
  let audioEncoder: String
  let options: [String: String]
}

extension Container {
  /// Each allows FFmpeg only the protocols that it needs. Nil for a scheme that is not played to.
  init?(of url: StreamURL) {
    switch url.scheme {
    case .rtmp, .rtmps:
      let options = [
        "protocol_whitelist": "rtmp,rtmps,tcp,tls", "flvflags": "no_duration_filesize", "tcp_nodelay": "1",
      ]
      self.init(
        muxer: "flv", videoCodecs: [.h264], audioEncoder: "aac", options: options.merging(url.tlsOptions) { $1 })
    case .srt:
      self.init(
        muxer: "mpegts", videoCodecs: [.h264, .h265], audioEncoder: "aac",
        options: ["protocol_whitelist": "srt", "pes_payload_size": "0"])
    case .rtsp:
      let transport = url.access.rtspTransport ?? .tcp
      self.init(
        muxer: "rtsp", videoCodecs: [.h264, .h265, .vp8], audioEncoder: "libopus",
        options: ["protocol_whitelist": "rtsp,rtp,udp,tcp", "rtsp_transport": transport.rawValue])
    default: return nil
    }
  }
}
