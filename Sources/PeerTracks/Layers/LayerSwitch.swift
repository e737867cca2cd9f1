import Basics
import PeerRuntime
import RTP
import Synchronization

/// Joins the layers that one viewer gets into one stream. The old layer plays on until the new one's key frame.
final class LayerSwitch: Sendable {
  typealias Subscribe = (_ deliver: @escaping @Sendable (PacketBatch) -> Void) -> Subscription

  private struct Input {
    let id: Int
    let subscription: Subscription
  }

  private struct State {
    var currentID = 0
    var isInsideFrame = false
    var wantedRate: Int32 = 0
    var rewriter = TimestampRewriter()
    var current: Subscription?
    var next: Input?
    /// The next layer from its key frame on, while the current one finishes a frame.
    var held: [PacketBatch] = []
    var lastID = 0
  }

  /// The current layer's frame is waited for until the next layer has this many.
  private static let maxHeldFrames = 2
  private static let maxHeldBatches = 256

  private let state = Mutex(State())
  private let deliver: @Sendable (PacketBatch) -> Void

  init(deliver: @escaping @Sendable (PacketBatch) -> Void) { self.deliver = deliver }

  /// Whether a key frame of the next layer is awaited.
  var isSwitching: Bool { state.withLock { $0.next != nil && $0.held.isEmpty } }
  var hasLayer: Bool { state.withLock { $0.current != nil } }

  /// The viewer's connection probes for this rate.
  func want(_ rate: Int) { state.withLock { $0.wantedRate = Int32(clamping: rate) } }

  func change(to subscribe: Subscribe) {
    state.withLock { state in
      dropNext(in: &state)
      state.lastID += 1
      let id = state.lastID
      state.next = Input(id: id, subscription: subscribe { self.receive($0, from: id) })
      if state.current == nil { advance(&state) }
    }
  }

  /// Stays on the current layer after all.
  func cancelChange() { state.withLock { dropNext(in: &$0) } }

  func stop() {
    state.withLock { state in
      dropNext(in: &state)
      state.current.take()?.cancel()
      state.currentID = 0
    }
  }

  /// A rendition's encoder follows its viewers' paths.
  func report(_ path: PathReport) {
    for subscription in state.withLock({ [$0.current, $0.next?.subscription] }) { subscription?.report(path) }
  }

  /// Tells a connection that gets no video what to probe for. Call it on the viewer's loop.
  func deliverWish(in empty: PacketBatch) {
    var batch = empty
    batch.wantedRate = state.withLock { $0.wantedRate }
    deliver(batch)
  }

  private func receive(_ batch: PacketBatch, from id: Int) {
    var batch = batch
    var released: [PacketBatch] = []
    let isCurrent = state.withLock { state in
      let isCurrent = id == state.currentID
      if isCurrent { pass(&batch, in: &state) } else if id == state.next?.id { hold(batch, in: &state) }
      if !state.held.isEmpty { released = takeHeldIfDue(in: &state) }
      return isCurrent
    }
    if isCurrent { deliver(batch) }
    for batch in released { deliver(batch) }
  }

  private func pass(_ batch: inout PacketBatch, in state: inout State) {
    // The current layer ends with its frame, if the next is ready.
    if !state.held.isEmpty, let end = batch.packets.firstIndex(where: \.isMarked) {
      batch.packets.removeSubrange((end + 1)...)
    }
    state.rewriter.rewrite(&batch)
    batch.wantedRate = max(batch.wantedRate, state.wantedRate)
    if let last = batch.packets.last { state.isInsideFrame = !last.isMarked }
  }

  private func hold(_ batch: PacketBatch, in state: inout State) {
    var batch = batch
    if state.held.isEmpty {
      guard let start = batch.packets.firstIndex(where: \.startsKeyFrame) else { return }
      batch.packets.removeFirst(start)
      batch.packets[0].lostBefore = 0
    }
    state.held.append(batch)
  }

  private func takeHeldIfDue(in state: inout State) -> [PacketBatch] {
    let frames = state.held.reduce(0) { $0 + $1.packets.count(where: \.isMarked) }
    guard !state.isInsideFrame || frames >= Self.maxHeldFrames || state.held.count >= Self.maxHeldBatches else {
      return []
    }
    var batches = exchange(&state.held, with: [])
    advance(&state)
    for index in batches.indices { pass(&batches[index], in: &state) }
    return batches
  }

  private func advance(_ state: inout State) {
    guard let next = state.next.take() else { return }
    state.current?.cancel()
    state.current = next.subscription
    state.currentID = next.id
    state.rewriter.changeSource(afterWholeFrame: !state.isInsideFrame)
  }

  private func dropNext(in state: inout State) {
    state.next.take()?.subscription.cancel()
    state.held = []
  }
}
