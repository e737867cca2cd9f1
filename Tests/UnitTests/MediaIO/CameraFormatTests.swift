import Basics
import CFFmpeg
import Foundation
import Testing

@testable import MediaIO

/// Each format as FFmpeg lays it out, which is how V4L2 does. The test driver has only some of them.
@Suite struct CameraFormatTests {
  private let size = VideoSize(width: 64, height: 48)

  /// Red on the left and blue on the right.
  private func buffer(_ output: String) throws -> [UInt8] {
    let scratch = try Scratch()
    try scratch.run(
      "ffmpeg -v error -f lavfi -i color=red:s=64x48,drawbox=32:0:32:48:blue:fill -frames:v 1 \(output) out")
    return [UInt8](try Data(contentsOf: URL(filePath: scratch.path + "/out")))
  }

  private func sample(of bytes: [UInt8], as format: CameraMode.Format, need: DecodingNeed) -> VideoSample? {
    let decoder = CameraDecoder(CameraMode(format, size, 30), layout: v4l2_pix_format(), options: SourceOptions())
    guard case .video(let sample) = bytes.withUnsafeBytes({ decoder?.frame(from: $0, at: .zero) { _ in need } }) else {
      return nil
    }
    return sample
  }

  @Test(arguments: [
    (CameraMode.Format.yuyv, "-pix_fmt yuyv422 -f rawvideo"), (.uyvy, "-pix_fmt uyvy422 -f rawvideo"),
    (.nv12, "-pix_fmt nv12 -f rawvideo"), (.i420, "-pix_fmt yuv420p -f rawvideo"),
    (.mjpeg, "-pix_fmt yuvj422p -f mjpeg"),
    (.h264, "-profile:v baseline -f h264"),
  ])
  func aBufferBecomesAPictureInTheRightColours(format: CameraMode.Format, output: String) throws {
    let bytes = try buffer(output)
    let picture = try #require(sample(of: bytes, as: format, need: .always)?.picture)
    let places = [1544, 1592, 3460, 3484, 4228, 4252]  // Left and right, half-way down each plane.
    let errors = zip(places, [81, 41, 90, 240, 240, 110]).map { abs(Int(picture.pixels[$0]) - $1) }
    #expect(picture.size == size && errors.max()! <= 3)
    #expect(sample(of: Array(bytes.prefix(10)), as: format, need: .always)?.picture == nil, "A short buffer is dropped")
  }

  @Test func aCamerasH264IsCopiedWithoutDecoding() throws {
    let copied = sample(of: try buffer("-profile:v baseline -f h264"), as: .h264, need: .none)
    #expect(copied?.picture == nil && copied?.original?.isKeyFrame == true)
  }
}
