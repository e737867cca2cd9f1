import Basics
import Interfaces
import PeerJobs

/// A load test whose subscribers come and go as the client says. Each socket can have one.
extension ControlMethods {
  func loadStart(_ params: LoadOptions) async throws {
    guard client.load == nil else {
      throw DaemonError(.limit, "This socket has a load test already. End it with load.stop.")
    }
    var asked = params
    asked.subscribers = params.subscribers ?? "0"
    let options = asked.encoded()
    let job = try await daemon.confinement.read(options, as: [.source] + LoadJob.settings) { try LoadJob($0) }
    let run = try await LoadRun(job)
    client.load = run
    do {
      if let failure = try await run.rampUp() { throw DaemonError(.failed, "A publisher failed. " + failure.reason) }
    } catch {
      await client.endLoad()
      throw error
    }
    if params.duration != nil { await run.finishAfterDuration() }
  }

  func loadJoin() async throws -> Int64 { Int64(try await load().addSubscriber()) }

  func loadLeave(_ params: ControlAPILoadLeaveParams) async throws -> JSONValue {
    do {
      return try await load().removeSubscriber(Int(clamping: params.subscriber)).json
    } catch LoadError.unknownSubscriber(let number) {
      throw DaemonError(.notFound, LoadError.unknownSubscriber(number).description)
    }
  }

  func loadStop() async throws -> JSONValue {
    let run = try load()
    await client.endLoad()
    return await run.finish().json
  }

  private func load() throws(DaemonError) -> LoadRun {
    guard let run = client.load else {
      throw DaemonError(.notFound, "This socket has no load test. Start one with load.start.")
    }
    return run
  }
}
