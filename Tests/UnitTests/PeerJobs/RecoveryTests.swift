import Basics
import MediaIO
import PeerCore
import PeerJobs
import PeerTracks
import RoomSignaling
import Testing

/// Jobs against a scripted room, with no socket and no waiting.
@Suite(.endsHangs) struct RecoveryTests {
  private let outage = ConnectionError.pathLost

  private func publish(to server: ScriptedServer, _ change: (inout PublishJob) -> Void = { _ in }) -> Task<
    Void, any Error
  > {
    var job = PublishJob(sources: [.test], to: ["ws://scripted.invalid/room"], seat: server.seat)
    job.encoding.size = VideoSize(width: 64, height: 48)
    change(&job)
    return Task { [job] in try await Publication(job).run() }
  }

  private func record(from server: ScriptedServer, into scratch: Scratch) -> Task<Void, any Error> {
    let job = RecordJob(from: "ws://scripted.invalid/room", to: scratch.path, seat: server.seat)
    return Task { try await Recording(job).run() }
  }

  private func stop(_ job: Task<Void, any Error>) async throws {
    job.cancel()
    try await job.value
  }

  @Test func aFailedFirstContactEndsTheJob() async {
    let server = ScriptedServer()
    server.refuse(with: [outage])
    await #expect(throws: outage) { try await publish(to: server).value }
    #expect(server.time.sleeps.isEmpty)
  }

  @Test func aJobThatWaitsBacksOffUntilTheServerIsThere() async throws {
    let server = ScriptedServer()
    server.refuse(with: Array(repeating: outage, count: 8))
    let job = publish(to: server) { $0.waits = true }
    _ = try await server.rooms.take()
    let waits = server.time.sleeps
    #expect(waits.count == 8 && waits[0] <= .milliseconds(250))
    #expect(waits[4...].allSatisfy((Duration.seconds(1.5)...Duration.seconds(3)).contains))
    try await stop(job)
  }

  @Test func aServerThatAsksForTimeGetsIt() async throws {
    let server = ScriptedServer()
    server.refuse(with: [WHIPError.refused(url: "", status: 503, reason: nil, retryAfter: .seconds(20))])
    let job = publish(to: server) { $0.waits = true }
    _ = try await server.rooms.take()
    #expect(server.time.sleeps == [.seconds(20)])
    try await stop(job)
  }

  @Test func aDeadPipelineIsTriedForTenSecondsEvenAtFirstContact() async {
    let server = ScriptedServer()
    server.refuse(with: Array(repeating: DeadPipeline.found(room: "lab"), count: 20))
    await #expect(throws: DeadPipeline.self) { try await publish(to: server).value }
    #expect(server.time.sleeps.allSatisfy { $0 >= .seconds(1) })
    #expect((Duration.seconds(10)...Duration.seconds(13)).contains(server.time.sleeps.reduce(.zero, +)))
  }

  @Test func aLostSessionIsClosedAndItsTracksAreSentAgainUntilAnEviction() async throws {
    let server = ScriptedServer()
    let job = publish(to: server)
    let room = try await server.rooms.take()
    let first = try await room.sessions.take()
    first.connected.succeed(())
    first.fail(outage)

    let second = try await server.rooms.take().sessions.take()
    #expect(first.closed.result != nil && room.left.result != nil)
    #expect(second.plan.tracks.count == 2 && second.plan.tracks.map(\.id) == first.plan.tracks.map(\.id))
    second.fail(RoomError.evicted)
    await #expect(throws: RoomError.evicted) { try await job.value }
  }

  @Test func furtherStreamsShareTheSession() async throws {
    let server = ScriptedServer()
    let job = publish(to: server) { $0.furtherStreams = [FurtherStream(name: "rear", source: .test)] }
    let plan = try await server.rooms.take().sessions.take().plan
    #expect(plan.tracks.map(\.streamName) == [nil, nil, "rear", "rear"] && !plan.farEndIsKurento)
    try await stop(job)
  }

  @Test func kurentoRefusesAFurtherStreamOnceEvenForAJobThatWaits() async throws {
    let server = ScriptedServer(quirks: .kurento)
    let job = publish(to: server) { job in
      job.waits = true
      job.furtherStreams = [FurtherStream(name: "rear", source: .test)]
    }
    let error = await #expect(throws: SessionError.self) { try await job.value }
    #expect(error?.description.contains("'rear'") == true && server.rooms.count == 1)
    #expect(try await server.rooms.take().sessions.count == 0)
  }

  @Test(arguments: [["a_b"], [""], ["rear", "rear"], (1...8).map(String.init)])
  func badStreamNamesAreRefusedBeforeAnythingIsJoined(names: [String]) async {
    let server = ScriptedServer()
    let job = publish(to: server) { $0.furtherStreams = names.map { FurtherStream(name: $0, source: .test) } }
    await #expect(throws: TrackError.self) { try await job.value }
    #expect(server.rooms.count == 0)
  }

  @Test func aRecorderRetriesOneStreamAndLeavesTheOthersAlone() async throws {
    let scratch = try Scratch()
    let server = ScriptedServer()
    let job = record(from: server, into: scratch)
    let room = try await server.rooms.take()
    await room.roster.apply(.participantPublished("ana"), streams: [nil, "rear", "../up"])
    let sessions = [try await room.sessions.take(), try await room.sessions.take()]
    #expect(Set(sessions.map(\.stream)) == [PublishedStream(user: "ana"), PublishedStream(user: "ana", name: "rear")])

    sessions[0].fail(outage)
    #expect(try await room.sessions.take().stream == sessions[0].stream)
    #expect(server.time.sleeps == [.seconds(2)] && sessions[1].closed.result == nil && server.rooms.count == 1)
    try await stop(job)
    #expect(room.sessions.count == 3 && sessions[1].closed.result != nil && room.left.result != nil)
  }

  @Test func aPublisherWhoIsBackAtOnceIsRecordedAgain() async throws {
    let scratch = try Scratch()
    let server = ScriptedServer()
    let job = record(from: server, into: scratch)
    let room = try await server.rooms.take()
    await room.roster.apply(.participantPublished("ana"))
    let first = try await room.sessions.take()
    await room.roster.apply(.participantUnpublished("ana"))
    await room.roster.apply(.participantPublished("ana"))
    first.fail(RoomError.streamEnded(user: "ana"))
    #expect(try await room.sessions.take().stream == first.stream && server.time.sleeps.isEmpty)
    try await stop(job)
  }

  @Test func aRecorderJoinsAfreshWhenItsRoomIsLost() async throws {
    let scratch = try Scratch()
    let server = ScriptedServer()
    let job = record(from: server, into: scratch)
    let room = try await server.rooms.take()
    await room.roster.apply(.participantPublished("ana"))
    let session = try await room.sessions.take()
    await room.roster.apply(.disconnected(outage))

    let next = try await server.rooms.take()
    #expect(session.closed.result != nil && room.left.result != nil)
    await next.roster.apply(.participantPublished("ana"))
    #expect(try await next.sessions.take().stream == session.stream)
    try await stop(job)
  }

  @Test(arguments: [false, true])
  func anAddressWithOneStreamIsRetriedOnlyIfThatStreamOnceConnected(connects: Bool) async throws {
    let scratch = try Scratch()
    let server = ScriptedServer(soleStream: "cam")
    let job = record(from: server, into: scratch)
    let session = try await server.rooms.take().sessions.take()
    if connects { session.connected.succeed(()) }
    session.fail(outage)
    guard connects else {
      await #expect(throws: outage) { try await job.value }
      return
    }
    #expect(try await server.rooms.take().sessions.take().stream == PublishedStream(user: "cam"))
    try await stop(job)
  }
}
