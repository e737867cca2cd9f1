import Basics
import CFFmpeg

/// Keeps a copied track's packets since its last key frame, so that it can still be decoded on demand.
final class DeferredDecoder {
  /// A longer group of pictures is decoded as it goes, so that catching up stays short.
  private static let maxHeldPackets = 320
  private static let maxHeldBytes = 16 << 20

  let decoder: Decoder
  private var held = Queue<Packet>()
  private var heldBytes = 0

  init(_ decoder: Decoder) { self.decoder = decoder }

  func hold(_ packet: Packet, isKeyFrame: Bool) {
    if isKeyFrame {
      // It is behind, so nobody needs it just now.
      if !held.isEmpty { decoder.rest() }
      held.removeAll()
      heldBytes = 0
    }
    while held.count >= Self.maxHeldPackets || heldBytes > Self.maxHeldBytes { decodeOldest { _ in } }
    held.append(packet)
    heldBytes += packet.size
  }

  /// Calls `use` with the frame of the newest packet, if the decoder gets that far in time.
  func catchUp(within limit: Duration?, _ use: (UnsafePointer<AVFrame>) -> Void) {
    let start = Instant.now
    var count = 0
    // Two at least, or a decoder that needs the whole time for each frame would never gain.
    while !held.isEmpty, count < 2 || limit.map({ .now - start < $0 }) != false {
      decodeOldest(use)
      count += 1
    }
  }

  private func decodeOldest(_ useNewest: (UnsafePointer<AVFrame>) -> Void) {
    guard let packet = held.popFirst() else { return }
    heldBytes -= packet.size
    decoder.decode(packet) { if held.isEmpty { useNewest($0) } }
  }
}

/// Predicts a source's next key frame from its last two.
struct KeyFrameForecast {
  /// The next key frame is worth waiting for if it is this near, or if they come this often anyway.
  private static let maxWait = Duration.milliseconds(250)
  private static let shortInterval = Duration.milliseconds(2010)

  private var last: Instant?
  private var interval: Duration?

  mutating func noteKeyFrame(at time: Instant) {
    interval = last.map { time - $0 }
    last = time
  }

  func isKeyFrameNear(_ time: Instant) -> Bool {
    guard time != last else { return true }
    guard let last, let interval else { return false }
    let wait = last + interval - time
    return wait > .zero && (wait <= Self.maxWait || interval <= Self.shortInterval)
  }
}
