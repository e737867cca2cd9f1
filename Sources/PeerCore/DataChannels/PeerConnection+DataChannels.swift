import Basics
import SDP

/// Joins the channel table to the SCTP socket, and that to DTLS. A connection that negotiated no channels has neither.
extension PeerConnection {
  private static let maxClose = Duration.seconds(5)

  /// Whether both sides have agreed on them.
  package var hasDataChannels: Bool { connection.negotiator.agreement?.data != nil }

  package func openChannel(_ label: String, options: DataChannel.Options) throws(DataChannelError) -> DataChannel {
    let opening = try ChannelOpening(label: label, options: options)
    guard let key = try channels?.open(opening) else { throw .notNegotiated }
    defer { driveChannels() }
    return handle(for: opening, key: key)
  }

  func send(_ message: DataChannel.Message, onChannel key: ChannelTable.Key) async throws {
    try Task.checkCancellation()
    guard let sent = try channels?.send(message, on: key) else { throw DataChannelError.closed }
    driveChannels()
    do { try await sent.value } catch { sent.fail(error) }
    try sent.result?.get()
  }

  func receive(onChannel key: ChannelTable.Key) async -> DataChannel.Message? {
    while !Task.isCancelled {
      let wasHeldBack = channels?.wantsInput == false
      if let message = channels?.read(key) {
        if wasHeldBack { driveChannels() }
        return message
      }
      guard let arrival = channels?.arrival(on: key) else { break }
      try? await arrival.value
    }
    return nil
  }

  @discardableResult
  func closeChannel(_ key: ChannelTable.Key) -> Promise<Void>? {
    defer { driveChannels() }
    return channels?.close(key)
  }

  func closeChannelAndWait(_ key: ChannelTable.Key) async {
    guard let released = closeChannel(key) else { return }
    _ = try? await within(Self.maxClose) { try await released.value }
  }

  /// Either side may add the data section with any exchange. Once it has ended, it stays so.
  func followDataSection() {
    guard let agreement = connection.negotiator.agreement, !state.isFinal else { return }
    guard let remote = agreement.data else { return endChannels() }
    if channels == nil {
      channels = ChannelTable(isDTLSClient: agreement.isDTLSClient, remoteLimit: remote.largestMessage)
    }
    guard state != .connecting, sctp == nil, channels?.hasEnded == false else { return }
    sctp = SCTPSocket(localPort: DataSection.defaultPort, remotePort: remote.port) { [weak self, loop] in
      loop.post { [weak self] in self?.assumeIsolated { $0.driveChannels() } }
    }
    if sctp == nil { channels?.end() } else { exchangeWithSCTP() }
  }

  /// Reads what the readers have room for, and writes what SCTP has room for.
  func exchangeWithSCTP() {
    guard let sctp else { return }
    writeToSCTP(sctp)
    while channels?.wantsInput == true, readFromSCTP(sctp) { writeToSCTP(sctp) }
    if self.sctp != nil { for packet in sctp.takePackets() { connection.sendData(packet) } }
  }

  func endChannels() {
    // The far end takes what was acknowledged for delivered, so the readers get all of it.
    while let sctp, readFromSCTP(sctp) {}
    closeSCTP()
  }

  private func driveChannels() {
    exchangeWithSCTP()
    flush()
  }

  private func closeSCTP() {
    for packet in sctp.take()?.close() ?? [] { connection.sendData(packet) }
    channels?.end()
  }

  /// False once there is nothing more.
  private func readFromSCTP(_ sctp: SCTPSocket) -> Bool {
    switch sctp.nextEvent() {
    case .established: isSCTPEstablished = true
    case .message(let message):
      if let (key, opening) = channels?.receive(message) {
        let channel = handle(for: opening, key: key)
        if let take = plan.onDataChannel { take(channel) } else { onEvent(.dataChannel(channel)) }
      }
    case .streamsReset(let streams): for stream in streams { channels?.receiveReset(of: stream) }
    case .ended:
      closeSCTP()
      return false
    case nil: return false
    }
    return true
  }

  private func writeToSCTP(_ sctp: SCTPSocket) {
    while isSCTPEstablished, let outgoing = channels?.nextOutgoing {
      let result: SCTPSocket.SendResult =
        switch outgoing {
        case .message(let message, let sent): sent?.result == nil ? sctp.send(message) : .taken
        case .reset(let stream): sctp.reset(stream: stream)
        }
      guard result != .full else { return }
      channels?.finishOutgoing(wasTaken: result == .taken)
    }
  }

  private func handle(for opening: ChannelOpening, key: ChannelTable.Key) -> DataChannel {
    DataChannel(opening, key: key, largestMessage: channels?.largestMessage ?? 0, on: self)
  }
}
