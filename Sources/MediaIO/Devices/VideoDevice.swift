import Basics
import CFFmpeg
import Glibc

/// An open V4L2 capture device.
final class VideoDevice {
  static let capture = V4L2_BUF_TYPE_VIDEO_CAPTURE.rawValue
  private static let maxList: UInt32 = 256

  let path: String
  let descriptor: Int32
  private(set) var name = ""

  init(path: String) throws(SourceError) {
    self.path = path
    descriptor = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC)
    guard descriptor >= 0 else { throw .device(path, errno: errno) }
    var about = v4l2_capability()
    let needed = UInt32(V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING)
    guard ask(SHIM_VIDIOC_QUERYCAP, &about),
      (about.capabilities & V4L2_CAP_DEVICE_CAPS != 0 ? about.device_caps : about.capabilities) & needed == needed
    else { throw .notACamera(path: path) }
    name = withUnsafeBytes(of: about.card) { String(decoding: $0.prefix { $0 != 0 }, as: UTF8.self) }
  }

  deinit { if descriptor >= 0 { close(descriptor) } }

  @discardableResult
  func ask<Argument>(_ request: UInt, _ argument: inout Argument) -> Bool {
    withUnsafeMutablePointer(to: &argument) { shim_ioctl(descriptor, request, $0) } == 0
  }

  func require<Argument>(_ request: UInt, _ argument: inout Argument) throws(SourceError) {
    guard ask(request, &argument) else { throw .device(path, errno: errno) }
  }

  /// Where the device takes a range of sizes or rates, the list has the largest, and the nearest to what is wanted.
  func modes(near wanted: SourceOptions = SourceOptions()) -> [CameraMode] {
    let codes = list(SHIM_VIDIOC_ENUM_FMT, \.index) { (entry: inout v4l2_fmtdesc) in
      entry.type = Self.capture
    } blank: {
      v4l2_fmtdesc()
    }
    return CameraMode.Format.allCases.filter { format in codes.contains { $0.pixelformat == format.code } }.flatMap {
      format in
      sizes(of: format, near: wanted.preferredSize).flatMap { size in
        rates(of: format, size: size, near: wanted.preferredFrameRate).map { CameraMode(format, size, $0) }
      }
    }
  }

  private func sizes(of format: CameraMode.Format, near wanted: VideoSize) -> [VideoSize] {
    let entries = list(SHIM_VIDIOC_ENUM_FRAMESIZES, \.index) {
      $0.pixel_format = format.code
    } blank: {
      v4l2_frmsizeenum()
    }
    guard !entries.isEmpty else { return [wanted] }
    return entries.flatMap { entry -> [VideoSize] in
      guard entry.type != V4L2_FRMSIZE_TYPE_DISCRETE.rawValue else {
        return [VideoSize(width: Int(entry.discrete.width), height: Int(entry.discrete.height))]
      }
      let range = entry.stepwise
      let largest = VideoSize(width: Int(range.max_width), height: Int(range.max_height))
      let nearest = VideoSize(
        width: min(max(wanted.width, Int(range.min_width)), largest.width),
        height: min(max(wanted.height, Int(range.min_height)), largest.height))
      return [nearest, largest]
    }.filter(\.isUsable)
  }

  private func rates(of format: CameraMode.Format, size: VideoSize, near wanted: Double) -> [Double] {
    let entries = list(SHIM_VIDIOC_ENUM_FRAMEINTERVALS, \.index) {
      $0.pixel_format = format.code
      $0.width = UInt32(size.width)
      $0.height = UInt32(size.height)
    } blank: {
      v4l2_frmivalenum()
    }
    func rate(_ interval: v4l2_fract) -> Double {
      Double(max(1, interval.denominator)) / Double(max(1, interval.numerator))
    }
    guard !entries.isEmpty else { return [wanted] }
    return entries.flatMap { entry in
      entry.type == V4L2_FRMIVAL_TYPE_DISCRETE.rawValue
        ? [rate(entry.discrete)]
        : [min(max(wanted, rate(entry.stepwise.max)), rate(entry.stepwise.min)), rate(entry.stepwise.min)]
    }
  }

  private func list<Entry>(
    _ request: UInt, _ index: WritableKeyPath<Entry, UInt32>, prepare: (inout Entry) -> Void, blank: () -> Entry
  ) -> [Entry] {
    var entries: [Entry] = []
    for position in 0..<Self.maxList {
      var entry = blank()
      prepare(&entry)
      entry[keyPath: index] = position
      guard ask(request, &entry) else { break }
      entries.append(entry)
    }
    return entries
  }
}
