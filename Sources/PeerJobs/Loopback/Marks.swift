import Basics
import Glibc
import MediaIO

/// A number drawn along the top of a picture, over its complement. It survives scaling and re-encoding by a server.
package enum PictureMark {
  package static let bits = 12

  package static func draw(_ number: Int, on picture: VideoFrame) -> VideoFrame {
    var canvas = Canvas(picture)
    let size = picture.size
    for bit in 0..<bits {
      for row in 0..<2 {
        let (left, top) = (size.width * bit / bits, size.height * row / 16)
        canvas.fill(
          x: left, y: top, width: size.width * (bit + 1) / bits - left, height: size.height * (row + 1) / 16 - top,
          number >> bit & 1 != row ? Canvas.white : Canvas.black)
      }
    }
    return canvas.picture
  }

  /// Nil where the two rows disagree.
  package static func read(from picture: VideoFrame) -> Int? {
    let size = picture.size
    var number = 0
    for bit in 0..<bits {
      let isBright = [1, 3].map {
        picture.pixels[size.height * $0 / 32 * size.width + size.width * (2 * bit + 1) / (2 * bits)] > 125
      }
      guard isBright[0] != isBright[1] else { return nil }
      if isBright[0] { number |= 1 << bit }
    }
    return number
  }
}

/// A 3 kHz beep between two silences, put into the sound half-way through each second.
package struct SoundMarker {
  fileprivate static let step = 2 * Double.pi * 3000 / Double(AudioFrame.sampleRate)
  private static let quiet = 19_200..<31_200
  private static let beep = 24_000..<28_800

  private var position = 0

  package init() {}

  /// Returns the capture time of a beep that starts in this sound.
  package mutating func mark(_ sound: inout AudioFrame) -> Instant? {
    var onset: Instant?
    for index in 0..<sound.length {
      defer { position = (position + 1) % AudioFrame.sampleRate }
      guard Self.quiet.contains(position) else { continue }
      if position == Self.beep.lowerBound {
        onset = sound.captureTime + .ticks(Int64(index), rate: AudioFrame.sampleRate)
      }
      let value = Self.beep.contains(position) ? Int16(12_000 * sin(Self.step * Double(position))) : 0
      (sound.samples[2 * index], sound.samples[2 * index + 1]) = (value, value)
    }
    return onset
  }
}

/// Finds `SoundMarker`'s beeps: blocks that are nearly all 3 kHz, just after a silence.
package struct SoundMarkFinder {
  private static let blockLength = 96

  private var quietBlocks = 0
  private var blocksSinceSilence = Int.max / 2

  package init() {}

  package mutating func onsets(in sound: AudioFrame) -> [Instant] {
    stride(from: 0, through: sound.length - Self.blockLength, by: Self.blockLength).compactMap { start in
      var (power, real, imaginary) = (0.0, 0.0, 0.0)
      for index in 0..<Self.blockLength {
        let (sample, phase) = (Double(sound.samples[2 * (start + index)]), SoundMarker.step * Double(index))
        (power, real, imaginary) = (
          power + sample * sample, real + sample * cos(phase), imaginary + sample * sin(phase)
        )
      }
      let isLoud = power > 2000 * 2000 * Double(Self.blockLength)
      quietBlocks = isLoud ? 0 : quietBlocks + 1
      blocksSinceSilence = quietBlocks >= 38 ? 0 : blocksSinceSilence + 1
      let purity = 2 * (real * real + imaginary * imaginary) / (Double(Self.blockLength) * max(power, 1))
      guard isLoud, purity > 0.7, blocksSinceSilence <= 10 else { return nil }
      blocksSinceSilence = Int.max / 2
      return sound.captureTime + .ticks(Int64(start), rate: AudioFrame.sampleRate)
    }
  }
}
