import Basics

/// Lays participants' pictures out in rows, each under its name.
package struct Grid {
  package struct Tile: Sendable {
    /// Nil for no label.
    package var name: String?
    /// Nil for someone who sends no video.
    package var picture: VideoFrame?

    package init(name: String?, picture: VideoFrame?) {
      self.name = name
      self.picture = picture
    }
  }

  private struct LabelKey: Hashable {
    let name: String
    let size: VideoSize
  }

  /// Five rows of five.
  package static let maxTiles = 25
  private static let minSide = 16
  private static let blank: Canvas.Colour = (48, 128, 128)

  package let size: VideoSize
  private var labels: [LabelKey: NameLabel?] = [:]

  /// Odd sides are rounded down.
  package init(size: VideoSize) {
    self.size = VideoSize(width: max(Self.minSide, size.width & ~1), height: max(Self.minSide, size.height & ~1))
  }

  package mutating func compose(_ tiles: [Tile], captureTime: Instant) -> VideoFrame {
    var canvas = Canvas(.black(size: size, captureTime: captureTime))
    var used: [LabelKey: NameLabel?] = [:]
    for (tile, region) in zip(tiles, regions(count: min(tiles.count, Self.maxTiles))) {
      if let picture = tile.picture {
        canvas.picture.draw(picture, fittedInto: region)
      } else if tile.name != nil {
        // The black edge tells it from its neighbour.
        canvas.fill(
          x: region.left + 2, y: region.top + 2, width: region.size.width - 4, height: region.size.height - 4,
          Self.blank)
      }
      guard let name = tile.name else { continue }
      let key = LabelKey(name: name, size: region.size)
      let label = labels[key] ?? NameLabel(name, tile: region.size)
      used[key] = label
      label?.draw(on: &canvas, in: region)
    }
    labels = used
    return canvas.picture
  }

  package func tileSize(count: Int) -> VideoSize {
    let count = count.clamped(to: 1...Self.maxTiles)
    let columns = Self.columns(for: count)
    let rows = (count + columns - 1) / columns
    return VideoSize(width: size.width / columns & ~1, height: size.height / rows & ~1)
  }

  /// As square as can be.
  private static func columns(for count: Int) -> Int { Int(Double(count).squareRoot().rounded(.up)) }

  /// Row by row.
  private func regions(count: Int) -> [Region] {
    let columns = Self.columns(for: count)
    let tile = tileSize(count: count)
    return (0..<count).map { Region(left: $0 % columns * tile.width, top: $0 / columns * tile.height, size: tile) }
  }
}
