import Basics
import Glibc
import Interfaces
import MediaIO
import PeerJobs
import PeerNet
import PeerRuntime

/// `peerd run`.
@ControlActor
package final class Daemon {
  /// The config file, and the flags that override its settings.
  package struct Launch: Sendable {
    let path: String?
    let config: Config
    let flags: [String: [String]]

    /// Throws if the file or a flag is wrong.
    package init(configPath: String?, flags settings: Settings) throws {
      path = configPath
      flags = Config.settings.reduce(into: [:]) { flags, setting in
        let texts = settings.all(setting).map { setting.isPath ? absolutePath($0) : $0 }
        flags[setting.name] = texts.isEmpty ? nil : texts
      }
      config = try configPath.map(Config.init(contentsOf:)) ?? Config()
      _ = try options(with: config)
    }

    func options(with config: Config) throws -> DaemonOptions { try DaemonOptions(config.values.merging(flags) { $1 }) }
  }

  private static let maxClients = 256
  /// A job's state is looked at this often, and only while a client is subscribed.
  private static let watchInterval = Duration.milliseconds(100)

  let events = EventHub()
  let sources = SourcePool()
  let supervisor: Supervisor
  let uploads: Uploads
  var peers: [String: PeerSession] = [:]
  private(set) var options: DaemonOptions

  private let launch: Launch
  private let socketPath: String
  private let stateFolder: String
  private let store: StateFile
  private var metrics: HTTPServer?
  private var watcher: Task<Void, any Error>?
  private var lastReload: Task<Void, any Error>?

  package init(_ launch: Launch) throws {
    self.launch = launch
    options = try launch.options(with: launch.config)
    socketPath = options.socket ?? absolutePath(ControlSocket.defaultPath)
    stateFolder =
      options.stateFolder ?? Self.defaultStateFolder(socket: options.socket ?? environment("PEERD_SOCKET"))
    store = StateFile(in: stateFolder)
    uploads = Uploads(in: stateFolder)
    supervisor = Supervisor(host: DaemonJobHost(sources: sources, store: store, events: events), events: events)
    PlaylistConfinement.set(isOn: options.allowedPaths != nil)
  }

  var confinement: Confinement {
    Confinement(
      paths: options.allowedPaths.map { $0 + [uploads.folder] }, schemes: options.allowedSchemes,
      allowsPrograms: options.allowsPrograms)
  }

  /// Runs until the task is cancelled, and then leaves every room and finishes every file.
  package func run(reloadingOn hangUps: AsyncStream<Void>, whenReady: @Sendable (_ socket: String) -> Void) async throws
  {
    Systemd.logToJournal()
    if let count = options.mediaThreads { try MediaLoop.useThreads(count) }
    await startSharedThreads()
    do {
      if let passed = Systemd.passedSocket {
        return try await run(on: passed, reloadingOn: hangUps, whenReady: whenReady)
      }
      let descriptor = try await FileCalls.run(on: socketPath) { [socketPath] in
        try ControlSocket.listen(at: socketPath)
      }
      let removeSocket: @Sendable () async -> Void = { [socketPath] in
        _ = try? await FileCalls.run(on: socketPath) { unlink(socketPath) }
      }
      try await withCleanUp(removeSocket) { try await run(on: descriptor, reloadingOn: hangUps, whenReady: whenReady) }
    } catch is CancellationError {
      // It was stopped while it started.
    }
  }

  private func run(
    on descriptor: Int32, reloadingOn hangUps: AsyncStream<Void>, whenReady: @Sendable (_ socket: String) -> Void
  ) async throws {
    guard try await FileCalls.run(on: stateFolder, { [stateFolder] in try Files.lock(stateFolder + "/lock") }) else {
      throw DaemonError(.failed, "Another daemon keeps its state in \(stateFolder.quoted). Name another --state-dir.")
    }
    let saved = try await store.open()
    metrics = try options.metrics.map { try Metrics.serve(on: $0, of: supervisor) }
    await supervisor.apply(launch.config.jobs)
    supervisor.restore(saved)
    let server = try LineServer(adopting: descriptor) { self.serve($0) }
    let watchdog = Task { try await Systemd.feedWatchdog() }
    let trimming = Task { try await Heap.keepTrimming() }
    Systemd.notify("READY=1")
    whenReady(socketPath)
    for await _ in hangUps { try? await reload() }
    Systemd.notify("STOPPING=1")
    await uncancelled { @ControlActor [self] in
      await server.close()
      let closing = peers.values.map { session in Task { await session.close() } }
      await supervisor.shutDown()
      for task in closing { await task.value }
      for farewell in events.clients.map({ client in Task { await client.close() } }) { await farewell.value }
    }
    watchdog.cancel()
    trimming.cancel()
  }

  /// Applies what has changed in the config file. If anything is wrong with it, nothing changes.
  func reload() async throws {
    let reload = Task { [previous = lastReload] in
      _ = await previous?.result
      Systemd.notify("RELOADING=1")
      defer { Systemd.notify("READY=1") }
      do {
        try await applyConfig()
      } catch {
        for line in (error as? ConfigError)?.lines ?? ["\(error)"] { Log.error(line) }
        Log.error("The config was not reloaded, and everything runs on as it was.")
        throw error
      }
    }
    lastReload = reload
    try await reload.value
  }

  var hasConfigFile: Bool { launch.path != nil }

  /// Announces changes of the jobs' states, for as long as a client listens.
  func watchJobs() {
    guard watcher == nil else { return }
    watcher = Task {
      defer { watcher = nil }
      while events.clients.contains(where: { $0.subscription != nil }) {
        try await Task.sleep(for: Self.watchInterval)
        for job in supervisor.jobs where !job.isOver { await job.announceState() }
      }
    }
  }

  private func applyConfig() async throws {
    guard let path = launch.path else { return Log.info("There is no config file to reload.") }
    let config = try await Config.read(path)
    guard !config.isEmptyFile || !supervisor.jobs.contains(where: { $0.configured != nil }) else {
      throw DaemonError(
        .failed, "\(path.quoted) is empty, as after a failed save. To stop its jobs, put a comment in it.")
    }
    let wanted = try launch.options(with: config)
    if wanted.metrics != options.metrics {
      let previous = metrics
      metrics = try wanted.metrics.map { try Metrics.serve(on: $0, of: supervisor) }
      await previous?.close()
    }
    if (wanted.socket, wanted.stateFolder) != (options.socket, options.stateFolder) {
      Log.warning("A new 'socket' or 'state-dir' takes effect when the daemon is started again.")
    }
    if wanted.mediaThreads != options.mediaThreads {
      Log.warning(
        "A new 'media-threads' takes effect when the daemon is started again. It runs on \(MediaLoop.pool.count).")
    }
    options = wanted
    PlaylistConfinement.set(isOn: options.allowedPaths != nil)
    await supervisor.apply(config.jobs)
    Log.info("Reloaded \(path).")
  }

  private func serve(_ connection: LineConnection) {
    let client = ControlClient(connection)
    guard events.clients.count < Self.maxClients else {
      Task { await client.close(saying: "\(Self.maxClients) clients are connected, which is the limit. Close some.") }
      return
    }
    do { try Descriptors.checkRoom(for: .control) } catch {
      Task { await client.close(saying: error.description) }
      return
    }
    events.clients.append(client)
    let methods = ControlMethods(daemon: self, client: client)
    Task {
      await client.serve { try await methods.dispatch($0, params: ControlDescription.fitted($1, to: $0)) }
      events.clients.removeAll { $0 === client }
    }
  }

  /// Daemons on different sockets get different folders, so that neither takes over the other's jobs.
  private static func defaultStateFolder(socket: String?) -> String {
    if let given = environment("STATE_DIRECTORY")?.split(separator: ":").first { return String(given) }
    let base =
      environment("XDG_STATE_HOME") ?? environment("HOME").map { $0 + "/.local/state" } ?? "/var/lib"
    return base + "/peerd" + (socket.map { "/" + percentEncoded(absolutePath($0)).suffix(250) } ?? "")
  }
}
