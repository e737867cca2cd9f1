import Basics
import PeerRuntime
import RTP
import Synchronization

/// Hands each batch to many subscribers, crossing to each loop once.
final class Fanout: Sendable {
  /// A loop that is this many batches behind misses some, and its video resumes at a key frame.
  static let maxInFlight = 512

  /// From this many subscribers on a loop, waking each of them costs more than sending a few packets does.
  static let minSubscribersToBatch = 16

  /// One slow viewer pulls the others' video down no further than this, in bits per second.
  static let minSharedVideoRate = 150_000

  /// In a tuple, the closure would be wrapped in another, which costs a cache miss for each call.
  private struct Subscriber {
    let id: Int
    let deliver: @Sendable (PacketBatch) -> Void
  }

  /// The batches that a loop has yet to deliver. It is apart from the lock, which every loop would else wait for.
  private final class InFlight: Sendable {
    let count = Atomic(0)
  }

  /// The subscribers on one loop.
  private struct Group {
    let loop: MediaLoop
    var subscribers: [Subscriber] = []
    let inFlight = InFlight()
    var missedPackets = 0
    var isBatching = false
  }

  /// Most paths have nothing to report, and a join does not look at those.
  private struct Paths {
    var clear: Set<Int> = []
    var troubled: [Int: PathReport] = [:]
    var worst = PathReport()
  }

  private let batchesWithAudio: Bool
  private let state = Mutex<(groups: [Group], lastID: Int)>(([], 0))
  private let paths = Mutex(Paths())

  /// With `batchesWithAudio`, video for a loop with many subscribers waits for that loop's next audio packet.
  init(batchesWithAudio: Bool = false) { self.batchesWithAudio = batchesWithAudio }

  /// The worst of the subscribers' paths.
  var path: PathReport { paths.withLock { $0.worst } }

  var isEmpty: Bool { state.withLock { $0.groups.allSatisfy(\.subscribers.isEmpty) } }

  func subscribe(on loop: MediaLoop, deliver: @escaping @Sendable (PacketBatch) -> Void) -> Subscription {
    let (group, id) = state.withLock { state in
      let group = state.groups.firstIndex { $0.loop === loop } ?? state.groups.count
      if group == state.groups.count { state.groups.append(Group(loop: loop)) }
      state.lastID += 1
      state.groups[group].subscribers.append(Subscriber(id: state.lastID, deliver: deliver))
      return (group, state.lastID)
    }
    updatePaths { $0.clear.insert(id) }
    return Subscription { report in
      self.updatePaths { paths in
        guard paths.clear.remove(id) != nil || paths.troubled.removeValue(forKey: id) != nil else { return }
        if report == PathReport() { paths.clear.insert(id) } else { paths.troubled[id] = report }
      }
    } cancel: {
      self.state.withLock { $0.groups[group].subscribers.removeAll { $0.id == id } }
      self.updatePaths { paths in
        paths.clear.remove(id)
        paths.troubled[id] = nil
      }
    }
  }

  func send(_ batch: PacketBatch) {
    guard !batch.packets.isEmpty else { return }
    state.withLock { state in
      for index in state.groups.indices where !state.groups[index].subscribers.isEmpty {
        send(batch, to: &state.groups[index])
      }
    }
  }

  private func send(_ batch: PacketBatch, to group: inout Group) {
    let undelivered = group.inFlight.count.load(ordering: .relaxed)
    guard undelivered < Self.maxInFlight else {
      group.missedPackets += batch.packets.count
      return
    }
    var marked = batch
    if group.missedPackets > 0 { marked.packets[0].lostBefore += group.missedPackets }
    group.missedPackets = 0
    // When subscribers leave, a batch must not overtake one that is still held back.
    let hasHeldBatches = group.isBatching && undelivered > 0
    group.isBatching = hasHeldBatches || batchesWithAudio && group.subscribers.count >= Self.minSubscribersToBatch
    group.inFlight.count.add(1, ordering: .relaxed)

    let deliver: @Sendable () -> Void = { [marked, subscribers = group.subscribers, inFlight = group.inFlight] in
      for subscriber in subscribers { subscriber.deliver(marked) }
      inFlight.count.subtract(1, ordering: .relaxed)
    }
    let loop = group.loop
    guard group.isBatching else { return loop.post(deliver) }
    loop.post { [kind = batch.codec.kind] in
      guard kind == .audio else { return loop.batcher.add(deliver) }
      deliver()
      loop.batcher.flush()
    }
  }

  private func updatePaths(_ change: (inout Paths) -> Void) {
    paths.withLock { paths in
      change(&paths)
      let all = Array(paths.troubled.values) + (paths.clear.isEmpty ? [] : [PathReport()])
      paths.worst.videoLimit = Self.sharedVideoLimit(of: all.lazy.map { $0.videoLimit })
      paths.worst.lastingVideoLimit = Self.sharedVideoLimit(of: all.lazy.map { $0.lastingVideoLimit })
      paths.worst.audioLimit = all.lazy.compactMap(\.audioLimit).min()
      paths.worst.loss = all.lazy.map(\.loss).max() ?? 0
      paths.worst.mayWait = all.allSatisfy(\.mayWait)
    }
  }

  /// The lowest limit. It goes below `minSharedVideoRate` only as far as every subscriber needs it to.
  private static func sharedVideoLimit(of limits: some Sequence<Int?>) -> Int? {
    var lowest = Int.max
    var highest = 0
    for limit in limits {
      lowest = min(lowest, limit ?? .max)
      highest = max(highest, limit ?? .max)
    }
    return lowest == .max ? nil : max(lowest, min(minSharedVideoRate, highest))
  }
}
