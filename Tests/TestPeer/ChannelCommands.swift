import Foundation
import PeerKit

/// Data channels by label. Nothing is read until a test asks, so a test can be a stalled reader.
actor ChannelCommands {
  private var channels: [String: DataChannel] = [:]
  private var floods: [String: (task: Task<Void, any Error>, sent: Int)] = [:]

  func adopt(_ channel: DataChannel) {
    channels[channel.label] = channel
    emit([
      "event": "channel", "label": .string(channel.label), "ordered": .bool(channel.options.isOrdered),
      "reliability": "\(channel.options.reliability)", "protocol": .string(channel.options.subprotocol),
    ])
  }

  func run(_ name: String, _ command: JSONValue, on peer: Peer) async throws -> JSONValue {
    let label = command.text("label")
    if name == "peer.channel.open" {
      var options = DataChannel.Options(isOrdered: command["ordered"] != false, subprotocol: command.text("protocol"))
      if let count = command["retransmissions"]?.integer { options.reliability = .retransmissions(UInt32(count)) }
      if let time = command["lifetime"]?.integer { options.reliability = .lifetime(milliseconds: UInt32(time)) }
      channels[label] = try await peer.openDataChannel(
        label, options: options, connectionID: command.text("connection"))
      return JSONValue(channels[label]?.largestMessage)
    }
    guard let channel = channels[label] else { throw UnknownCommand() }
    switch name {
    case "peer.channel.send":
      let bytes = command["binary"]?.string.flatMap { Data(base64Encoded: $0) }
      try await channel.send(bytes.map { .binary(Array($0)) } ?? .text(command.text("text")))
    case "peer.channel.receive":
      switch await channel.first(where: { _ in true }) {
      case .text(let text): return ["text": .string(text)]
      case .binary(let bytes): return ["binary": .string(Data(bytes).base64EncodedString())]
      case nil: break
      }
    case "peer.channel.flood":
      let (count, size) = (command["count"]?.integer ?? 0, command["size"]?.integer ?? 0)
      floods[label] = (Task { try await flood(channel, count: count, size: size) }, 0)
    case "peer.channel.flooded": return JSONValue(floods[label]?.sent)
    case "peer.channel.cancelFlood":
      floods[label]?.task.cancel()
      _ = await floods[label]?.task.result
    case "peer.channel.drain": return await drain(channel, count: command["count"]?.integer ?? 0)
    case "peer.channel.close": await channels.removeValue(forKey: label)?.close()
    case "peer.channel.forget": channels[label] = nil
    default: throw UnknownCommand()
    }
    return .null
  }

  /// Each message is filled with the low byte of its number.
  private func flood(_ channel: DataChannel, count: Int, size: Int) async throws {
    for number in 0..<count {
      try await channel.send(.binary([UInt8](repeating: UInt8(truncatingIfNeeded: number), count: size)))
      floods[channel.label]?.sent += 1
    }
  }

  /// Reads a flood, and returns how many bytes came in messages that were in their place.
  private func drain(_ channel: DataChannel, count: Int) async -> JSONValue {
    var total = 0
    for number in 0..<count {
      guard case .binary(let bytes) = await channel.receive(), let first = bytes.first,
        [first, bytes[bytes.count / 2], bytes[bytes.count - 1]].allSatisfy({ $0 == number % 256 })
      else { break }
      total += bytes.count
    }
    return JSONValue(total)
  }
}
