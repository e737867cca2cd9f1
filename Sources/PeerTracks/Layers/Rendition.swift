import Basics
import PeerRuntime
import RTP
import Synchronization

/// The pixels in a frame that a process's renditions may decode and encode together.
package final class RenditionBudget: Sendable {
  /// For each two processors, one rendition of 1080p, which takes about half of one at 30 fps.
  package static let shared = RenditionBudget(pixels: 2_000_000 * max(2, ProcessorLimit.count))

  private let left: Mutex<Int>

  package init(pixels: Int) { left = Mutex(pixels) }

  fileprivate func take(_ pixels: Int) -> Bool {
    left.withLock { left in
      defer { if pixels <= left { left -= pixels } }
      return pixels <= left
    }
  }

  fileprivate func giveBack(_ pixels: Int) { left.withLock { $0 += pixels } }
}

/// A small version of a publisher's only layer, for the viewers who cannot take that. It follows the slowest of them.
final class Rendition: Sendable {
  enum Obstacle: DescribedError {
    case noCoder(MediaCodec)
    case overBudget

    var description: String {
      switch self {
      case .noCoder(let codec): "This server cannot encode \(codec.name)"
      case .overBudget: "The processors' share for smaller renditions is used up"
      }
    }
  }

  private static let maxHeight = 360
  /// Of the source's sides. Any more would save too little.
  private static let maxScale = 0.75
  /// Encoding a pixel costs about as much as decoding so many.
  private static let encodingCost = 6
  /// At most about 30 fps.
  private static let minFrameSpacing = Duration.milliseconds(24)

  let source: any TrackSource
  private let input: InProcessTrack
  private let budget: RenditionBudget
  private let cost: Int

  /// It starts from the cached frames, so that the publisher is not asked for a key frame.
  init(of layer: Layer, sized original: VideoSize, within budget: RenditionBudget) throws(Obstacle) {
    let codec = layer.track.mediaCodec
    var configuration = MediaConfiguration()
    configuration.codecs = layer.track.coders
    let stream = LocalStream(codecs: [codec], isEncoded: false, configuration: configuration)
    guard configuration.codecs.canEncode(codec), let source = stream.sources[.video] else { throw .noCoder(codec) }
    cost = original.area + Self.encodingCost * Self.size(for: original).area
    guard budget.take(cost) else { throw .overBudget }
    self.source = source
    self.budget = budget

    input = InProcessTrack(
      layer.forwarder, codec: codec, label: TrackLabel(id: layer.track.id), mid: layer.track.mid,
      codecs: configuration.codecs, keepsTrueTimes: true)
    let lastTaken = Mutex(layer.lastCapture ?? .zero)
    _ = input.track.onDecodedFrame { decoded in
      guard case .video(let frame) = decoded else { return }
      let isDue = lastTaken.withLock { last in
        defer { if frame.captureTime - last >= Self.minFrameSpacing { last = frame.captureTime } }
        return frame.captureTime - last >= Self.minFrameSpacing
      }
      if isDue { stream.send(frame.scaled(to: Self.size(for: frame.size))) }
    }
    input.start()
  }

  func close() {
    input.close()
    budget.giveBack(cost)
  }

  private static func size(for original: VideoSize) -> VideoSize {
    original.scaledDown(by: min(maxScale, Double(maxHeight) / Double(min(original.width, original.height))))
  }
}
