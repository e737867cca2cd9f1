import Basics
import FoundationEssentials
import Interfaces
import PeerJobs
import PeerRuntime
import RoomSignaling

/// The control API, as one client sees it.
@ControlActor
struct ControlMethods: ControlAPIServer {
  private static let maxNamedUsers = 4096

  let daemon: Daemon
  let client: ControlClient

  private var supervisor: Supervisor { daemon.supervisor }

  func publish(_ params: PublishOptions) async throws -> String { try await add(.publish, params.encoded()) }
  func record(_ params: RecordOptions) async throws -> String { try await add(.record, params.encoded()) }
  func play(_ params: PlayOptions) async throws -> String { try await add(.play, params.encoded()) }
  func serve(_ params: ServeOptions) async throws -> String { try await add(.serve, params.encoded()) }
  func list() async -> [JobSummary] { await supervisor.summaries }
  func stop(_ params: JobReference) async throws { try await supervisor.stop(supervisor.job(params.id)) }

  func stats(_ params: JobReference) async throws -> JSONValue {
    let job = try supervisor.job(params.id)
    var stats = await job.summary.encoded().object ?? [:]
    let published = await job.status?.json(event: "status")
    let played = await job.playback?.status.json(event: "status")
    for (name, value) in (published ?? played)?.object ?? [:] where stats[name] == nil && name != "event" {
      stats[name] = value
    }
    if let speaker = await job.publication?.speakerJSON { stats["speaker"] = speaker }
    if let recording = job.recording { stats["users"] = await recording.statistics.receivedJSON }
    return .object(stats)
  }

  func update(_ params: ControlAPIUpdateParams) async throws {
    try await supervisor.update(params, confinedBy: daemon.confinement)
  }

  func snapshot(_ params: ControlAPISnapshotParams) async throws -> ControlAPISnapshotResult {
    let job = try supervisor.job(params.id)
    let taken =
      if let publication = job.publication { try await publication.snapshot() } else {
        try await job.recording?.snapshot(of: params.user)
      }
    guard let taken else { throw job.spec.kind == .publish ? SnapshotError.notPlaying : .noVideo }
    return ControlAPISnapshotResult(
      jpeg: Data(taken.jpeg), width: Int32(taken.size.width), height: Int32(taken.size.height))
  }

  func roomParticipants(_ params: JobReference) throws -> [ControlAPIRoomParticipantsParticipantsItem] {
    try room(of: params.id).roster.participants.map { .init(user: $0.name, publishing: $0.isPublishing) }
  }

  func roomSendMessage(_ params: ControlAPIRoomSendMessageParams) async throws {
    try await room(of: params.id).sendMessage(params.message)
  }

  func roomCustomRequest(_ params: ControlAPIRoomCustomRequestParams) async throws -> JSONValue {
    guard let object = params.params.object else { throw DaemonError(.invalidParams, "'params' has to be an object.") }
    return try await room(of: params.id).customRequest(object)
  }

  func roomSubscribe(_ params: JobUser) async throws {
    try await supervisor.change(params.id, of: .record) { try await choose(params.user, for: $0, isWanted: true) }
  }

  func roomUnsubscribe(_ params: JobUser) async throws {
    try await supervisor.change(params.id, of: .record) { try await choose(params.user, for: $0, isWanted: false) }
  }

  func subscribe(_ params: ControlAPISubscribeParams) throws {
    let known = ControlDescription.notifications
    if let unknown = params.events?.first(where: { !known.contains($0) }) {
      throw DaemonError(
        .invalidParams, "There is no event \(unknown.quoted). Choose from: \(known.joined(separator: ", ")).")
    }
    if let id = params.id { _ = try supervisor.job(id) }
    client.subscription = (params.events ?? [], params.id)
    daemon.watchJobs()
  }

  func unsubscribe() { client.subscription = nil }
  func describe() throws -> JSONValue { try JSONValue(parsing: ControlDescription.text) }

  func reload() async throws -> JSONValue {
    guard daemon.hasConfigFile else {
      return ["note": "The daemon has no config file to reload. Start it with 'peerd run --config FILE'."]
    }
    try await daemon.reload()
    return .null
  }

  func deleteFile(_ params: ControlAPIDeleteFileParams) async throws { try await daemon.uploads.delete(params.name) }

  func putFile(_ params: ControlAPIPutFileParams) async throws -> ControlAPIPutFileResult {
    try await daemon.uploads.put(params, limit: daemon.options.uploadLimit)
  }

  private func add(_ kind: JobKind, _ options: JSONValue) async throws -> String {
    let spec = JobSpec(kind, options: options)
    _ = try await daemon.confinement.read(spec)
    return try await supervisor.add(spec)
  }

  private func room(of id: String) throws(DaemonError) -> any RemoteRoom {
    guard let client = try supervisor.job(id).presence.rooms.first else {
      throw DaemonError(.failed, "\(id.quoted) is not in a room. Name a job that has joined a Room server.")
    }
    return client
  }

  private func choose(_ user: String, for job: SupervisedJob, isWanted: Bool) async throws {
    var only = job.spec.values["only"] ?? []
    var except = job.spec.values["except"] ?? []
    except.removeAll { $0 == user }
    if !isWanted {
      except.append(user)
    } else if !only.isEmpty, !only.contains(user) {
      only.append(user)
    }
    guard only.count + except.count <= Self.maxNamedUsers else {
      throw DaemonError(.limit, "The job already names \(Self.maxNamedUsers) users. Start it afresh.")
    }
    var spec = job.spec
    spec.values["only"] = only.isEmpty ? nil : only
    spec.values["except"] = except.isEmpty ? nil : except
    _ = try await daemon.confinement.read(spec, named: JobSpec(.record))
    job.spec = spec
    await job.recording?.choose(only: only, except: except)
  }
}
