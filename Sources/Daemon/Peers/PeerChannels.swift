import Basics
import FoundationEssentials
import Interfaces
import PeerCore
import PeerRuntime

/// One connection's data channels, by id. What arrives on them goes out as notifications, at the owner's pace.
@ControlActor
final class PeerChannels {
  /// Ids are never reused, since a channel's last notifications may come after its connection's id is taken again.
  private static var lastID: Int64 = 0
  /// Each client has one message on its way at a time, however many channels it owns, so it never falls far behind.
  private static var deliveries: [ObjectIdentifier: Task<Void, Never>] = [:]

  private let connectionID: String
  private let events: EventHub
  private weak var owner: ControlClient?
  private var channels: [Int64: DataChannel] = [:]

  init(connectionID: String, owner: ControlClient, events: EventHub) {
    self.connectionID = connectionID
    self.owner = owner
    self.events = events
  }

  func channel(_ id: Int64) throws(DaemonError) -> DataChannel {
    guard let channel = channels[id] else {
      throw DaemonError(.notFound, "\(connectionID.quoted) has no open channel \(id). Use peer.openChannel.")
    }
    return channel
  }

  @discardableResult
  func adopt(_ channel: DataChannel, isRemote: Bool) -> PeerChannel {
    Self.lastID += 1
    let described = PeerChannel(channel, id: Self.lastID, connectionID: connectionID)
    channels[described.channelId] = channel
    Task {
      if isRemote { await deliver(.peerChannelOpened(described)) }
      await follow(channel, id: described.channelId)
    }
    return described
  }

  private func follow(_ channel: DataChannel, id: Int64) async {
    while let content = await channel.receive() {
      var message = ControlAPIPeerMessageEvent(connectionId: connectionID, channelId: id)
      switch content {
      case .text(let text): message.text = text
      case .binary(let bytes): message.data = Data(bytes)
      }
      await deliver(.peerMessage(message))
    }
    channels[id] = nil
    await deliver(.peerChannelClosed(ChannelReference(connectionId: connectionID, channelId: id)))
  }

  private func deliver(_ notification: ControlAPINotification) async {
    guard let owner else { return events.send(notification) }
    let client = ObjectIdentifier(owner)
    let delivery = Task { [earlier = Self.deliveries[client], events] in
      await earlier?.value
      events.send(notification, owner: owner)
      await owner.connection.flush()
    }
    Self.deliveries[client] = delivery
    await delivery.value
    if Self.deliveries[client] == delivery { Self.deliveries[client] = nil }
  }
}

extension PeerChannel {
  fileprivate init(_ channel: DataChannel, id: Int64, connectionID: String) {
    self.init(
      connectionId: connectionID, label: channel.label, ordered: channel.options.isOrdered,
      subprotocol: channel.options.subprotocol, channelId: id, maxMessageSize: Int32(channel.largestMessage))
    switch channel.options.reliability {
    case .reliable: break
    case .retransmissions(let count): maxRetransmits = Int64(count)
    case .lifetime(let milliseconds): maxPacketLifeTime = Int64(milliseconds)
    }
  }
}
