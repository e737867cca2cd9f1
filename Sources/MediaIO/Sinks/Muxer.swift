import Basics
import CFFmpeg

/// Writes a live stream through libavformat, to a pipe or a server.
final class Muxer: SinkOutput {
  enum Target {
    case pipe(PipeWriter)
    case server(StreamURL)
  }

  private typealias Stream = UnsafeMutablePointer<AVStream>

  /// A server that takes longer to connect, or to take a frame, is given up.
  private static let maxServerWait = Duration.seconds(10)

  private let target: Target
  private let interrupter: Interrupter
  private var context: UnsafeMutablePointer<AVFormatContext>?
  private var pipeOutput: CustomIO?
  private var serverOutput: UnsafeMutablePointer<AVIOContext>?
  private var audio: (stream: Stream, encoder: ContainerAudioEncoder)?
  private var video: Stream?
  private var origin: Instant?
  private var lastTimes: [Int32: Int64] = [:]

  /// With video, the stream starts at `keyFrame`.
  init(_ container: Container, to target: Target, keyFrame: EncodedFrame?, hasAudio: Bool, interrupter: Interrupter)
    throws(SinkError)
  {
    FFmpeg.setUp
    self.target = target
    self.interrupter = interrupter
    do throws(FFmpegError) {
      let url: String? = if case .server(let url) = target { url.forFFmpeg } else { nil }
      try FFmpeg.check(avformat_alloc_output_context2(&context, nil, container.muxer, url))
      try addStreams(keyFrame: keyFrame, audioEncoder: hasAudio ? container.audioEncoder : nil)
    } catch {
      throw .muxingFailed(name: name, reason: error.description)
    }
    try connect(options: container.options)
    try call { FFmpeg.withOptions(container.options) { avformat_write_header(context, &$0) } }
  }

  deinit {
    avio_closep(&serverOutput)
    avformat_free_context(context)
  }

  func write(_ frame: SinkFrame) throws(SinkError) {
    let origin = origin ?? frame.time
    self.origin = origin
    switch frame {
    case .audio(let samples):
      // Copied video comes ahead of its audio, and FLV takes nothing that is older than its first frame.
      guard frame.time >= origin, let (stream, encoder) = audio else { return }
      let packets: [Packet]
      do { packets = try encoder.encode(samples, origin: origin) } catch {
        throw .muxingFailed(name: name, reason: error.description)
      }
      for packet in packets { try write(packet, timeBase: encoder.context.pointer.pointee.time_base, to: stream) }
    case .encodedVideo(var encoded):
      encoded.captureTime = .zero + (encoded.captureTime - origin)
      if let video { try write(Packet(encoded), timeBase: FFmpeg.nanoseconds, to: video) }
    case .picture: break
    }
  }

  func finish() { try? call { av_write_trailer(context) } }

  private var name: String {
    switch target {
    case .pipe(let pipe): pipe.name
    case .server(let url): url.name
    }
  }

  private func addStreams(keyFrame: EncodedFrame?, audioEncoder: String?) throws(FFmpegError) {
    guard let context else { return }
    context.pointee.flush_packets = 1
    context.pointee.max_delay = 0
    context.pointee.interrupt_callback = interrupter.callback
    if let keyFrame, let layout = FileLayout.Video(keyFrame: keyFrame) {
      video = context.addStream(of: layout.codec, setup: layout.setup, size: layout.size)
    }
    guard let audioEncoder else { return }
    let hasGlobalHeader = context.pointee.oformat.pointee.flags & AVFMT_GLOBALHEADER != 0
    let encoder = try ContainerAudioEncoder(named: audioEncoder, hasGlobalHeader: hasGlobalHeader)
    let stream: Stream = avformat_new_stream(context, nil)
    try FFmpeg.check(avcodec_parameters_from_context(stream.pointee.codecpar, encoder.context.pointer))
    audio = (stream, encoder)
  }

  private func connect(options: [String: String]) throws(SinkError) {
    switch target {
    case .pipe(let pipe):
      pipeOutput = CustomIO(streamingTo: { pipe.write($0) ? Int32($0.count) : SHIM_AVERROR_EXIT })
      context?.pointee.pb = pipeOutput?.context
    case .server(let url):
      // RTSP's muxer makes its own connections.
      guard let context, context.pointee.oformat.pointee.flags & AVFMT_NOFILE == 0 else { return }
      shim_silence_srt()
      var callback = interrupter.callback
      try call {
        FFmpeg.withOptions(options) { avio_open2(&serverOutput, url.forFFmpeg, AVIO_FLAG_WRITE, &callback, &$0) }
      }
      context.pointee.pb = serverOutput
    }
  }

  /// Each stream's times have to rise from zero, whatever the sender's clock does.
  private func write(_ packet: Packet, timeBase: AVRational, to stream: Stream) throws(SinkError) {
    let index = stream.pointee.index
    av_packet_rescale_ts(packet.pointer, timeBase, stream.pointee.time_base)
    let time = max(packet.pointer.pointee.pts, lastTimes[index].map { $0 + 1 } ?? 0)
    lastTimes[index] = time
    packet.pointer.pointee.stream_index = index
    packet.pointer.pointee.pts = time
    packet.pointer.pointee.dts = time
    try call { av_write_frame(context, packet.pointer) }
  }

  private func call(_ body: () -> Int32) throws(SinkError) {
    if case .server = target { interrupter.allow(Self.maxServerWait) }
    let status = min(body(), context?.pointee.pb?.pointee.error ?? 0)
    guard status < 0 else { return }
    let reason = status == SHIM_AVERROR_EXIT ? "it does not answer" : FFmpegError(code: status).description
    switch target {
    case .pipe(let pipe): throw pipe.failure ?? .muxingFailed(name: name, reason: reason)
    case .server: throw .serverFailed(name: name, reason: reason)
    }
  }
}
