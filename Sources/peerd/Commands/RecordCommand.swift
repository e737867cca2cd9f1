import Basics
import PeerJobs

extension Command {
  static let record = Command(
    name: "record", operands: "--from URL --out FOLDER",
    summary: "Record each publisher in a room, a tree, a WHEP stream or a camera, without re-encoding",
    settings: RecordJob.settings + [.mediaThreads],
    mainOptions: ["from", "out", "room", "segment", "keep", "mix"],
    examples: [
      "peerd record --from ws://127.0.0.1:8443/room --room lab --out recordings --segment 10m --keep 7d",
      "peerd record --from ws://127.0.0.1:8443/room --only ana --wav --sample-rate 16000 --out speech",
      "peerd record --from ws://127.0.0.1:8443/room --room lab --mix --out meetings",
      "peerd record --from rtsp://camera.local/stream --user door --out recordings --keep 7d",
    ]
  ) { settings, output in
    try settings.refuseOperands()
    let job = try RecordJob(settings)
    return {
      try await Recording(job).run { event in
        switch event {
        case .opened(let path, let user):
          output.result(
            json: ["event": "opened", "path": .string(path), "user": .string(user)], text: "Writing \(path.printable)")
        case .closed(let path, let user, let duration, let bytes):
          output.result(
            json: [
              "event": "closed", "path": .string(path), "user": .string(user),
              "seconds": JSONValue(duration.inSeconds, places: 3),
              "bytes": JSONValue(bytes),
            ], text: "Finished \(path.printable) (\(duration.clockText), \((Double(bytes) / 1e6).fixed(1)) MB)")
        case .deleted(let path):
          output.result(json: ["event": "deleted", "path": .string(path)], text: "Deleted \(path.printable)")
        }
      }
    }
  }
}
