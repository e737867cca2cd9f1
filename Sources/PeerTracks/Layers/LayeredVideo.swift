import Basics
import PeerRuntime
import RTP
import Synchronization

/// A publisher's video at a server, from which each viewer gets the best layer that it can take.
///
/// No viewer harms another: the publisher is slowed only as far as the fastest one needs, and a viewer that cannot take
/// a layer cannot ask for its key frames either.
package final class LayeredVideo: Sendable {
  /// What is sent in one quality.
  package struct LayerStatus: Sendable {
    /// The simulcast layer's id, or `source`, or `rendition`.
    package let name: String
    package let size: VideoSize?
    package let bitrate: Int?
    package let viewers: Int
  }

  struct Viewer {
    var selector: LayerSelector
    let output: LayerSwitch
    let loop: MediaLoop
    let since: Instant
    var path = PathReport()
    /// What the switch is on or moves to, and what it moves from.
    var routed = (to: LayerSelector.Choice.none, from: LayerSelector.Choice.none)
    var wantsKeyFrame = false
    var lastLayerRequest = Instant.zero
  }

  private struct State {
    var layers: [Layer] = []
    var viewers: [ObjectIdentifier: Viewer] = [:]
    var figures: [Layer.Figures] = []
    var ranked: [Int] = []
    var publisherLimit: Int?
    var rendition: Rendition?
    var hasWarned = false
    var nextReview = Instant.zero

    /// Whether the publisher is held to about this viewer's limit.
    func isLeading(_ viewer: Viewer) -> Bool {
      publisherLimit.map { Double(viewer.selector.limit ?? .max) >= Double($0) * LayeredVideo.leadingShare } == true
    }
  }

  private static let reviewInterval = Duration.milliseconds(200)
  private static let layerRequestInterval = Duration.seconds(1)
  /// A slow path takes this long to show. Until then a viewer's wish for a key frame may only mean that it is slow.
  private static let probation = Duration.milliseconds(1500)
  /// A viewer within this share of the fastest leads too.
  private static let leadingShare = 0.85

  private let budget: RenditionBudget
  private let now: @Sendable () -> Instant
  private let state = Mutex(State())

  package init(budget: RenditionBudget = .shared, now: @escaping @Sendable () -> Instant = { .now }) {
    self.budget = budget
    self.now = now
  }

  /// Any, until the tracks have come.
  package var codecs: [MediaCodec] {
    state.withLock { $0.layers.first }.map { [$0.track.mediaCodec] } ?? MediaCodec.all(of: .video)
  }

  /// The best layer comes first.
  package var status: [LayerStatus] {
    state.withLock { state in
      measure(&state, at: now())
      func viewers(of choice: LayerSelector.Choice) -> Int { state.viewers.values.count { $0.routed.to == choice } }
      let layers = state.ranked.map { index in
        LayerStatus(
          name: state.layers[index].track.rid ?? "source", size: state.figures[index].size,
          bitrate: state.figures[index].bitrate, viewers: viewers(of: .layer(index)))
      }
      guard let made = state.rendition?.source, let encoder = made.encoderStatus(of: made.codecs[0]) else {
        return layers
      }
      let rendition = LayerStatus(
        name: "rendition", size: encoder.size, bitrate: encoder.targetBitrate, viewers: viewers(of: .rendition))
      return layers + [rendition]
    }
  }

  /// When the newest frame of any layer was captured.
  package var lastCapture: Instant? { state.withLock { $0.layers }.compactMap(\.lastCapture).max() }

  /// Forwards the layers of one simulcast, or a single track, until they end.
  package func forward(_ tracks: [RemoteTrack]) {
    let layers = tracks.map { Layer($0, now: now) { [weak self] in self?.reviewIfDue(at: $0) } }
    state.withLock { $0.layers = layers }
    for layer in layers { layer.track.add(layer) }
  }

  /// A late viewer is not shown the last moments of a publisher that rests.
  package func forgetCachedFrames() {
    for layer in state.withLock({ $0.layers }) { layer.forwarder.forgetCachedFrames() }
  }

  /// The source for one viewer. With `isPinned`, as for a recorder, it always has the best layer.
  package func makeView(isPinned: Bool = false) -> VideoView { VideoView(of: self, isPinned: isPinned) }

  // MARK: For the views

  func add(_ id: ObjectIdentifier, _ selector: LayerSelector, on loop: MediaLoop, to output: LayerSwitch) {
    state.withLock { state in
      let now = now()
      var viewer = Viewer(selector: selector, output: output, loop: loop, since: now)
      measure(&state, at: now)
      review(&viewer, in: &state, at: now)
      state.viewers[id] = viewer
    }
  }

  func remove(_ id: ObjectIdentifier) {
    state.withLock { state in
      state.viewers.removeValue(forKey: id)?.output.stop()
      if state.rendition != nil { closeRenditionIfUnused(&state) }
    }
  }

  func change(_ id: ObjectIdentifier, _ change: (inout Viewer) -> Void) {
    state.withLock { state in
      guard var viewer = state.viewers[id] else { return }
      let wasLeading = viewer.selector.limit == nil || state.isLeading(viewer)
      change(&viewer)
      state.viewers[id] = viewer
      // The publisher's limit may have been this viewer's, and must follow before the viewer is judged by it.
      if wasLeading, viewer.selector.limit != nil, !state.isLeading(viewer) { limitPublisher(&state) }
      review(&viewer, in: &state, at: now())
      state.viewers[id] = viewer
    }
  }

  // MARK: Choosing

  private func reviewIfDue(at now: Instant) {
    state.withLock { state in
      guard now >= state.nextReview else { return }
      state.nextReview = now + Self.reviewInterval
      measure(&state, at: now)
      limitPublisher(&state)
      let best = state.ranked.first.map(LayerSelector.Choice.layer)
      for (id, var viewer) in state.viewers where !viewer.isSettled(on: best) {
        review(&viewer, in: &state, at: now)
        state.viewers[id] = viewer
      }
      if state.rendition != nil { closeRenditionIfUnused(&state) }
    }
  }

  private func measure(_ state: inout State, at now: Instant) {
    let figures = state.layers.map { $0.figures(at: now) }
    let active = figures.indices.filter { figures[$0].isActive }
    state.figures = figures
    // While all are silent, the viewers stay where they are.
    guard !active.isEmpty || state.ranked.isEmpty else { return }
    state.ranked = (active.isEmpty ? Array(figures.indices) : active).sorted {
      (figures[$0].size?.area ?? 0, figures[$0].bitrate ?? 0) > (figures[$1].size?.area ?? 0, figures[$1].bitrate ?? 0)
    }
  }

  /// A simulcast has a layer for each viewer already.
  private func limitPublisher(_ state: inout State) {
    guard state.layers.count == 1 else { return }
    var fastest: Int?
    for viewer in state.viewers.values where viewer.selector.maxHeight != 0 {
      fastest = max(fastest ?? 0, viewer.path.videoLimit ?? .max)
      if fastest == .max { break }
    }
    state.publisherLimit = fastest == .max ? nil : fastest
    state.layers[0].track.limitRate(to: state.publisherLimit)
  }

  private func review(_ viewer: inout Viewer, in state: inout State, at now: Instant) {
    let limit = viewer.selector.limit
    let isLeading = state.isLeading(viewer)
    viewer.selector.update(layers: state.figures, ranked: state.ranked, isLeading: isLeading, at: now)
    var choice = viewer.selector.choice
    if choice == .rendition, !startRendition(&state) { choice = .none }
    viewer.output.want(viewer.selector.wantedRate)
    if !viewer.output.isSwitching { viewer.routed.from = viewer.routed.to }
    if choice != viewer.routed.to { route(&viewer, to: choice, in: state) }

    switch choice {
    case .layer(let index):
      askForKeyFrame(for: &viewer, of: index, isLeading: isLeading, in: state, at: now)
    case .rendition:
      if viewer.wantsKeyFrame, let source = state.rendition?.source { source.requestKeyFrame(in: source.codecs[0]) }
      viewer.wantsKeyFrame = false
    case .none:
      viewer.wantsKeyFrame = false
      // With no video to send, the connection still has to probe for room.
      if limit != nil, let codec = state.layers.first?.track.mediaCodec { viewer.announceWish(in: codec, at: now) }
    }
  }

  private func route(_ viewer: inout Viewer, to choice: LayerSelector.Choice, in state: State) {
    defer { viewer.routed.to = choice }
    let (loop, isMove) = (viewer.loop, viewer.output.hasLayer)
    switch choice {
    case .none:
      viewer.output.stop()
      viewer.routed.from = .none
    case viewer.routed.from:
      viewer.output.cancelChange()
    case .layer(let index):
      // Cached frames would take a viewer that has a picture back in time.
      let forwarder = state.layers[index].forwarder
      viewer.output.change { forwarder.subscribe(on: loop, fromCache: !isMove, deliver: $0) }
    case .rendition:
      guard let source = state.rendition?.source else { return }
      viewer.output.change { source.subscribe(to: source.codecs[0], on: loop, deliver: $0) }
      viewer.output.report(viewer.path)
    }
  }

  private func askForKeyFrame(
    for viewer: inout Viewer, of index: Int, isLeading: Bool, in state: State, at now: Instant
  ) {
    let figures = state.figures[index]
    if viewer.output.isSwitching {
      let isDown = viewer.routed.from.rank(in: state.ranked) < viewer.routed.to.rank(in: state.ranked)
      guard isDown || !figures.expectsKeyFrame, now - viewer.lastLayerRequest >= Self.layerRequestInterval else {
        return
      }
      viewer.lastLayerRequest = now
    } else {
      let isAlone = state.viewers.count <= 1
      let fits =
        viewer.selector.limit ?? .max >= figures.bitrate ?? 0 || index == state.ranked.last && state.layers.count > 1
      let isTrusted = isAlone || isLeading || viewer.selector.isPinned || fits && now - viewer.since >= Self.probation
      guard viewer.wantsKeyFrame, isTrusted else { return }
    }
    viewer.wantsKeyFrame = false
    state.layers[index].track.requestKeyFrame()
  }

  /// Returns whether there is one.
  private func startRendition(_ state: inout State) -> Bool {
    guard state.rendition == nil, let size = state.figures.first?.size else { return state.rendition != nil }
    do {
      state.rendition = try Rendition(of: state.layers[0], sized: size, within: budget)
    } catch {
      if !state.hasWarned {
        Log.warning("A viewer whose link is too slow for a video gets only the sound. \(error). Publish a simulcast.")
      }
      state.hasWarned = true
    }
    return state.rendition != nil
  }

  private func closeRenditionIfUnused(_ state: inout State) {
    let isUsed = state.viewers.values.contains { $0.routed.to == .rendition || $0.routed.from == .rendition }
    if !isUsed { state.rendition.take()?.close() }
  }
}

extension LayeredVideo.Viewer {
  /// Most viewers are, and need no thought.
  fileprivate func isSettled(on best: LayerSelector.Choice?) -> Bool {
    selector.limit == nil && selector.maxHeight == nil && !wantsKeyFrame && routed.to == best && routed.from == best
  }

  fileprivate func announceWish(in codec: MediaCodec, at now: Instant) {
    let empty = PacketBatch(codec: codec, clock: ClockReference(timestamp: 0, time: now, rate: codec.clockRate))
    loop.post { [output] in output.deliverWish(in: empty) }
  }
}

extension LayerSelector.Choice {
  /// Lower is better.
  fileprivate func rank(in ranked: [Int]) -> Int {
    if case .layer(let index) = self { ranked.firstIndex(of: index) ?? -1 } else { ranked.count }
  }
}
