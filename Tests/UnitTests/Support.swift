import Basics
import Foundation
import Testing

let repositoryRoot = URL(filePath: #filePath).deletingLastPathComponent().deletingLastPathComponent()
  .deletingLastPathComponent()

func at(_ milliseconds: Int) -> Instant { .zero + .seconds(1000) + .milliseconds(milliseconds) }

func bytes(_ hex: String) -> [UInt8] {
  let digits = Array(hex.filter(\.isHexDigit))
  return stride(from: 0, to: digits.count, by: 2).map { UInt8(String(digits[$0...$0 + 1]), radix: 16)! }
}

/// A frame that starts as VP8's do, and whose other bytes depend on `number`.
func vp8Frame(_ number: Int, size: Int = 3000, isKey: Bool = false, time: Instant? = nil) -> EncodedFrame {
  let header = bytes(isKey ? "10 02 00 9d012a 8002 e001" : "11 02 00")
  let data = header + (0..<size - header.count).map { UInt8(truncatingIfNeeded: $0 &* 7 &+ number) }
  return EncodedFrame(codec: .vp8, data: data, isKeyFrame: isKey, captureTime: time ?? at(number * 40))
}

func opusFrame(_ number: Int, time: Instant? = nil) -> EncodedFrame {
  EncodedFrame(
    codec: .opus, data: [0xFC, UInt8(number & 255), UInt8(number >> 8 & 255)], isKeyFrame: true,
    captureTime: time ?? at(number * 20))
}

/// Seeded damage: flipped, dropped, repeated and inserted bytes.
func mutations(of original: [UInt8], count: Int, seed: UInt64 = 1) -> [[UInt8]] {
  var random = SeededRandom(seed: seed)
  return (0..<count).map { _ in
    var copy = original
    for _ in 0...Int.random(in: 0..<4, using: &random) where !copy.isEmpty {
      let index = Int.random(in: copy.indices, using: &random)
      switch Int.random(in: 0..<6, using: &random) {
      case 0: copy.removeSubrange(index...)
      case 1: copy.remove(at: index)
      case 2: copy.insert(contentsOf: copy[index...].prefix(9), at: index)
      case 3: copy[index] = [0, 0xFF, 0x80, 0x39].randomElement(using: &random)!
      default: copy[index] = .random(in: 0...255, using: &random)
      }
    }
    return copy
  }
}

extension Trait where Self == TimeLimitTrait {
  /// It times nothing: the limit counts the wait for all other tests too, and they may get only idle time.
  static var endsHangs: Self { .timeLimit(.minutes(10)) }
}
