/// Datagrams that wait for the next turn of a connection, in one reused buffer. Beyond 2 MiB they are dropped.
struct DatagramInbox {
  private static let capacity = 2 << 20
  private static let keptCapacity = 64 << 10

  private var bytes: [UInt8] = []
  private var ends: [Int] = []
  private var taken = 0

  mutating func append(_ datagram: UnsafeRawBufferPointer) {
    guard !datagram.isEmpty, bytes.count + datagram.count <= Self.capacity else { return }
    bytes.append(contentsOf: datagram)
    ends.append(bytes.count)
  }

  mutating func next(into datagram: inout [UInt8]) -> Bool {
    guard taken < ends.count else { return false }
    datagram.removeAll(keepingCapacity: true)
    datagram += bytes[(taken == 0 ? 0 : ends[taken - 1])..<ends[taken]]
    taken += 1
    if taken == ends.count {
      bytes.removeAll(keepingCapacity: bytes.count <= Self.keptCapacity)
      ends.removeAll(keepingCapacity: true)
      taken = 0
    }
    return true
  }
}
