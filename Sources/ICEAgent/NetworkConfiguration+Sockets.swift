extension NetworkConfiguration {
  /// How many sockets ICE opens for one connection: one on each address, and more for TURN that is not over UDP.
  package var socketsPerConnection: Int {
    let relays = servers.reduce(0) { $0 + ($1.kind == .turnOverTLS ? 4 : $1.kind == .turnOverTCP ? 1 : 0) }
    return LocalAddresses.usable(named: interfaces).count * (1 + relays)
  }
}
