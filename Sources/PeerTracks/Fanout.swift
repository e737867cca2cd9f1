import Basics
import PeerRuntime
import RTP
import Synchronization

/// Hands each batch to many connections, crossing to each loop once.
final class Fanout: Sendable {
  /// A loop that is this many batches behind misses some, and its video resumes at a key frame.
  private static let maxInFlight = 512

  /// From this many subscribers on a loop, visiting each of them costs more than a few packets do.
  private static let crowd = 16

  /// One slow viewer pulls the others' video down no further than this.
  static let videoFloor = 150_000

  /// In a tuple, the closure would be wrapped in another, which is one more place in memory to wait for.
  private struct Subscriber {
    let id: Int
    let deliver: @Sendable (PacketBatch) -> Void
  }

  private struct Group {
    let loop: MediaLoop
    var subscribers: [Subscriber] = []
    var inFlight = 0
    var missed = 0
    var isOnBeat = false
  }

  private let keepsBeat: Bool
  private let state = Mutex<(groups: [Group], lastID: Int)>(([], 0))

  private let paths = Mutex<(each: [Int: PathReport], worst: PathReport)>(([:], PathReport()))

  /// With `keepsBeat`, a crowd's video waits for the next packet of sound, so that each subscriber is visited once.
  init(keepsBeat: Bool = false) { self.keepsBeat = keepsBeat }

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
    note(PathReport(), of: id)
    return Subscription {
      self.note($0, of: id)
    } cancel: {
      self.state.withLock { $0.groups[group].subscribers.removeAll { $0.id == id } }
      self.note(nil, of: id)
    }
  }

  private func note(_ report: PathReport?, of subscriber: Int) {
    paths.withLock { paths in
      paths.each[subscriber] = report
      let all = paths.each.values
      func lowest(_ limit: (PathReport) -> Int?) -> Int? {
        let (least, most) = all.reduce((Int.max, 0)) { (min($0.0, limit($1) ?? .max), max($0.1, limit($1) ?? .max)) }
        return least == .max ? nil : max(least, min(Self.videoFloor, most))
      }
      paths.worst.videoLimit = lowest(\.videoLimit)
      paths.worst.lastingVideoLimit = lowest(\.lastingVideoLimit)
      paths.worst.audioLimit = all.lazy.compactMap(\.audioLimit).min()
      paths.worst.loss = all.lazy.map(\.loss).max() ?? 0
    }
  }

  func send(_ batch: PacketBatch) {
    guard !batch.packets.isEmpty else { return }
    state.withLock { state in
      for (index, group) in state.groups.enumerated() where !group.subscribers.isEmpty {
        guard group.inFlight < Self.maxInFlight else {
          state.groups[index].missed += batch.packets.count
          continue
        }
        var batch = batch
        if group.missed > 0 { batch.packets[0].lostBefore += group.missed }
        (state.groups[index].inFlight, state.groups[index].missed) = (group.inFlight + 1, 0)
        // When a crowd thins out, a batch must not overtake one that is waiting.
        state.groups[index].isOnBeat =
          keepsBeat && group.subscribers.count >= Self.crowd || group.isOnBeat && group.inFlight > 0
        post(batch, to: state.groups[index], at: index)
      }
    }
  }

  private func post(_ batch: PacketBatch, to group: Group, at index: Int) {
    let deliver: @Sendable () -> Void = {
      for subscriber in group.subscribers { subscriber.deliver(batch) }
      self.state.withLock { $0.groups[index].inFlight -= 1 }
    }
    guard group.isOnBeat else { return group.loop.post(deliver) }
    group.loop.post {
      guard batch.codec.kind == .audio else { return group.loop.batcher.add(deliver) }
      deliver()
      group.loop.batcher.flush()
    }
  }
}
