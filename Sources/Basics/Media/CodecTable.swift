// The codec table. A new codec needs a row here, a `Bitstream`, and a payloader unless one of today's fits.

extension MediaCodec: CaseIterable {
  /// In order of preference.
  public static let allCases: [MediaCodec] = [.opus, .vp8, .h264, .vp9, .av1, .h265, .pcmu, .pcma]

  /// Opus (RFC 7587), the usual audio codec.
  public static let opus = MediaCodec(
    Row(
      id: "opus", kind: .audio, clockRate: 48_000,
      sdp: SDPForm(
        name: "opus", payloadType: 111, channels: 2, parameters: "minptime=10;useinbandfec=1;stereo=1;sprop-stereo=1",
        feedback: ["transport-cc"]),
      payloadFormat: .wholeFrames, bitstream: Opus.self, ffmpegName: "opus", fitsWebM: true,
      encoder: .libopus, decoder: .libopus, isDefault: true))

  /// VP8 (RFC 7741), the usual video codec.
  public static let vp8 = MediaCodec(
    Row(
      id: "vp8", kind: .video,
      sdp: SDPForm(name: "VP8", payloadType: 96),
      payloadFormat: .vp8, bitstream: VP8.self, ffmpegName: "vp8", fitsWebM: true,
      encoder: .libvpx, decoder: .libvpx, isDefault: true))

  /// H.264 (RFC 6184).
  public static let h264 = MediaCodec(
    Row(
      id: "h264", kind: .video,
      sdp: SDPForm(
        name: "H264", payloadType: 102,
        parameters: "level-asymmetry-allowed=1;packetization-mode=1;profile-level-id=42e01f",
        parameterSetNames: ["sprop-parameter-sets"], echoesParameters: true),
      payloadFormat: .nalUnits(.h264), bitstream: H264.self, ffmpegName: "h264", fitsWebM: false,
      encoder: .library, decoder: .library, isDefault: true))

  /// VP9 (RFC 9628).
  public static let vp9 = MediaCodec(
    Row(
      id: "vp9", kind: .video,
      sdp: SDPForm(name: "VP9", payloadType: 98, parameters: "profile-id=0", matchedParameters: ["profile-id": "0"]),
      payloadFormat: .vp9, bitstream: VP9.self, ffmpegName: "vp9", fitsWebM: true,
      encoder: .libvpx, decoder: .library))

  /// AV1.
  public static let av1 = MediaCodec(
    Row(
      id: "av1", kind: .video,
      sdp: SDPForm(name: "AV1", payloadType: 104, matchedParameters: ["profile": "0"]),
      payloadFormat: .av1, bitstream: AV1.self, ffmpegName: "av1", fitsWebM: true,
      encoder: .library, decoder: .library))

  /// H.265 (RFC 7798).
  public static let h265 = MediaCodec(
    Row(
      id: "h265", kind: .video,
      sdp: SDPForm(
        name: "H265", payloadType: 106, parameters: "level-id=93;profile-id=1;tier-flag=0;tx-mode=SRST",
        parameterSetNames: ["sprop-vps", "sprop-sps", "sprop-pps"], matchedParameters: ["sprop-max-don-diff": "0"],
        echoesParameters: true),
      payloadFormat: .nalUnits(.h265), bitstream: H265.self, ffmpegName: "hevc", fitsWebM: false,
      encoder: nil, decoder: .library))

  /// G.711 with the mu-law.
  public static let pcmu = MediaCodec(
    Row(
      id: "pcmu", kind: .audio, clockRate: 8000,
      sdp: SDPForm(name: "PCMU", payloadType: 0, channels: 1, feedback: []),
      payloadFormat: .wholeFrames, bitstream: PCMU.self, ffmpegName: "pcm_mulaw", fitsWebM: false,
      encoder: .library, decoder: .library))

  /// G.711 with the A-law.
  public static let pcma = MediaCodec(
    Row(
      id: "pcma", kind: .audio, clockRate: 8000,
      sdp: SDPForm(name: "PCMA", payloadType: 8, channels: 1, feedback: []),
      payloadFormat: .wholeFrames, bitstream: PCMA.self, ffmpegName: "pcm_alaw", fitsWebM: false,
      encoder: .library, decoder: .library))
}
