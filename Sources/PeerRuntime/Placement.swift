import Basics
import Glibc
import Synchronization

/// A connection's place on a media loop. It counts towards that loop's load for as long as it is kept.
package final class Placement: Sendable {
  /// What a loop has to do.
  struct Load {
    var residents = 0
    /// The share of a processor that it has lately used.
    var busyShare = 0.0
  }

  /// A room stays on its own loop until that has this many more connections than another, or is this busy. Media that
  /// crosses to another loop costs a wake-up there.
  private static let maxLead = 32
  private static let maxBusyShare = 0.5

  package let loop: MediaLoop

  package init(on loop: MediaLoop) {
    self.loop = loop
    loop.meter.residents.add(1, ordering: .relaxed)
  }

  /// On one of the pool's loops. The connections of a room are kept together while that is no burden.
  package convenience init(inRoom room: String? = nil) {
    let pool = MediaLoop.pool
    let home = room.map { Int($0.hashValue.magnitude % UInt(pool.count)) }
    self.init(on: pool[Self.choose(among: pool.map(\.meter.load), home: home)])
  }

  deinit { loop.meter.residents.subtract(1, ordering: .relaxed) }

  static func choose(among loads: [Load], home: Int?) -> Int {
    let easy = loads.indices.filter { loads[$0].busyShare < maxBusyShare }
    guard let emptiest = easy.min(by: { loads[$0].residents < loads[$1].residents }) else {
      // The shares are too old to spread a crowd that joins at once.
      return loads.indices.min { loads[$0].residents < loads[$1].residents } ?? 0
    }
    guard let home, easy.contains(home), loads[home].residents - loads[emptiest].residents < maxLead else {
      return emptiest
    }
    return home
  }
}

/// Measures a loop's load, on any thread. It costs the loop nothing.
final class LoadMeter: Sendable {
  private static let minSpan = Duration.milliseconds(500)

  let residents = Atomic(0)
  private let sample = Mutex<(clock: clockid_t, time: Instant, used: Duration, share: Double)?>(nil)

  /// Call it on the loop's thread.
  func start() {
    var clock = clockid_t()
    if pthread_getcpuclockid(pthread_self(), &clock) == 0 { sample.withLock { $0 = (clock, .now, .zero, 0) } }
  }

  var load: Placement.Load {
    let share = sample.withLock { sample in
      var reading = timespec()
      guard let last = sample, case let now = Instant.now, now - last.time >= Self.minSpan,
        clock_gettime(last.clock, &reading) == 0
      else { return sample?.share ?? 0 }
      let used = Duration.seconds(reading.tv_sec) + .nanoseconds(reading.tv_nsec)
      let share = (used - last.used) / (now - last.time)
      sample = (last.clock, now, used, share)
      return share
    }
    return Placement.Load(residents: residents.load(ordering: .relaxed), busyShare: share)
  }
}
