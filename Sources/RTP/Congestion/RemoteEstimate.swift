import Basics

/// The far end's REMB, and whether it is a limit.
///
/// A receiver's estimate stays within about 1.5 times what it gets, and climbs by 8% a second (draft-ietf-rmcat-gcc-02
/// §5.5). After a still picture it trails far below the path, and obeying it would keep it there. So one that has only
/// followed the sender is set aside for as long as it goes on climbing, which shows that the receiver sees no queue.
struct RemoteEstimate {
  /// The sender leaves an estimate unused below this share of it, or of `minRate`, under which no encoder goes.
  private static let usedShare = 0.8
  private static let minRate = 30_000
  private static let minUnusedTime = Duration.milliseconds(1500)
  /// One that trails is within this factor and margin of what is sent.
  private static let band = (factor: 2, margin: 20_000)
  /// An estimate that stands for this long is a server's cap.
  private static let maxStandstill = Duration.seconds(2)
  /// A larger step is no climb, but a new measurement.
  private static let maxClimb = 1.5

  private var rate: Int?
  private var lastChange = Instant.zero
  private var isTrailing = false
  private var unusedSince: Instant?
  private var exceededSince: Instant?
  private var hasFallen = false
  /// One that a cheap picture has left behind stands still. So does a cap, but that does not climb once it is used.
  private var hasStoodUnused = false

  var limit: Int? { isTrailing ? nil : rate }

  /// `sending` is the video's rate. It is nil if the REMB can only be a cap, as beside transport-cc.
  mutating func receive(_ new: Int, sending: Int?, at now: Instant) {
    let previous = rate ?? new
    if new != rate { lastChange = now }
    rate = new
    guard let sending else {
      isTrailing = false
      return
    }

    // The sender has had no time to use a rise.
    let isUnused = Double(sending) < Double(max(min(previous, new), Self.minRate)) * Self.usedShare
    unusedSince = isUnused ? unusedSince ?? now : nil
    exceededSince = !isUnused && sending > new ? exceededSince ?? now : nil
    let climbs = new >= previous && Double(new) <= Double(previous) * Self.maxClimb
    if new < previous { hasFallen = true }
    if new != previous {
      // A receiver that has seen a queue knows something of the path.
      if hasStoodUnused, climbs, !hasFallen { isTrailing = true }
      hasStoodUnused = false
    }
    if let exceededSince {
      isTrailing = isTrailing && climbs && now - max(lastChange, exceededSince) < Self.maxStandstill
    } else if let unusedSince, now - unusedSince >= Self.minUnusedTime {
      hasStoodUnused = now - lastChange >= Self.maxStandstill
      if !hasStoodUnused, new <= sending * Self.band.factor + Self.band.margin { isTrailing = true }
    }
  }
}
