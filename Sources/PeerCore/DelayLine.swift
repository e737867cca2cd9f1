import Basics
import RTP

/// Holds datagrams for as long as an impaired path would.
struct DelayLine {
  private static let capacity = 16_384

  private var link: ImpairedLink
  /// The latest first.
  private var held: [(due: Instant, datagram: [UInt8])] = []

  init(_ impairment: Impairment, direction: UInt64) { link = ImpairedLink(impairment, direction: direction) }

  var deadline: Instant? { held.last?.due }

  mutating func add(_ datagram: [UInt8], at now: Instant) {
    guard held.count < Self.capacity, let due = link.arrival(ofPacketWith: datagram.count, sentAt: now) else { return }
    held.insert((due, datagram), at: held.firstIndex { $0.due <= due } ?? held.count)
  }

  mutating func takeDue(at now: Instant) -> [UInt8]? {
    deadline.map { $0 <= now } == true ? held.removeLast().datagram : nil
  }
}

/// Both directions of an impaired path.
final class ImpairedPath {
  var outgoing: DelayLine
  var incoming: DelayLine

  init(_ impairment: Impairment) {
    outgoing = DelayLine(impairment, direction: 0)
    incoming = DelayLine(impairment, direction: 1)
  }
}
