import Basics
import Glibc
import MediaIO

/// A number drawn along the top of a frame, over its complement. It survives scaling and re-encoding by a server.
package enum VideoMark {
  package static let bits = 12

  package static func draw(_ number: Int, on frame: VideoFrame) -> VideoFrame {
    var canvas = Canvas(frame)
    let size = frame.size
    for bit in 0..<bits {
      for row in 0..<2 {
        let left = size.width * bit / bits
        let top = size.height * row / 16
        canvas.fill(
          x: left, y: top, width: size.width * (bit + 1) / bits - left, height: size.height * (row + 1) / 16 - top,
          number >> bit & 1 != row ? Canvas.white : Canvas.black)
      }
    }
    return canvas.picture
  }

  /// Nil where the two rows disagree.
  package static func read(from frame: VideoFrame) -> Int? {
    let size = frame.size
    var number = 0
    for bit in 0..<bits {
      let isBright = [1, 3].map {
        frame.pixels[size.height * $0 / 32 * size.width + size.width * (2 * bit + 1) / (2 * bits)] > 125
      }
      guard isBright[0] != isBright[1] else { return nil }
      if isBright[0] { number |= 1 << bit }
    }
    return number
  }
}

/// A 3 kHz beep between two silences, put into the audio half-way through each second.
package struct AudioMarker {
  fileprivate static let step = 2 * Double.pi * 3000 / Double(AudioFrame.sampleRate)
  private static let quiet = 19_200..<31_200
  private static let beep = 24_000..<28_800

  private var position = 0

  package init() {}

  /// Returns the capture time of a beep that starts in this audio.
  package mutating func mark(_ audio: inout AudioFrame) -> Instant? {
    var onset: Instant?
    for index in 0..<audio.length {
      defer { position = (position + 1) % AudioFrame.sampleRate }
      guard Self.quiet.contains(position) else { continue }
      if position == Self.beep.lowerBound {
        onset = audio.captureTime + .ticks(Int64(index), rate: AudioFrame.sampleRate)
      }
      let value = Self.beep.contains(position) ? Int16(12_000 * sin(Self.step * Double(position))) : 0
      audio.samples[2 * index] = value
      audio.samples[2 * index + 1] = value
    }
    return onset
  }
}

/// Finds `AudioMarker`'s beeps: blocks that are nearly all 3 kHz, just after a silence.
package struct AudioMarkFinder {
  private static let blockLength = 96
  /// About 75 ms, of the 100 before a beep.
  private static let minQuietBlocks = 38
  private static let maxBlocksAfterSilence = 10
  /// The share of a block's power that has to be at 3 kHz.
  private static let minPurity = 0.7

  private var quietBlocks = 0
  private var blocksSinceSilence = Int.max / 2

  package init() {}

  package mutating func onsets(in audio: AudioFrame) -> [Instant] {
    stride(from: 0, through: audio.length - Self.blockLength, by: Self.blockLength).compactMap { start in
      var power = 0.0
      var real = 0.0
      var imaginary = 0.0
      for index in 0..<Self.blockLength {
        let sample = Double(audio.samples[2 * (start + index)])
        let phase = AudioMarker.step * Double(index)
        power += sample * sample
        real += sample * cos(phase)
        imaginary += sample * sin(phase)
      }
      let isLoud = power > 2000 * 2000 * Double(Self.blockLength)
      quietBlocks = isLoud ? 0 : quietBlocks + 1
      blocksSinceSilence = quietBlocks >= Self.minQuietBlocks ? 0 : blocksSinceSilence + 1
      let purity = 2 * (real * real + imaginary * imaginary) / (Double(Self.blockLength) * max(power, 1))
      guard isLoud, purity > Self.minPurity, blocksSinceSilence <= Self.maxBlocksAfterSilence else { return nil }
      blocksSinceSilence = Int.max / 2
      return audio.captureTime + .ticks(Int64(start), rate: AudioFrame.sampleRate)
    }
  }
}
