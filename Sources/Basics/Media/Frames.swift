/// Audio or video.
public enum MediaKind: String, Sendable, CaseIterable {
  case audio, video
}

/// The size of a picture.
public struct VideoSize: Sendable, Hashable, CustomStringConvertible {
  /// In pixels.
  public var width: Int
  /// In pixels.
  public var height: Int

  /// In pixels.
  public init(width: Int, height: Int) {
    self.width = width
    self.height = height
  }

  /// As in `640x480`.
  public var description: String { "\(width)x\(height)" }

  /// No frame with a longer side is encoded or decoded.
  package static let maxSide = 8192

  package var isUsable: Bool { (1...Self.maxSide).contains(width) && (1...Self.maxSide).contains(height) }
  package var area: Int { width * height }
  package var chroma: VideoSize { VideoSize(width: (width + 1) / 2, height: (height + 1) / 2) }
  package var transposed: VideoSize { VideoSize(width: height, height: width) }
}

/// A frame of video in I420 (BT.601, limited range): the Y, U and V planes in turn, with no padding.
public struct VideoFrame: Sendable {
  /// In pixels.
  public let size: VideoSize
  /// The Y, U and V planes, one after another.
  public package(set) var pixels: [UInt8]
  /// When the picture was taken.
  public var captureTime: Instant

  /// Returns nil unless `pixels` holds exactly one frame of that size.
  public init?(size: VideoSize, pixels: [UInt8], captureTime: Instant) {
    guard size.isUsable, pixels.count == size.area + 2 * size.chroma.area else { return nil }
    self.size = size
    self.pixels = pixels
    self.captureTime = captureTime
  }

  /// Makes a frame whose planes `fill` writes in full.
  package init(size: VideoSize, captureTime: Instant, fill: (Planes) -> Void) {
    let count = size.area + 2 * size.chroma.area
    pixels = [UInt8](unsafeUninitializedCapacity: count) { buffer, initialized in
      fill(Planes(y: buffer.baseAddress!, size: size))
      initialized = count
    }
    self.size = size
    self.captureTime = captureTime
  }

  package static func black(size: VideoSize, captureTime: Instant) -> VideoFrame {
    VideoFrame(size: size, captureTime: captureTime) { planes in
      planes.y.update(repeating: 16, count: size.area)
      planes.u.update(repeating: 128, count: 2 * size.chroma.area)
    }
  }

  package struct Planes {
    package let y: UnsafeMutablePointer<UInt8>
    package let size: VideoSize
    package var u: UnsafeMutablePointer<UInt8> { y + size.area }
    package var v: UnsafeMutablePointer<UInt8> { u + size.chroma.area }

    package typealias Rows = (start: UnsafeMutablePointer<UInt8>, stride: Int)

    /// Fills the planes from a decoder's, whose rows have padding.
    package func copy(y luma: Rows, u blue: Rows, v red: Rows) {
      for (plane, rows, size) in [(y, luma, size), (u, blue, size.chroma), (v, red, size.chroma)] {
        for row in 0..<size.height {
          (plane + row * size.width).update(from: rows.start + row * rows.stride, count: size.width)
        }
      }
    }
  }

  /// For C functions that only read the planes, whatever their signatures say.
  package func withPlanes<Result>(_ read: (Planes) -> Result) -> Result {
    pixels.withUnsafeBufferPointer { read(Planes(y: UnsafeMutablePointer(mutating: $0.baseAddress!), size: size)) }
  }
}

/// Audio as interleaved stereo at 48 kHz.
public struct AudioFrame: Sendable {
  /// In hertz.
  public static let sampleRate = 48_000
  /// Left and right.
  public static let channels = 2

  /// Left and right in turn.
  public var samples: [Int16]
  /// When the first sample was captured.
  public var captureTime: Instant

  /// `captureTime` is that of the first sample.
  public init(samples: [Int16], captureTime: Instant) {
    self.samples = samples
    self.captureTime = captureTime
  }

  /// The number of samples in each channel.
  public var length: Int { samples.count / Self.channels }
  /// How long it plays.
  public var duration: Duration { .ticks(Int64(length), rate: Self.sampleRate) }

  package static func silence(length: Int, captureTime: Instant) -> AudioFrame {
    AudioFrame(samples: [Int16](repeating: 0, count: length * channels), captureTime: captureTime)
  }
}

/// One packet of audio, or one frame of video. H.264 and H.265 are in Annex B form, and AV1 is a temporal unit whose
/// OBUs state their sizes.
public struct EncodedFrame: Sendable {
  /// The codec of `data`.
  public var mediaCodec: MediaCodec
  /// The frame's bytes. H.264 and H.265 are in Annex B form.
  public var data: [UInt8]
  /// Whether a decoder can start here.
  public var isKeyFrame: Bool
  /// When its picture or its first sample was taken.
  public var captureTime: Instant
  package var packetsLostBefore = 0

  /// A frame with those bytes.
  public init(_ codec: MediaCodec, data: [UInt8], isKeyFrame: Bool, captureTime: Instant) {
    mediaCodec = codec
    self.data = data
    self.isKeyFrame = isKeyFrame
    self.captureTime = captureTime
  }

  /// Audio or video.
  public var kind: MediaKind { mediaCodec.kind }
}

/// A picture, or a stretch of audio.
public enum DecodedFrame: Sendable {
  case audio(AudioFrame)
  case video(VideoFrame)

  /// When its picture or its first sample was taken.
  public var captureTime: Instant {
    switch self {
    case .audio(let frame): frame.captureTime
    case .video(let frame): frame.captureTime
    }
  }
}
