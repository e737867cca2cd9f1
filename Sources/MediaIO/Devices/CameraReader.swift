import Basics
import CFFmpeg
import Glibc

/// Captures from a V4L2 camera, in the mode that suits the options best.
final class CameraReader: SourceReader {
  private static let maxWait = Duration.seconds(5)
  private static let bufferCount: UInt32 = 4

  let summary: SourceSummary
  private let device: VideoDevice
  private let interrupter: Interrupter
  private let decoder: CameraDecoder
  private var buffers: [UnsafeMutableRawBufferPointer] = []

  init(path: String, options: SourceOptions, interrupter: Interrupter) throws(SourceError) {
    device = try VideoDevice(path: path)
    self.interrupter = interrupter
    let copiesH264 = CopyFitness.isPossible(for: .h264, options: options)
    guard
      var mode = CameraMode.best(
        of: device.modes(near: options), size: options.preferredSize, frameRate: options.preferredFrameRate,
        copiesH264: copiesH264)
    else { throw .noUsableFormat(path: path) }

    var format = v4l2_format()
    format.type = VideoDevice.capture
    format.fmt.pix.width = UInt32(mode.size.width)
    format.fmt.pix.height = UInt32(mode.size.height)
    format.fmt.pix.pixelformat = mode.format.code
    format.fmt.pix.field = V4L2_FIELD_NONE.rawValue
    try device.require(SHIM_VIDIOC_S_FMT, &format)
    mode.size = VideoSize(width: Int(format.fmt.pix.width), height: Int(format.fmt.pix.height))
    var timing = v4l2_streamparm()
    timing.type = VideoDevice.capture
    timing.parm.capture.timeperframe = v4l2_fract(
      numerator: 1000, denominator: UInt32(mode.frameRate.clamped(to: 0.1...1000) * 1000))
    device.ask(SHIM_VIDIOC_S_PARM, &timing)

    guard format.fmt.pix.pixelformat == mode.format.code, mode.size.isUsable,
      let decoder = CameraDecoder(mode, layout: format.fmt.pix, options: options)
    else { throw .noUsableFormat(path: path) }
    self.decoder = decoder
    summary = SourceSummary(tracks: [decoder.track], isLive: true)
    try startStreaming()
  }

  deinit {
    var type = VideoDevice.capture
    device.ask(SHIM_VIDIOC_STREAMOFF, &type)
    for buffer in buffers { munmap(buffer.baseAddress, buffer.count) }
  }

  func next(_ demand: DecodingDemand) throws(SourceError) -> SourceFrame? {
    interrupter.allow(Self.maxWait)
    while interrupter.wait(for: POLLIN, on: device.descriptor) {
      var filled = Self.buffer(0)
      guard device.ask(SHIM_VIDIOC_DQBUF, &filled) else {
        if errno == EAGAIN { continue }
        throw .device(device.path, errno: errno)
      }
      let time =
        Duration.seconds(Int32(truncatingIfNeeded: filled.timestamp.tv_sec)) + .microseconds(filled.timestamp.tv_usec)
      let isWhole = filled.flags & UInt32(V4L2_BUF_FLAG_ERROR) == 0 && Int(filled.index) < buffers.count
      let frame =
        isWhole
        ? decoder.frame(
          from: .init(rebasing: buffers[Int(filled.index)].prefix(Int(filled.bytesused))), at: time, demand) : nil
      try device.require(SHIM_VIDIOC_QBUF, &filled)
      if let frame { return frame }
    }
    throw .stalled(name: device.path)
  }

  private static func buffer(_ index: UInt32) -> v4l2_buffer {
    var buffer = v4l2_buffer()
    buffer.index = index
    buffer.type = VideoDevice.capture
    buffer.memory = V4L2_MEMORY_MMAP.rawValue
    return buffer
  }

  private func startStreaming() throws(SourceError) {
    var request = v4l2_requestbuffers()
    request.count = Self.bufferCount
    request.type = VideoDevice.capture
    request.memory = V4L2_MEMORY_MMAP.rawValue
    try device.require(SHIM_VIDIOC_REQBUFS, &request)
    for index in 0..<request.count {
      var buffer = Self.buffer(index)
      try device.require(SHIM_VIDIOC_QUERYBUF, &buffer)
      let start = mmap(
        nil, Int(buffer.length), PROT_READ | PROT_WRITE, MAP_SHARED, device.descriptor, off_t(buffer.m.offset))
      guard start != MAP_FAILED else { throw .device(device.path, errno: errno) }
      buffers.append(UnsafeMutableRawBufferPointer(start: start, count: Int(buffer.length)))
      try device.require(SHIM_VIDIOC_QBUF, &buffer)
    }
    var type = VideoDevice.capture
    try device.require(SHIM_VIDIOC_STREAMON, &type)
  }
}
