import Basics
import Interfaces
import PeerJobs
import PeerRuntime
import RoomSignaling
import Testing

@testable import Daemon

private struct Mishap: Error, CustomStringConvertible {
  var description = "The disk is full."
}

/// A job that does what its test says.
private final class ScriptedRun: JobRun {
  let opened = Promise<Void>()
  let ended = Promise<Void>()
  /// A new source takes until this is kept.
  let newSourceOpened = Promise<Void>()
  let job: JobSpec.Job
  private(set) var isRunning = false
  private(set) var isOpeningNewSource = false
  private(set) var controls = OutgoingStream.Controls()
  private(set) var videoBitrate: Int?

  init(_ job: JobSpec.Job) { self.job = job }

  var state: JobState { opened.result == nil ? .opening : .live }
  var published: PublishJob? { if case .publish(let job) = job { job } else { nil } }

  func run() async throws {
    isRunning = true
    defer { isRunning = false }
    do { try await ended.value } catch is CancellationError {}
  }

  func replaceSources(withThoseOf job: PublishJob) async throws {
    isOpeningNewSource = true
    try await newSourceOpened.value
  }

  func apply(_ controls: OutgoingStream.Controls, videoBitrate: Int?) {
    self.controls = controls
    self.videoBitrate = videoBitrate
  }
}

/// Time moves by hand, and the state stays in memory.
private final class SimulatedHost: JobHost {
  let statePath = "jobs.json"
  var opensAtOnce = true
  var saveFails = false
  private nonisolated let time = Monitor(Instant.zero)
  private(set) var saved = SavedState()
  private(set) var runs: [String: [ScriptedRun]] = [:]
  private(set) var sleepers: [(due: Instant, woken: Promise<Void>)] = []

  nonisolated var now: Instant { time.read { $0 } }
  var clock: RetryClock { RetryClock(now: { self.now }, sleep: { try await self.sleep(for: $0) }) }

  private func sleep(for duration: Duration) async throws {
    let woken = Promise<Void>()
    sleepers.append((now + duration, woken))
    defer { sleepers.removeAll { $0.woken === woken } }
    try await woken.value
  }

  func advance(by duration: Duration) {
    time.update { $0 = $0 + duration }
    for sleeper in sleepers where sleeper.due <= now { sleeper.woken.succeed(()) }
    sleepers.removeAll { $0.due <= now }
  }

  func makeRun(of job: JobSpec.Job, for supervised: SupervisedJob) -> any JobRun {
    let run = ScriptedRun(job)
    if opensAtOnce { run.opened.succeed(()) }
    runs[supervised.id, default: []].append(run)
    return run
  }

  func save(_ state: SavedState) -> Promise<Void> {
    let outcome = Promise<Void>()
    if saveFails { outcome.fail(Mishap()) } else { saved = state }
    outcome.succeed(())
    return outcome
  }

  /// Waits until the job runs, and returns that run.
  func running(_ id: String) async throws -> ScriptedRun {
    try await until { runs[id]?.last.flatMap { $0.isRunning && $0.ended.result == nil ? $0 : nil } }
  }

  /// Lets the one sleeper wake, and returns how long it slept.
  func skipSleep() async throws -> Duration {
    let length = try await until { sleepers.first?.due } - now
    advance(by: length)
    return length
  }
}

/// Lets other tasks run until there is a value.
@ControlActor
private func until<Value>(_ value: @ControlActor () -> Value?) async throws -> Value {
  while true {
    if let value = value() { return value }
    try Task.checkCancellation()
    await Task.yield()
  }
}

@ControlActor
@Suite(.endsHangs) struct SupervisorTests {
  private let host = SimulatedHost()
  private let supervisor: Supervisor

  init() { supervisor = Supervisor(host: host, events: EventHub()) }

  private func publishing(_ options: JSONObject = [:]) -> JobSpec {
    var all: JSONObject = ["source": "test", "to": "ws://example.org/room"]
    for (name, value) in options { all[name] = value }
    return JobSpec(.publish, options: .object(all))
  }

  private func update(_ params: JSONValue) async throws {
    try await supervisor.update(ControlAPIUpdateParams(decoding: params), confinedBy: Confinement())
  }

  @Test func aJobIsSavedBeforeItsIDIsReturned() async throws {
    let id = try await supervisor.add(publishing())
    #expect(host.saved.jobs.map(\.id) == [id])
    #expect(host.saved.jobs.map(\.spec) == [publishing()])
    #expect(await supervisor.summaries.map(\.state) == [.live])
  }

  @Test func aJobThatCannotStartIsRefusedAndNotKept() async throws {
    host.opensAtOnce = false
    let adding = Task { try await supervisor.add(publishing()) }
    try await host.running("job-1").ended.fail(Mishap())
    await #expect(throws: Mishap.self) { try await adding.value }
    #expect(supervisor.jobs.isEmpty && host.saved.jobs.isEmpty)
    #expect(host.runs["job-1"]?.count == 1)
  }

  @Test func aJobThatIsSlowToOpenIsKeptAfterThreeSeconds() async throws {
    host.opensAtOnce = false
    let adding = Task { try await supervisor.add(publishing()) }
    #expect(try await host.skipSleep() == .seconds(3))
    #expect(try await adding.value == "job-1")
    #expect(host.saved.jobs.count == 1)
  }

  @Test func aJobThatCannotBeSavedDoesNotRun() async throws {
    host.saveFails = true
    await #expect(throws: Mishap.self) { try await supervisor.add(publishing()) }
    #expect(supervisor.jobs.isEmpty && host.runs["job-1"]?.last?.isRunning == false)
  }

  @Test func retriesSlowDownAndALongRunMakesThemQuickAgain() async throws {
    let id = try await supervisor.add(publishing())
    var waits: [Duration] = []
    for _ in 0..<7 {
      try await host.running(id).ended.fail(Mishap())
      waits.append(try await host.skipSleep())
    }
    #expect(waits == [1, 2, 4, 8, 16, 30, 30].map { .seconds($0) })

    let healthy = try await host.running(id)
    #expect(await supervisor.summaries.map(\.state) == [.live])
    host.advance(by: .seconds(31))
    healthy.ended.fail(Mishap())
    #expect(try await host.skipSleep() == .seconds(1))
    #expect(try supervisor.job(id).failures == 8)
  }

  @Test func aJobThatWaitsToRetryShowsWhyAndCanBeStopped() async throws {
    let id = try await supervisor.add(publishing())
    try await host.running(id).ended.fail(Mishap())
    _ = try await until { host.sleepers.first }
    let failed = try await supervisor.job(id).summary
    #expect(failed.state == .failed && failed.error == "The disk is full.")

    try await supervisor.stop(supervisor.job(id))
    #expect(await supervisor.summaries.map(\.state) == [.ended])
    #expect(host.sleepers.isEmpty && host.saved.jobs.isEmpty && host.runs[id]?.count == 1)
  }

  @Test(arguments: [false, true]) func aJobThatEndsOrIsEvictedDoesNotComeBack(isEvicted: Bool) async throws {
    let id = try await supervisor.add(publishing())
    try await host.running(id).ended.settle(isEvicted ? .failure(RoomError.evicted) : .success(()))
    _ = try await until { host.saved.jobs.isEmpty ? true : nil }
    #expect(await supervisor.summaries.map(\.state) == [isEvicted ? .failed : .ended])
    #expect(host.sleepers.isEmpty)
  }

  @Test func jobsComeBackWithTheirUpdatesAndNoIDIsUsedTwice() async throws {
    let kept = try await supervisor.add(publishing(["user": "ana"]))
    let stopped = try await supervisor.add(publishing(["user": "ben"]))
    try await update(["id": .string(kept), "bitrate": "300k", "muteAudio": true])
    try await supervisor.stop(supervisor.job(stopped))
    await supervisor.shutDown()
    #expect(host.runs[kept]?.last?.isRunning == false)

    let nextHost = SimulatedHost()
    let next = Supervisor(host: nextHost, events: EventHub())
    next.restore(try #require(SavedState(host.saved.json)))
    let run = try await nextHost.running(kept)
    #expect(run.videoBitrate == 300_000 && run.controls.muted == [.audio])
    #expect(next.jobs.map(\.id) == [kept])
    #expect(try await next.add(publishing()) == "job-3")
  }

  @Test func twoUpdatesAtOnceBothHold() async throws {
    let id = try await supervisor.add(publishing())
    let run = try await host.running(id)
    let slow = Task { try await update(["id": .string(id), "source": ["rtsp://example.org/door"]]) }
    _ = try await until { run.isOpeningNewSource ? true : nil }
    let quick = Task { try await update(["id": .string(id), "bitrate": "300k"]) }
    await Task.yield()
    run.newSourceOpened.succeed(())
    try await slow.value
    try await quick.value
    #expect(
      host.saved.jobs.map(\.spec) == [publishing(["source": "rtsp://example.org/door", "video-bitrate": "300k"])])
    #expect(run.videoBitrate == 300_000)
  }

  @Test func anUpdateWhoseSourceFailsChangesNothing() async throws {
    let id = try await supervisor.add(publishing())
    let run = try await host.running(id)
    run.newSourceOpened.fail(Mishap())
    await #expect(throws: Mishap.self) {
      try await update(["id": .string(id), "source": ["rtsp://example.org/door"], "bitrate": "300k", "pause": true])
    }
    #expect(try supervisor.job(id).spec == publishing())
    #expect(run.videoBitrate == nil && !run.controls.isPaused)
  }

  @Test func aReloadRestartsOnlyTheJobsThatChanged() async throws {
    await supervisor.apply(["same", "changed", "gone"].map { ($0, publishing(["user": .string($0)])) })
    for id in ["same", "changed", "gone"] { _ = try await host.running(id) }
    await supervisor.apply([("same", publishing(["user": "same"])), ("changed", publishing(["user": "other"]))])
    #expect(try await host.running("changed").published?.seat.user == "other")
    #expect(
      host.runs.mapValues { $0.map(\.isRunning) } == ["same": [true], "changed": [false, true], "gone": [false]])
    #expect(host.saved.jobs.isEmpty)
  }

  @Test func aJobIsNamedAfterItsIDOnlyWhereTheDefaultNameIsTaken() async throws {
    let hostName = Seat().user
    let jobs: [(id: String, spec: JobSpec, user: String)] = [
      ("front", publishing(), hostName),
      ("back_yard", publishing(), "back-yard"),
      ("otherRoom", publishing(["room": "lab"]), hostName),
      ("otherServer", publishing(["to": "ws://example.com/room"]), hostName),
      ("whip", publishing(["to": "http://example.org/a/whip"]), hostName),
      ("whipToo", publishing(["to": "http://example.org/a/whip"]), hostName),
      ("hosting", publishing(["to": []]), hostName),
      ("front_door", publishing(["to": []]), "front_door"),
      ("guest", publishing(["to": "ws://localhost:8443/room"]), "guest"),
      ("givesWay", publishing(["room": "hall"]), "givesWay"),
      ("named", publishing(["room": "hall", "user": .string(hostName)]), hostName),
    ]
    await supervisor.apply(jobs.map { ($0.id, $0.spec) })
    for job in jobs { #expect(try await host.running(job.id).published?.seat.user == job.user, "\(job.id)") }
  }
}
