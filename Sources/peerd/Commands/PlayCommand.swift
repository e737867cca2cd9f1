import Basics
import MediaIO
import PeerJobs

extension Command {
  static let play = Command(
    name: "play", operands: "--from URL --to SINK",
    summary: "Send a participant or a room's mix to a speaker, a pipe, or an RTMP, SRT or RTSP server",
    settings: PlayJob.settings + [.mediaThreads],
    mainOptions: ["from", "to", "room", "only"],
    examples: [
      "peerd play --from ws://127.0.0.1:8443/room --room lab --to alsa:default",
      "peerd play --from ws://127.0.0.1:8443/room --room lab --only ana --to - | ffplay -",
      "peerd play --from ws://127.0.0.1:8443/room --room lab --to rtmp://live.example.org/app/KEY",
    ]
  ) { settings, output in
    try settings.refuseOperands()
    let job = try PlayJob(settings)
    if output.isJSON, job.sink == .standardOutput { throw UsageError.conflict("--json", "--to -") }
    return {
      let playback = Playback(job)
      try await output.reporting({ await playback.status.json(event: $0) }) { try await playback.run() }
    }
  }
}
