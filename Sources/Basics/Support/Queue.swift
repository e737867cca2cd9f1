/// First in, first out, in amortized constant time. Its owner sets the bound and the overflow rule.
@usableFromInline
package struct Queue<Element> {
  /// The count is zero or a power of two, so that a mask wraps an index.
  @usableFromInline var slots: [Element?] = []
  @usableFromInline var head = 0
  @usableFromInline package internal(set) var count = 0

  @inlinable package init() {}

  @inlinable package var isEmpty: Bool { count == 0 }
  @inlinable package var first: Element? { isEmpty ? nil : slots[head] }
  @inlinable package var last: Element? { isEmpty ? nil : self[count - 1] }

  @inlinable package subscript(index: Int) -> Element {
    get { slots[(head + index) & (slots.count - 1)]! }
    set { slots[(head + index) & (slots.count - 1)] = newValue }
  }

  @inlinable package mutating func append(_ element: Element) {
    if count == slots.count {
      slots = Array(slots[head...] + slots[..<head]) + Array(repeating: nil, count: max(count, 8))
      head = 0
    }
    slots[(head + count) & (slots.count - 1)] = element
    count += 1
  }

  @discardableResult
  @inlinable package mutating func popFirst() -> Element? {
    guard count > 0 else { return nil }
    let element = slots[head].take()
    count -= 1
    // Starting again at slot 0 keeps a queue that is mostly empty in one cache line.
    head = count == 0 ? 0 : (head + 1) & (slots.count - 1)
    return element
  }

  @inlinable package mutating func removeAll() { self = Queue() }
}

extension Queue: Sendable where Element: Sendable {}
