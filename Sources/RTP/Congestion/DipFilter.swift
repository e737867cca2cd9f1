import Basics

/// Takes the passing dips out of a far end's REMB.
///
/// Kurento drops its REMB to 300 kbit/s for about 10 s when a connection starts, and whenever a viewer joins. That says
/// nothing about the path. A real shortage lasts, or comes with loss.
struct DipFilter {
  static let maxDip = Duration.seconds(20)
  /// From here on Kurento takes loss for congestion.
  private static let congestionLoss = 0.05

  /// The estimates that may yet be the highest of the window, so each is lower and later than the one before.
  private var peaks: [(rate: Int, lastSeen: Instant)]

  init(at start: Instant) { peaks = [(.max, start)] }

  /// The highest estimate since the last loss, within `maxDip`. Nil is no limit.
  mutating func lasting(_ estimate: Int?, loss: Double, at now: Instant) -> Int? {
    let rate = estimate ?? .max
    let isCongested = loss >= Self.congestionLoss
    peaks.removeAll { isCongested || $0.rate <= rate || now - $0.lastSeen > Self.maxDip }
    peaks.append((rate, now))
    return peaks[0].rate == .max ? nil : peaks[0].rate
  }
}
