import Basics
import MediaIO
import PeerJobs
import PeerTracks

extension Command {
  static let probe = Command(
    name: "probe", operands: "SOURCE",
    summary: "Say whether each track of a source would be copied or encoded, and why",
    settings: ProbeJob.settings,
    mainOptions: ["copy"],
    examples: ["peerd probe clip.mp4", "peerd probe rtsp://camera.example/live --size 640x360"]
  ) { settings, output in
    let job = try ProbeJob(settings)
    return {
      let (summary, codecs) = try await job.run()
      func codec(_ track: SourceSummary.Track) -> MediaCodec {
        track.copiedAs ?? (track.kind == .audio ? codecs.audio : codecs.video)
      }
      let tracks = summary.tracks.map { track -> JSONValue in
        [
          "kind": .string(track.kind.rawValue), "codec": .string(track.codec), "details": .string(track.details),
          "copied": .bool(track.copiedAs != nil), "sentAs": .string(codec(track).rawValue),
          "reason": .string(track.reason),
        ]
      }
      output.result(
        json: [
          "source": "\(job.source)", "live": .bool(summary.isLive),
          "seconds": JSONValue(summary.duration?.inSeconds, places: 3), "tracks": .array(tracks),
        ],
        text: summary.tracks.map { $0.explanation(sentAs: codec($0)).printable }.joined(separator: "\n"))
    }
  }
}
