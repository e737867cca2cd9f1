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
  private var frameCount = 0
  private var sampleCount = 0

  init(_ options: SourceOptions) {
    let size = VideoShape(limit: .fit(options.preferredSize)).size(for: options.preferredSize)
    var canvas = Canvas(.black(size: size, captureTime: .zero))
    for (index, colour) in Self.bars.enumerated() {
      canvas.fill(x: size.width * index / 7, y: 0, width: size.width / 7 + 2, height: size.height * 5 / 8, colour)
    }
    canvas.write("PEERD", middle: size.height * 5 / 16, share: 0.4, Canvas.black)
    background = canvas.picture
    frameRate = options.preferredFrameRate
    let tracks = [(MediaKind.video, "\(size) at \(frameRate.plain) fps"), (.audio, "48000 Hz, 2 channels")].map {
      SourceSummary.Track(kind: $0, codec: "raw", details: $1, fitness: CopyFitness(unfitBecause: "it is made here"))
    }
    summary = SourceSummary(tracks: tracks.filter { options.kinds.contains($0.kind) })
  }

  func next(_: DecodingDemand) -> SourceFrame? {
    let videoTime = Instant.zero + .seconds(Double(frameCount) / frameRate)
    let audioTime = Instant.zero + .ticks(Int64(sampleCount), rate: AudioFrame.sampleRate)
    let isVideoNext = summary.kinds.count == 2 ? videoTime <= audioTime : summary.kinds == [.video]
    return isVideoNext ? video(at: videoTime) : audio(at: audioTime)
  }

  private func video(at time: Instant) -> SourceFrame {
    frameCount += 1
    let size = background.size
    let milliseconds = Int((time - .zero).ticks(rate: 1000))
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

  private func audio(at time: Instant) -> SourceFrame {
    var frame = AudioFrame.silence(length: 960, captureTime: time)
    let position = sampleCount % AudioFrame.sampleRate
    for index in 0..<frame.length where position < AudioFrame.sampleRate / 10 {
      let value = Int16(6000 * sin(2 * Double.pi * 440 * Double(position + index) / Double(AudioFrame.sampleRate)))
      frame.samples[2 * index] = value
      frame.samples[2 * index + 1] = value
    }
    sampleCount += frame.length
    return .audio(frame)
  }
}
