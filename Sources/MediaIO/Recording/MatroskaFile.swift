import Basics
import CFFmpeg

/// WebM, or Matroska for H.264, through libavformat.
final class MatroskaFile: MediaFile {
  /// The identification header of stereo Opus at 48 kHz, with nothing to skip (RFC 7845 §5.1).
  private static let opusHeader = Array("OpusHead".utf8) + [1, 2, 0, 0, 0x80, 0xBB, 0, 0, 0, 0, 0]

  private let path: String
  private let output: CustomIO
  private var context: UnsafeMutablePointer<AVFormatContext>?
  private var streams: [MediaKind: UnsafeMutablePointer<AVStream>] = [:]

  /// Takes over the descriptor.
  init(descriptor: Int32, path: String, layout: FileLayout, isWebM: Bool) throws(RecordingError) {
    FFmpeg.setUp
    (self.path, output) = (path, CustomIO(writing: descriptor))
    try check(avformat_alloc_output_context2(&context, nil, isWebM ? "webm" : "matroska", nil))
    context?.pointee.pb = output.context
    if let video = layout.video {
      let parameters = addStream(
        .video, codec: video.codec == .h264 ? AV_CODEC_ID_H264 : AV_CODEC_ID_VP8, setup: video.setup)
      (parameters.pointee.width, parameters.pointee.height) = (Int32(video.size.width), Int32(video.size.height))
    }
    if layout.hasAudio {
      let parameters = addStream(.audio, codec: AV_CODEC_ID_OPUS, setup: Self.opusHeader)
      (parameters.pointee.sample_rate, parameters.pointee.seek_preroll) = (48_000, 3840)
      av_channel_layout_default(&parameters.pointee.ch_layout, 2)
    }
    try check(avformat_write_header(context, nil))
  }

  deinit { avformat_free_context(context) }

  var byteCount: Int { Int(avio_seek(output.context, 0, SEEK_CUR)) }

  func write(_ frame: EncodedFrame, at time: Duration) throws(RecordingError) -> Bool {
    guard let stream = streams[frame.mediaCodec.kind] else { return false }
    let packet = Packet(frame.data, time: .zero + time)
    packet.pointer.pointee.stream_index = stream.pointee.index
    packet.pointer.pointee.flags = frame.isKeyFrame ? AV_PKT_FLAG_KEY : 0
    packet.pointer.pointee.duration = frame.soundDuration?.inNanoseconds ?? 0
    // Matroska stores no decoding times. libavformat only wants them never to fall, nor to pass the presentation time.
    if frame.mediaCodec.kind == .video { packet.pointer.pointee.dts = 0 }
    av_packet_rescale_ts(packet.pointer, FFmpeg.nanoseconds, stream.pointee.time_base)
    try check(av_write_frame(context, packet.pointer))
    return true
  }

  /// Ends the cluster, which libavformat keeps in memory until then.
  func flush() throws(RecordingError) {
    let status = av_write_frame(context, nil)
    avio_flush(output.context)
    try check(status)
  }

  /// Adds the duration and the index for seeking.
  func finish() throws(RecordingError) { try check(av_write_trailer(context)) }

  private func addStream(_ kind: MediaKind, codec: AVCodecID, setup: [UInt8]) -> UnsafeMutablePointer<AVCodecParameters>
  {
    let stream: UnsafeMutablePointer<AVStream> = avformat_new_stream(context, nil)
    streams[kind] = stream
    let parameters: UnsafeMutablePointer<AVCodecParameters> = stream.pointee.codecpar
    (parameters.pointee.codec_type, parameters.pointee.codec_id) = (
      kind == .audio ? AVMEDIA_TYPE_AUDIO : AVMEDIA_TYPE_VIDEO, codec
    )
    guard !setup.isEmpty, let copy = av_mallocz(setup.count + Int(AV_INPUT_BUFFER_PADDING_SIZE)) else {
      return parameters
    }
    copy.copyMemory(from: setup, byteCount: setup.count)
    (parameters.pointee.extradata, parameters.pointee.extradata_size) = (
      copy.assumingMemoryBound(to: UInt8.self), Int32(setup.count)
    )
    return parameters
  }

  private func check(_ status: Int32) throws(RecordingError) {
    if let failure = output.context?.pointee.error, failure < 0 { throw .cannotWrite(path: path, errno: -failure) }
    if status < 0 { throw .muxingFailed(path: path, reason: FFmpegError(code: status).description) }
  }
}
