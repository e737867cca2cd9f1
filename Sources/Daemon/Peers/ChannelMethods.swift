import Basics
import Interfaces
import PeerCore

/// The methods for data channels.
extension ControlMethods {
  func peerOpenChannel(_ params: ChannelOptions) async throws -> PeerChannel {
    let session = try session(params.connectionId)
    let options = DataChannel.Options(
      isOrdered: params.ordered, reliability: try params.reliability, subprotocol: params.subprotocol ?? "")
    let channel = try await session.peer.openDataChannel(params.label, options: options, connectionID: session.id)
    return session.channels.adopt(channel, isRemote: false)
  }

  func peerSend(_ params: ControlAPIPeerSendParams) async throws {
    let channel = try session(params.connectionId).channels.channel(params.channelId)
    let given = [params.text.map(DataChannel.Message.text), params.data.map { .binary(Array($0)) }].compactMap { $0 }
    guard given.count == 1 else {
      throw DaemonError(.invalidParams, "A message is 'text' or 'data'. Give one of them.")
    }
    guard (0.1...3600).contains(params.timeout) else {
      throw DaemonError(.invalidParams, "'timeout' is from 0.1 to 3600 seconds.")
    }
    // The send itself says whether it was cancelled in time, so an error always means that nothing was sent.
    let sending = Task { try await channel.send(given[0]) }
    let deadline = Task {
      try await sleepInSteps(for: .seconds(params.timeout))
      sending.cancel()
    }
    defer { deadline.cancel() }
    do {
      try await sending.value
    } catch is CancellationError {
      throw DaemonError(
        .limit, "The other side made no room for the message in \(params.timeout.plain) s. Send it again later.")
    }
  }

  func peerCloseChannel(_ params: ChannelReference) async throws {
    try await session(params.connectionId).channels.channel(params.channelId).close()
  }
}

extension PeerOptions {
  var dataChannelMode: DataChannelMode { legacyDataChannels == true ? .legacy : dataChannels == true ? .on : .off }
}

extension ChannelOptions {
  fileprivate var reliability: DataChannel.Reliability {
    get throws(DaemonError) {
      guard let given = maxRetransmits ?? maxPacketLifeTime else { return .reliable }
      guard maxRetransmits == nil || maxPacketLifeTime == nil, let limit = UInt16(exactly: given).map(UInt32.init)
      else {
        throw DaemonError(.invalidParams, "Give either 'maxRetransmits' or 'maxPacketLifeTime', from 0 to 65535.")
      }
      return maxRetransmits == nil ? .lifetime(milliseconds: limit) : .retransmissions(limit)
    }
  }
}
