import Basics

/// Whether a connection negotiates data channels.
public enum DataChannelMode: Sendable {
  case off
  /// An offer has the form of RFC 8841. An answer has the form of its offer.
  case on
  /// An offer has the older form, with `a=sctpmap`, which Kurento needs up to 6.10.
  case legacy
}

/// Messages to and from the other side of a connection. Letting go of a channel closes it.
public final class DataChannel: Sendable {
  /// Text or bytes.
  public enum Message: Sendable, Equatable {
    case text(String)
    case binary([UInt8])
  }

  /// When to give up on a message that was lost.
  public enum Reliability: Sendable, Equatable {
    case reliable
    case retransmissions(UInt32)
    case lifetime(milliseconds: UInt32)
  }

  /// How a channel delivers its messages.
  public struct Options: Sendable, Equatable {
    /// Whether messages arrive in the order in which they were sent.
    public var isOrdered: Bool
    /// When a lost message is given up.
    public var reliability: Reliability
    /// A name for what the messages mean, which a browser calls `protocol`.
    public var subprotocol: String

    /// By default, reliable and in order.
    public init(isOrdered: Bool = true, reliability: Reliability = .reliable, subprotocol: String = "") {
      self.isOrdered = isOrdered
      self.reliability = reliability
      self.subprotocol = subprotocol
    }
  }

  /// The name that its opener gave it.
  public let label: String
  /// As its opener chose them.
  public let options: Options
  /// The most bytes that `send` takes at once: the other side's `max-message-size`, up to 256 KiB.
  public let largestMessage: Int

  private let connection: PeerConnection
  private let key: ChannelTable.Key

  init(_ opening: ChannelOpening, key: ChannelTable.Key, largestMessage: Int, on connection: PeerConnection) {
    label = opening.label
    options = opening.options
    self.largestMessage = largestMessage
    self.key = key
    self.connection = connection
  }

  deinit { Task { [connection, key] in await connection.closeChannel(key) } }

  /// Waits while the path or the other side's reader is behind. A message whose task is cancelled meanwhile is not sent.
  public func send(_ message: Message) async throws {
    try await connection.send(message, onChannel: key)
    withExtendedLifetime(self) {}
  }

  /// The next message. Nil once the channel has closed and all has been read, or if the task is cancelled.
  ///
  /// Read or close every channel: messages that are left unread hold up all the channels of their connection.
  public func receive() async -> Message? {
    defer { withExtendedLifetime(self) {} }
    return await connection.receive(onChannel: key)
  }

  /// Drops what is unread, and waits up to 5 s for the other side to get what was sent.
  public func close() async { await connection.closeChannelAndWait(key) }
}

extension DataChannel: AsyncSequence {
  /// Gives what `receive` gives.
  public struct AsyncIterator: AsyncIteratorProtocol {
    let channel: DataChannel

    /// The next message, or nil at the end.
    public func next() async -> Message? { await channel.receive() }
  }

  /// Reads the messages until the channel closes. Each goes to one reader.
  public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(channel: self) }
}

/// Why a channel cannot be opened, or a message sent.
public enum DataChannelError: DescribedError, Sendable, Equatable {
  case notNegotiated
  case closed
  case messageTooLarge(bytes: Int, limit: Int)
  case nameTooLong(limit: Int)
  case tooManyChannels
  case tooManyWaiting

  /// What went wrong, for a person to read.
  public var description: String {
    switch self {
    case .notNegotiated:
      "The connection has no data channels. Both sides have to ask for them, and the answer has to be in."
    case .closed: "The data channel is closed. Open a new one."
    case .messageTooLarge(let bytes, let limit):
      "The message has \(bytes) bytes, and the channel's limit is \(limit). Send it in parts."
    case .nameTooLong(let limit): "A data channel's label and subprotocol may have \(limit) bytes each. Shorten them."
    case .tooManyChannels: "The connection has as many data channels as it can hold. Close some."
    case .tooManyWaiting: "Too many messages are waiting to be sent. Wait for one send to finish before the next."
    }
  }
}
