import Basics

/// Takes the packets that came soonest for ones with no delay. That aligns tracks that share a path, and follows drift.
///
/// If the first packet was held back, the clock starts out ahead. Sound makes up for that slowly, since a large step
/// would cut a word out. A step only crowds some pictures, so at the start video goes straight to where the sound is.
struct ArrivalClock {
  private static let window = Duration.milliseconds(250)
  private static let maxStepBack = Duration.milliseconds(10)
  /// Enough to follow a clock that is a thousandth slow.
  private static let driftStep = Duration.microseconds(250)
  private static let opening = Duration.seconds(2)

  private(set) var reference: ClockReference
  private let openingEnd: Instant
  private var windowEnd: Instant
  private var leastAge: Duration?
  private var leadAfterLastStep = Duration.zero

  init(timestamp: UInt32, at now: Instant, rate: Int) {
    reference = ClockReference(timestamp: timestamp, time: now, rate: rate)
    openingEnd = now + Self.opening
    windowEnd = now + Self.window
  }

  /// How far it is known to be ahead.
  var lead: Duration { max(leadAfterLastStep, .zero - (leastAge ?? .zero)) }

  /// `soundLead` is the `lead` of the connection's sound. It is nil for the sound itself.
  mutating func packetArrived(timestamp: UInt32, at now: Instant, soundLead: Duration?) {
    let captured = reference.time(of: timestamp)
    let least = min(leastAge ?? now - captured, now - captured)
    leastAge = least
    guard now >= windowEnd else { return }
    var maxStepBack = Self.maxStepBack
    if let soundLead, now < openingEnd { maxStepBack = max(maxStepBack, lead - soundLead) }
    // An early packet proves the clock wrong. Late ones may only be queued, so the clock follows them slowly.
    let step = least.clamped(to: .zero - maxStepBack...max(Self.driftStep, least / 64))
    reference = ClockReference(timestamp: timestamp, time: captured + step, rate: reference.rate)
    windowEnd = now + Self.window
    leastAge = nil
    leadAfterLastStep = max(.zero, step - least)
  }
}
