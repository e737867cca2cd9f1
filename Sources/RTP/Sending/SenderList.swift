/// A connection's senders of one kind.
///
/// The first is kept inline. Most connections have no other, and with hundreds of viewers each object on a packet's way
/// is a miss in the processor's cache.
struct SenderList: RandomAccessCollection {
  private let head: RTPSender?
  private let rest: [RTPSender]
  let endIndex: Int

  init(_ senders: [RTPSender]) {
    head = senders.first
    rest = Array(senders.dropFirst())
    endIndex = senders.count
  }

  var startIndex: Int { 0 }

  subscript(index: Int) -> RTPSender {
    if index == 0, let head { head } else { rest[index - 1] }
  }

  subscript(ssrc ssrc: UInt32) -> RTPSender? { head?.ssrc == ssrc ? head : rest.first { $0.ssrc == ssrc } }
}
