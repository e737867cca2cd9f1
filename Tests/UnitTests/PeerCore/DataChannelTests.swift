import PeerCore
import SDP
import Testing

private func opening(_ label: String = "chat") throws -> ChannelOpening {
  try ChannelOpening(label: label, options: .init(isOrdered: false, reliability: .retransmissions(3), subprotocol: "p"))
}

private func request(on stream: UInt16) throws -> SCTPMessage {
  SCTPMessage(stream: stream, kind: .control, bytes: try opening().bytes)
}

extension ChannelTable {
  fileprivate mutating func takeMessages() -> [SCTPMessage] {
    var messages: [SCTPMessage] = []
    while let outgoing = nextOutgoing {
      if case .message(let message, _) = outgoing { messages.append(message) }
      finishOutgoing(wasTaken: true)
    }
    return messages
  }
}

@Suite struct DataChannelTests {
  @Test func aDamagedOpeningIsRefusedOrSurvivesARoundTrip() throws {
    #expect(try opening("a").bytes == [3, 0x81, 1, 0, 0, 0, 0, 3, 0, 1, 0, 1, 0x61, 0x70])
    let parsed = mutations(of: try opening().bytes, count: 500).compactMap { ChannelOpening(parsing: $0) }
    #expect((20..<500).contains(parsed.count) && parsed.allSatisfy { ChannelOpening(parsing: $0.bytes) == $0 })
  }

  @Test func messagesStayInOrderUntilTheOpeningIsAcknowledged() throws {
    var table = ChannelTable(isDTLSClient: false, remoteLimit: 0)
    let key = try table.open(opening())
    _ = try table.send(.text("early"), on: key)
    _ = table.receive(SCTPMessage(stream: 1, kind: .control, bytes: [2]))
    _ = try table.send(.text("late"), on: key)
    let messages = table.takeMessages()
    #expect(messages.map(\.isOrdered) == [true, true, false] && messages.map(\.stream) == [1, 1, 1])
  }

  @Test func channelsThatNobodyTakesUpAreBoundedEvenWhenClosed() throws {
    var (table, accepted) = (ChannelTable(isDTLSClient: true, remoteLimit: 0), 0)
    for _ in 0..<20_000 where table.wantsInput {
      if table.receive(try request(on: 1)) != nil { accepted += 1 }
      table.receiveReset(of: 1)
    }
    #expect(accepted == 1024 && !table.wantsInput)
  }

  @Test func closingAChannelFreesWhatItLeftUnread() throws {
    var table = ChannelTable(isDTLSClient: true, remoteLimit: 0)
    let accepted = table.receive(try request(on: 1))
    for _ in 0..<10_000 { _ = table.receive(SCTPMessage(stream: 1, kind: .emptyText, bytes: [0])) }
    #expect(!table.wantsInput)
    table.close(try #require(accepted).key)
    #expect(table.wantsInput)
  }

  @Test func sendersThatDoNotWaitAreRefusedAtTheLimit() throws {
    var table = ChannelTable(isDTLSClient: true, remoteLimit: 0)
    let (key, message) = (try table.open(opening()), DataChannel.Message.binary(Array(repeating: 0, count: 256 << 10)))
    let waiting = try (0..<63).map { _ in try table.send(message, on: key) }
    #expect(throws: DataChannelError.tooManyWaiting) { try table.send(message, on: key) }
    table.end()
    for sent in waiting { #expect(throws: DataChannelError.closed) { try sent.result?.get() } }
  }

  @Test func eachSideHasHalfOfTheStreams() throws {
    var table = ChannelTable(isDTLSClient: true, remoteLimit: 0)
    for _ in 0..<512 { _ = try table.open(opening()) }
    #expect(throws: DataChannelError.tooManyChannels) { try table.open(opening()) }
    #expect(table.takeMessages().map(\.stream) == Array(stride(from: 0, to: 1024, by: 2)))
  }
}
