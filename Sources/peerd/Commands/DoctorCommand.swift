import Basics
import PeerJobs

extension Command {
  static let doctor = Command(
    name: "doctor", operands: "URL", summary: "Find out why media does not reach a server",
    settings: DoctorJob.settings + [.mediaThreads],
    mainOptions: ["room", "token", "ice-server"],
    examples: ["peerd doctor wss://example.org:8443/room --ice-server turn:USER:PASSWORD@turn.example.org"]
  ) { settings, output in
    let job = try DoctorJob(settings)
    return {
      var failure: StageFailure?
      await job.run { check, verdict in
        let (result, detail) =
          switch verdict {
          case .passed(let detail): ("passed", detail)
          case .skipped(let reason): ("skipped", reason)
          case .failed(let reason): ("failed", reason)
          }
        if case .failed = verdict {
          failure = StageFailure(command: "The check", stage: check.rawValue, reason: detail)
        }
        let shown = result == "failed" ? "FAILED" : result.padded(to: 9) + detail.printable
        output.result(
          json: ["check": .string(check.rawValue), "result": .string(result), "detail": .string(detail)],
          text: check.rawValue.padded(to: 11) + shown)
      }
      if let failure { throw failure }
    }
  }
}
