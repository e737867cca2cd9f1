import Basics
import ICEAgent
import PeerNet
import PeerRuntime

/// Media on the number of the server's HTTP port: over UDP, and over TCP for clients whose UDP is blocked.
@ControlActor
final class MediaPort {
  let shared: SharedPort
  /// For the media addresses that the HTTP listener does not cover. They serve no HTTP.
  private var listeners: [Listener] = []

  /// These need libnice, with a port for each connection.
  static func suits(_ network: NetworkConfiguration) -> Bool {
    network.ports == nil && network.servers.isEmpty && !network.isRelayOnly
  }

  init(beside http: HTTPServer, network: NetworkConfiguration, overTCP: Bool) throws(SharedPort.Unavailable) {
    let bound = http.address
    shared = try SharedPort(number: bound.port, network: network)
    guard overTCP else { return }
    http.adoptICE = shared.adopt
    for address in shared.addresses where !bound.accepts(connectionsTo: address, interfaces: [address]) {
      do {
        let listener = try Listener(on: HostAndPort(host: address, port: bound.port))
        listener.start(passingTo: shared.adopt)
        listeners.append(listener)
      } catch {
        Log.info("Media over TCP is not offered at \(address), where port \(bound.port) cannot be had.")
      }
    }
    shared.offerTCP { [further = listeners.map(\.address.host)] address in
      further.contains(address) || bound.accepts(connectionsTo: address, interfaces: [address])
    }
  }

  func close() async {
    for listener in listeners { await listener.close() }
    await shared.release()
  }
}
