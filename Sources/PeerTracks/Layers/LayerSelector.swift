import Basics

/// Chooses one viewer's video from what its path and its tile allow. It is told the time, and does no work itself.
struct LayerSelector {
  enum Choice: Equatable {
    case layer(Int)
    /// A smaller one that the server has to make.
    case rendition
    case none
  }

  /// A layer is kept while the path takes this share of it, and left at once below `severeShare`.
  private static let keptShare = 0.95
  private static let severeShare = 0.6
  /// The estimate of a full link dips for about this long.
  private static let maxShortage = Duration.milliseconds(1500)
  /// How long a publisher that has been asked to slow down for this viewer has to do so.
  private static let maxShortageWhenLeading = Duration.seconds(8)
  private static let upwardMargin = 1.2
  /// After a move down, before one up. It doubles while moves up have to be taken back.
  private static let holdTimes = Duration.seconds(1)...Duration.seconds(8)
  private static let minStay = Duration.seconds(10)
  /// A layer that is this near to the tile's height is sharp enough.
  private static let sharpShare = 0.85

  /// In bits per second. Nil while the path has shown none.
  var limit: Int?
  /// In pixels. Nil is any, and 0 wants no video.
  var maxHeight: Int?
  /// For a recorder, which always gets the best.
  var isPinned = false
  private(set) var choice = Choice.none
  /// The bitrate of the layer that it would get with no limit.
  private(set) var wantedRate = 0
  private var shortSince: Instant?
  private var lastMove: (time: Instant, wasUp: Bool) = (.zero, false)
  private var holdTime = holdTimes.lowerBound

  /// `ranked` has the layers' indices, best first. `isLeading` says that the publisher is held to this viewer's limit.
  mutating func update(layers: [Layer.Figures], ranked: [Int], isLeading: Bool, at now: Instant) {
    let allowed = allowedLayers(of: ranked, in: layers)
    guard let best = allowed.first, let smallest = allowed.last else {
      choice = .none
      return
    }
    wantedRate = layers[best].bitrate ?? 0
    guard !isPinned else {
      choice = .layer(best)
      return
    }

    let options = allowed.map(Choice.layer) + (layers.count == 1 ? [.rendition] : [])
    let current = options.firstIndex(of: choice)
    func share(of option: Choice) -> Double {
      guard case .layer(let index) = option, let limit, let rate = layers[index].bitrate else { return .infinity }
      return Double(limit) / Double(max(rate, 1))
    }
    let fitting = options.indices.first { index in
      let isUp = current.map { index < $0 } == true && !isLeading
      return share(of: options[index]) >= (isUp ? Self.upwardMargin : Self.keptShare)
    }
    let target = fitting.map { options[$0] } ?? .layer(smallest)
    guard let current, let next = options.firstIndex(of: target) else {
      choice = target
      return
    }

    shortSince = next > current ? shortSince ?? now : nil
    if let shortSince {
      let patience =
        isLeading ? Self.maxShortageWhenLeading : share(of: choice) < Self.severeShare ? .zero : Self.maxShortage
      if now - shortSince >= patience { move(to: target, isUp: false, at: now) }
    } else if next < current, lastMove.wasUp || now - lastMove.time >= holdTime {
      move(to: target, isUp: true, at: now)
    }
  }

  /// Those that are not needlessly large for the tile.
  private func allowedLayers(of ranked: [Int], in layers: [Layer.Figures]) -> ArraySlice<Int> {
    guard let maxHeight else { return ranked[...] }
    guard maxHeight > 0 else { return [] }
    let smallestSharp = ranked.lastIndex { Double(layers[$0].size?.height ?? 0) >= Double(maxHeight) * Self.sharpShare }
    return ranked[(smallestSharp ?? 0)...]
  }

  private mutating func move(to target: Choice, isUp: Bool, at now: Instant) {
    if !isUp {
      let isTakenBack = lastMove.wasUp && now - lastMove.time < Self.minStay
      holdTime = isTakenBack ? min(holdTime * 2, Self.holdTimes.upperBound) : Self.holdTimes.lowerBound
    }
    lastMove = (now, isUp)
    shortSince = nil
    choice = target
  }
}
