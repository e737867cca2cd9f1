import Basics
import SDP

/// A connection's data channels (RFC 8831, RFC 8832): their streams, what is unread, and what waits to be sent.
/// It does no input or output of its own.
package struct ChannelTable {
  /// Streams are reused, so a channel has a number that is not.
  package typealias Key = Int

  package enum Outgoing {
    case message(SCTPMessage, sent: Promise<Void>?)
    case reset(stream: UInt16)
  }

  private struct Channel {
    let options: DataChannel.Options
    /// Nil once this side sends no more.
    var stream: UInt16?
    var isAcknowledged: Bool
    var unread = Queue<SCTPMessage>()
    var arrival: Promise<Void>?
  }

  private struct Stream {
    /// Nil for a channel that was refused.
    let key: Key?
    let released = Promise<Void>()
  }

  private static let maxUnreadBytes = 1 << 20
  private static let maxWaiting = (messages: 4096, bytes: 16 << 20)

  private let isDTLSClient: Bool
  package let largestMessage: Int
  /// A channel stays until its user has closed it or read to its end, so those that nobody takes up are bounded too.
  private var channels: [Key: Channel] = [:]
  /// A stream is taken until the far end has reset its half.
  private var streams: [UInt16: Stream] = [:]
  private var outbox = Queue<Outgoing>()
  private var unreadBytes = 0
  private var waitingBytes = 0
  private var lastKey = 0
  private var nextPair = 0
  package private(set) var hasEnded = false

  package init(isDTLSClient: Bool, remoteLimit: Int) {
    self.isDTLSClient = isDTLSClient
    largestMessage = remoteLimit == 0 ? SCTPMessage.largest : min(remoteLimit, SCTPMessage.largest)
  }

  /// False while the readers are behind, or the far end asks for replies and does not take them.
  package var wantsInput: Bool { unreadBytes < Self.maxUnreadBytes && outbox.count < 2 * Self.maxWaiting.messages }

  // MARK: This side's calls

  package mutating func open(_ opening: ChannelOpening) throws(DataChannelError) -> Key {
    guard !hasEnded else { throw .closed }
    guard outbox.count < Self.maxWaiting.messages else { throw .tooManyWaiting }
    // The DTLS client has the even streams (RFC 8832 §6). Taking them in turn lets a closed one settle before reuse.
    let pairs = DataSection.streamCount / 2
    let parity = isDTLSClient ? 0 : 1
    let inTurn = (nextPair..<nextPair + pairs).lazy.map { UInt16($0 % pairs * 2 + parity) }
    guard channels.count < DataSection.streamCount, let stream = inTurn.first(where: { streams[$0] == nil }) else {
      throw .tooManyChannels
    }
    nextPair = Int(stream) / 2 + 1
    return add(
      Channel(options: opening.options, stream: stream, isAcknowledged: false), on: stream, with: opening.bytes)
  }

  /// The promise is kept once SCTP has the message. Failing it first withdraws the message.
  package mutating func send(_ content: DataChannel.Message, on key: Key) throws(DataChannelError) -> Promise<Void> {
    guard let channel = channels[key], let stream = channel.stream else { throw .closed }
    var message = SCTPMessage(content, stream: stream)
    guard message.bytes.count <= largestMessage else {
      throw .messageTooLarge(bytes: message.bytes.count, limit: largestMessage)
    }
    guard outbox.count < Self.maxWaiting.messages, waitingBytes + message.bytes.count <= Self.maxWaiting.bytes else {
      throw .tooManyWaiting
    }
    // Until the far end knows the channel, a message must not overtake its opening (RFC 8832 §6).
    message.isOrdered = channel.options.isOrdered || !channel.isAcknowledged
    message.reliability = channel.options.reliability
    let sent = Promise<Void>()
    enqueue(message, sent: sent)
    return sent
  }

  package mutating func read(_ key: Key) -> DataChannel.Message? {
    guard let message = channels[key]?.unread.popFirst() else { return nil }
    unreadBytes -= message.cost
    return message.content
  }

  /// What to wait for when there is nothing to read. Nil if nothing more will come.
  package mutating func arrival(on key: Key) -> Promise<Void>? {
    guard channels[key]?.stream != nil else {
      close(key)
      return nil
    }
    let arrival = channels[key]?.arrival ?? Promise()
    channels[key]?.arrival = arrival
    return arrival
  }

  /// The promise is kept once the far end has closed its half.
  @discardableResult
  package mutating func close(_ key: Key) -> Promise<Void>? {
    let released = channels[key]?.stream.flatMap { streams[$0]?.released }
    stopSending(key)
    while let message = channels[key]?.unread.popFirst() { unreadBytes -= message.cost }
    channels[key] = nil
    return released
  }

  // MARK: The association's side

  /// Returns the channel that the message opens, if it does.
  package mutating func receive(_ message: SCTPMessage) -> (key: Key, opening: ChannelOpening)? {
    guard !hasEnded else { return nil }
    guard let stream = streams[message.stream] else { return accept(message) }
    guard let key = stream.key else { return nil }
    channels[key]?.isAcknowledged = true
    if message.kind != .control, channels[key] != nil {
      unreadBytes += message.cost
      channels[key]?.unread.append(message)
      channels[key]?.arrival.take()?.succeed(())
    }
    return nil
  }

  package mutating func receiveReset(of number: UInt16) {
    guard let stream = streams.removeValue(forKey: number) else { return }
    if let key = stream.key { stopSending(key) }
    stream.released.succeed(())
  }

  package var nextOutgoing: Outgoing? { outbox.first }

  /// SCTP refuses a stream that the far end does not have, which ends its channel.
  package mutating func finishOutgoing(wasTaken: Bool) {
    switch outbox.popFirst() {
    case .message(let message, let sent):
      waitingBytes -= message.bytes.count
      sent?.settle(wasTaken ? .success(()) : .failure(DataChannelError.closed))
      if !wasTaken { receiveReset(of: message.stream) }
    case .reset(let stream): if !wasTaken { receiveReset(of: stream) }
    case nil: break
    }
  }

  /// What has arrived can still be read.
  package mutating func end() {
    hasEnded = true
    for stream in Array(streams.keys) { receiveReset(of: stream) }
    while !outbox.isEmpty { finishOutgoing(wasTaken: false) }
  }

  private mutating func accept(_ message: SCTPMessage) -> (key: Key, opening: ChannelOpening)? {
    guard message.kind == .control, message.bytes.first == ChannelOpening.messageType else { return nil }
    guard channels.count < DataSection.streamCount, let opening = ChannelOpening(parsing: message.bytes) else {
      streams[message.stream] = Stream(key: nil)
      outbox.append(.reset(stream: message.stream))
      return nil
    }
    let channel = Channel(options: opening.options, stream: message.stream, isAcknowledged: true)
    return (add(channel, on: message.stream, with: ChannelOpening.acknowledgement), opening)
  }

  private mutating func add(_ channel: Channel, on stream: UInt16, with control: [UInt8]) -> Key {
    lastKey += 1
    channels[lastKey] = channel
    streams[stream] = Stream(key: lastKey)
    enqueue(SCTPMessage(stream: stream, kind: .control, bytes: control), sent: nil)
    return lastKey
  }

  private mutating func enqueue(_ message: SCTPMessage, sent: Promise<Void>?) {
    waitingBytes += message.bytes.count
    outbox.append(.message(message, sent: sent))
  }

  private mutating func stopSending(_ key: Key) {
    if let stream = channels[key]?.stream.take() { outbox.append(.reset(stream: stream)) }
    channels[key]?.arrival.take()?.succeed(())
  }
}

extension SCTPMessage {
  /// With its bookkeeping, so that tiny messages are bounded as well.
  fileprivate var cost: Int { bytes.count + 128 }
}
