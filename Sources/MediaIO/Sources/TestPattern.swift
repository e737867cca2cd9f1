import Basics
import Glibc

/// Colour bars with a clock, and a block that crosses the picture once a second, leaving the edge on each beep.
final class TestPattern: SourceReader {
  private static let bars: [Canvas.Colour] = [
    (180, 128, 128), (162, 44, 142), (131, 156, 44), (112, 72, 58), (84, 184, 198), (65, 100, 212), (35, 212, 114),
  ]

  let summary: SourceSummary
  private let background: VideoFrame
  private let frameRate: Double
  private var pictureCount = 0
  private var sampleCount = 0

  init(_ options: SourceOptions) {
    let size = PictureShape(limit: .fit(options.preferredSize)).size(for: options.preferredSize)
    var canvas = Canvas(.black(size: size, captureTime: .zero))
    for (index, colour) in Self.bars.enumerated() {
      canvas.fill(x: size.width * index / 7, y: 0, width: size.width / 7 + 2, height: size.height * 5 / 8, colour)
    }
    canvas.write("PEERD", middle: size.height * 5 / 16, share: 0.4, Canvas.black)
    (background, frameRate) = (canvas.picture, options.preferredFrameRate)
    let tracks = [(MediaKind.video, "\(size) at \(frameRate.plain) fps"), (.audio, "48000 Hz, 2 channels")].map {
      SourceSummary.Track(kind: $0, codec: "raw", details: $1, reason: "it is made here")
    }
    summary = SourceSummary(tracks: tracks.filter { options.kinds.contains($0.kind) })
  }

  func next(_: PictureDemand) -> SourceItem? {
    let pictureTime = Instant.zero + .seconds(Double(pictureCount) / frameRate)
    let soundTime = Instant.zero + .ticks(Int64(sampleCount), rate: AudioFrame.sampleRate)
    let isPictureNext = summary.kinds.count == 2 ? pictureTime <= soundTime : summary.kinds == [.video]
    return isPictureNext ? picture(at: pictureTime) : sound(at: soundTime)
  }

  private func picture(at time: Instant) -> SourceItem {
    pictureCount += 1
    let (size, milliseconds) = (background.size, Int((time - .zero).ticks(rate: 1000)))
    var canvas = Canvas(background)
    let block = size.height / 10
    canvas.fill(
      x: (size.width - block) * (milliseconds % 1000) / 1000, y: size.height * 5 / 8, width: block, height: block,
      Canvas.white)
    canvas.write(
      (time - .zero).clockText + "." + (milliseconds % 1000 / 10).zeroPadded(to: 2), middle: size.height * 7 / 8,
      share: 0.6, Canvas.white)
    return .video(VideoSample(picture: canvas.picture, frameRate: frameRate).at(time))
  }

  private func sound(at time: Instant) -> SourceItem {
    var sound = AudioFrame.silence(length: 960, captureTime: time)
    let position = sampleCount % AudioFrame.sampleRate
    for index in 0..<sound.length where position < AudioFrame.sampleRate / 10 {
      let value = Int16(6000 * sin(2 * Double.pi * 440 * Double(position + index) / Double(AudioFrame.sampleRate)))
      (sound.samples[2 * index], sound.samples[2 * index + 1]) = (value, value)
    }
    sampleCount += sound.length
    return .sound(sound)
  }
}
