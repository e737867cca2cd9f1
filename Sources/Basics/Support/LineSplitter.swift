/// Cuts a stream of bytes into lines of a bounded length.
package struct LineSplitter {
  package struct LineTooLong: Error {}

  private let maxLine: Int
  private var unread: ArraySlice<UInt8> = []
  private var line: [UInt8] = []

  package init(maxLine: Int) { self.maxLine = maxLine }

  /// Call this only once `next` has returned nil.
  package mutating func add(_ bytes: ArraySlice<UInt8>) { unread = bytes }

  /// Nil when it needs more bytes.
  package mutating func next() throws(LineTooLong) -> [UInt8]? {
    let end = unread.firstIndex(of: UInt8(ascii: "\n"))
    line += unread[..<(end ?? unread.endIndex)]
    unread = end.map { unread[($0 + 1)...] } ?? []
    guard line.count <= maxLine else { throw LineTooLong() }
    return end == nil ? nil : takeRest() ?? []
  }

  /// Up to `count` of the bytes that follow a line, whatever they are.
  package mutating func takeBytes(upTo count: Int) -> ArraySlice<UInt8> {
    defer { unread = unread.dropFirst(count) }
    return unread.prefix(count)
  }

  /// What has come since the last line end, if anything has.
  package mutating func takeRest() -> [UInt8]? {
    defer { line = [] }
    return line.isEmpty ? nil : line
  }
}
