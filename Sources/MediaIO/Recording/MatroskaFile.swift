import Basics
import CFFmpeg

/// WebM or Matroska, through libavformat.
final class MatroskaFile: MediaFile {
  /// The samples that a player decodes ahead of where it seeks to: 80 ms (RFC 7845 §4.6).
  private static let opusPreroll: Int32 = 3840

  private let path: String
  private let output: CustomIO
  private var context: UnsafeMutablePointer<AVFormatContext>?
  private var streams: [MediaKind: UnsafeMutablePointer<AVStream>] = [:]

  /// Takes over the descriptor.
  init(descriptor: Int32, path: String, layout: FileLayout, isWebM: Bool) throws(RecordingError) {
    FFmpeg.setUp
    self.path = path
    output = CustomIO(writing: descriptor)
    try check(avformat_alloc_output_context2(&context, nil, isWebM ? "webm" : "matroska", nil))
    context?.pointee.pb = output.context
    if let video = layout.video {
      streams[.video] = context?.addStream(of: video.codec, setup: video.setup, size: video.size)
    }
    if let audio = layout.audio {
      streams[.audio] = context?.addStream(of: audio, setup: audio.bitstream.setup(from: []))
      if audio == .opus { streams[.audio]?.pointee.codecpar.pointee.seek_preroll = Self.opusPreroll }
    }
    // Players do not check a cluster's CRC, and it costs a sixth of recording.
    try check(FFmpeg.withOptions(["write_crc32": "0"]) { avformat_write_header(context, &$0) })
  }

  deinit { avformat_free_context(context) }

  var byteCount: Int { Int(avio_seek(output.context, 0, SEEK_CUR)) }

  func write(_ frame: EncodedFrame, at time: Duration) throws(RecordingError) -> Bool {
    guard let stream = streams[frame.kind] else { return false }
    let packet = Packet(frame.data, time: .zero + time)
    packet.pointer.pointee.stream_index = stream.pointee.index
    packet.pointer.pointee.flags = frame.isKeyFrame ? AV_PKT_FLAG_KEY : 0
    packet.pointer.pointee.duration = frame.audioDuration?.inNanoseconds ?? 0
    // Matroska stores no decoding times. libavformat only wants them never to fall, nor to pass the presentation time.
    if frame.kind == .video { packet.pointer.pointee.dts = 0 }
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

  private func check(_ status: Int32) throws(RecordingError) {
    if let failure = output.context?.pointee.error, failure < 0 { throw .cannotWrite(path: path, errno: -failure) }
    if status < 0 { throw .muxingFailed(path: path, reason: FFmpegError(code: status).description) }
  }
}
