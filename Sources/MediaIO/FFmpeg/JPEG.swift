import Basics
import CFFmpeg

extension VideoFrame {
  package func jpeg() throws -> [UInt8] {
    guard let codec = avcodec_find_encoder(AV_CODEC_ID_MJPEG) else { throw FFmpegError(code: -ENOSYS) }
    let context = CodecContext(codec)
    let frame = Frame()
    let packet = Packet()
    let native = context.pointer
    let picture = frame.pointer
    native.pointee.width = Int32(size.width)
    native.pointee.height = Int32(size.height)
    native.pointee.pix_fmt = AV_PIX_FMT_YUVJ420P
    native.pointee.time_base = AVRational(num: 1, den: 1)
    try context.open(options: ["qmin": "3", "qmax": "3"])
    picture.pointee.width = native.pointee.width
    picture.pointee.height = native.pointee.height
    picture.pointee.format = AV_PIX_FMT_YUVJ420P.rawValue
    try FFmpeg.check(av_frame_get_buffer(picture, 0))
    let data = picture.pointee.data
    let rows = picture.pointee.linesize
    withPlanes { planes in
      widen(planes.y, size, from: 16...235, into: data.0, stride: rows.0)
      widen(planes.u, size.chroma, from: 16...240, into: data.1, stride: rows.1)
      widen(planes.v, size.chroma, from: 16...240, into: data.2, stride: rows.2)
    }
    try FFmpeg.check(avcodec_send_frame(native, picture))
    try FFmpeg.check(avcodec_receive_packet(native, packet.pointer))
    return packet.bytes
  }
}

/// JPEG uses the full range of a byte.
private func widen(
  _ plane: UnsafePointer<UInt8>, _ size: VideoSize, from range: ClosedRange<Int>,
  into output: UnsafeMutablePointer<UInt8>?,
  stride: Int32
) {
  let span = range.upperBound - range.lowerBound
  let table = (0...255).map { UInt8(clamping: (($0 - range.lowerBound) * 255 + span / 2) / span) }
  for row in 0..<size.height {
    for column in 0..<size.width { output?[row * Int(stride) + column] = table[Int(plane[row * size.width + column])] }
  }
}
