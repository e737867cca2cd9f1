import Basics

/// The least and the most that a receiver is asked to hold video back, as the `playout-delay` extension carries them.
package struct PlayoutDelay: Sendable, Equatable {
  package static let maxDelay = step * Int(fieldMask)
  private static let step = Duration.milliseconds(10)
  private static let fieldWidth: UInt32 = 12
  private static let fieldMask: UInt32 = 0xFFF

  let bits: UInt32

  package init(_ range: ClosedRange<Duration>) {
    func field(_ delay: Duration) -> UInt32 { UInt32((delay.clamped(to: .zero...Self.maxDelay) / Self.step).rounded()) }
    bits = field(range.lowerBound) << Self.fieldWidth | field(range.upperBound)
  }

  /// From the low 24 bits. Nil if the least is over the most.
  init?(bits: UInt32) {
    guard bits >> Self.fieldWidth & Self.fieldMask <= bits & Self.fieldMask else { return nil }
    self.bits = bits & 0xFF_FFFF
  }
}
