/// The latest thousand items, or fewer if they add up to more than 16 MiB.
struct Recent<Item> {
  private var kept: [(item: Item, size: Int)] = []
  private var total = 0

  var items: [Item] { kept.map(\.item) }

  mutating func append(_ item: Item, size: Int) {
    kept.append((item, size))
    total += size
    while kept.count > 1000 || total > 16 << 20 { total -= kept.removeFirst().size }
  }

  mutating func takeFirst(where test: (Item) -> Bool) -> Item? {
    guard let index = kept.firstIndex(where: { test($0.item) }) else { return nil }
    total -= kept[index].size
    return kept.remove(at: index).item
  }
}
