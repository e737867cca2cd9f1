import Foundation
import PeerKit
import Synchronization

let isPatternPaused = Atomic(false)

/// Numbered pictures at 25 fps, and a 1 kHz beep on each second, as `marks.py` reads them.
func sendPattern(on stream: LocalStream, firstNumber: Int = 0) async throws {
  let (size, start, clockStart) = (VideoSize(width: 336, height: 240), Instant.now, ContinuousClock.now)
  for tick in 0... {
    try await Task.sleep(until: clockStart + .milliseconds(20 * tick))
    let time = start + .milliseconds(20 * tick)
    let samples = (0..<1920).map { tick % 50 < 5 ? Int16(16_000 * sin(2 * Double.pi * Double($0 / 2) / 48)) : 0 }
    stream.send(AudioFrame(samples: samples, captureTime: time))
    guard tick % 2 == 0, !isPatternPaused.load(ordering: .relaxed) else { continue }
    var pixels = [UInt8](repeating: 128, count: size.width * size.height * 3 / 2)
    for half in 0..<2 {
      let row = (0..<14).flatMap { bit in
        [UInt8](repeating: (firstNumber + tick / 2) >> bit & 1 != half ? 235 : 16, count: 24)
      }
      for line in 24 * half..<24 * half + 24 {
        pixels.replaceSubrange(line * size.width..<(line + 1) * size.width, with: row)
      }
    }
    if let picture = VideoFrame(size: size, pixels: pixels, captureTime: time) { stream.send(picture) }
  }
}

/// A picture is reported as a 56x40 sample of its three planes, and sound as its left channel.
func describe(_ frame: DecodedFrame, of track: RemoteTrack, on connection: String) -> JSONValue {
  let time = JSONValue.double(Double(frame.captureTime.nanoseconds) / 1e9)
  switch frame {
  case .video(let picture):
    let (width, height) = (picture.size.width, picture.size.height)
    let (chromaWidth, chromaHeight) = ((width + 1) / 2, (height + 1) / 2)
    let planes =
      [(0, width, height)]
      + [0, 1].map { (width * height + $0 * chromaWidth * chromaHeight, chromaWidth, chromaHeight) }
    let sample = planes.flatMap { start, columns, rows in
      (0..<56 * 40).map {
        picture.pixels[start + (2 * ($0 / 56) + 1) * rows / 80 * columns + (2 * ($0 % 56) + 1) * columns / 112]
      }
    }
    return [
      "event": "picture", "connection": .string(connection), "track": .string(track.rid ?? track.id), "time": time,
      "size": "\(picture.size)",
      "data": .string(Data(sample).base64EncodedString()),
    ]
  case .audio(let sound):
    let left = stride(from: 0, to: sound.samples.count, by: 2).map { sound.samples[$0] }
    return [
      "event": "sound", "connection": .string(connection), "track": .string(track.rid ?? track.id), "time": time,
      "data": .string(left.withUnsafeBytes { Data($0) }.base64EncodedString()),
    ]
  }
}

func describe(_ frame: EncodedFrame, on connection: String) -> JSONValue {
  [
    "event": "encoded", "connection": .string(connection), "codec": .string(frame.codec.rawValue),
    "isKeyFrame": .bool(frame.isKeyFrame), "data": .string(Data(frame.data).base64EncodedString()),
  ]
}
