import Basics
import PeerJobs
import PeerNet
import PeerRuntime
import RoomServer

/// The servers of publish jobs that have no `to`. Jobs with the same `listen` share one, until the last of them ends.
@ControlActor
final class ServerPool {
  private struct Entry {
    let server: RoomServer
    let address: HostAndPort
    /// Of the job that started it.
    let spec: JobSpec
    var jobCount = 0
  }

  private var entries: [Entry] = []
  /// A port is free only once its last server has stopped.
  private let turns = Turns()

  func whileHosting(
    _ configuration: RoomServer.Configuration, for spec: JobSpec,
    _ body: @ControlActor (RoomServer) async throws -> Void
  ) async throws {
    let server = try await turns.take { try await acquire(configuration, for: spec) }
    let leave: @Sendable () async -> Void = { try? await self.turns.take { await self.release(server) } }
    try await withCleanUp(leave) { try await body(server) }
  }

  private func acquire(_ configuration: RoomServer.Configuration, for spec: JobSpec) async throws -> RoomServer {
    let address = try HostAndPort(parsing: configuration.listen)
    // Port 0 asks for a new one.
    guard address.port != 0, let index = entries.firstIndex(where: { $0.address == address }) else {
      let server = try await RoomServer(configuration: configuration)
      Log.info("The room's page is at \(server.pageURL())")
      entries.append(Entry(server: server, address: address, spec: spec, jobCount: 1))
      return server
    }
    if let setting = spec.serverSetting(differingFrom: entries[index].spec) {
      throw DaemonError(
        .failed,
        "Another job hosts a room at \(address) with another '\(setting)'. Give both the same, or another 'listen'.")
    }
    entries[index].jobCount += 1
    return entries[index].server
  }

  private func release(_ server: RoomServer) async {
    guard let index = entries.firstIndex(where: { $0.server === server }) else { return }
    entries[index].jobCount -= 1
    if entries[index].jobCount == 0 { await entries.remove(at: index).server.stop() }
  }
}

extension JobSpec {
  /// A job that asks for a token or for TLS must not end up on a server that has none.
  fileprivate func serverSetting(differingFrom other: JobSpec) -> String? {
    RoomServer.Configuration.settings.map(\.name).first { $0 != "listen" && values[$0] != other.values[$0] }
  }
}
