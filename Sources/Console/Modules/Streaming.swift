import Basics
import IDL

extension Module {
  static var streaming: Module {
    let inputs: [Field] = [
      .input("source", required: true, help: "A camera such as /dev/video0, a video file, an audio file, or `test`."),
      .input("to", help: "A server, such as ws://127.0.0.1:8443/room. Without one, the daemon hosts the room."),
      .input("seconds", .double, help: "Stop after this long (default: at the source's end, or on Ctrl-C)."),
      .input("loop", .bool, help: "Start again at the end."),
    ]
    return Module(
      name: "streaming", summary: "Send a camera, a video file or an audio file, and watch its figures",
      inputs: inputs + Field.seat, body: stream)
  }

  private static func stream(in console: Console) throws {
    let limit = try console.scope.variables.values["seconds"].map { _ in try console.seconds(Word(value: "$seconds")) }
    let job = try DaemonJob(startedBy: "publish source=$source to=$to loop=$loop " + seatArguments, in: console)
    var last = Figures([:])
    var end = Instant?.none
    var room = String?.none
    defer { console.screen.setStatus(nil) }
    do {
      while true {
        let statistics = try job.statistics()
        let state = statistics["state"]?.string ?? ""
        let figures = Figures(statistics)
        if room == nil, let url = statistics["url"]?.string {
          room = url
          console.log.add(.note, "The daemon hosts the room at \(url)")
        }
        let line = state + "  " + figures.rates(since: last)
        if figures.bytes > 0 { last = figures }
        if state == "ended" || end.map({ $0 <= .now }) == true { break }
        if console.screen.isCapable {
          console.screen.setStatus(line + "  Ctrl-C stops")
        } else {
          console.log.add(.note, line)
        }
        if !["opening", "connecting"].contains(state) { end = end ?? limit.map { .now + $0 } }
        // A change of state ends the wait early.
        _ = try job.notification("jobState", within: min(.seconds(1), end.map { $0 - .now } ?? .seconds(1)))
      }
    } catch Stop.interrupted {}
    console.log.add(.note, last.totals)
  }
}

/// A publish job's counters at one moment.
private struct Figures {
  let time = Instant.now
  let position, frames, bytes, packets, lost: Double
  let picture: String?

  init(_ statistics: JSONValue) {
    let video = statistics.member(at: "connections.0.video")
    let audio = statistics.member(at: "connections.0.audio")
    func sum(_ name: String) -> Double { (video?[name]?.double ?? 0) + (audio?[name]?.double ?? 0) }
    position = statistics["position"]?.double ?? 0
    frames = video?["framesSent"]?.double ?? 0
    bytes = sum("bytesSent")
    packets = sum("packetsSent")
    lost = sum("packetsLost")
    picture = video?["frameWidth"]?.integer.map { "\($0)x\(video?["frameHeight"]?.integer ?? 0)" }
  }

  var totals: String {
    "Sent \(frames.plain) frames and \((bytes / 1000).fixed(0)) kB in \(position.fixed(1)) s, with \(lost.plain) packets lost"
  }

  func rates(since earlier: Figures) -> String {
    let seconds = max((time - earlier.time).inSeconds, 0.1)
    let parts = [
      position.fixed(1) + " s", picture.map { "\($0)  \((max(frames - earlier.frames, 0) / seconds).fixed(0)) fps" },
      (max(bytes - earlier.bytes, 0) / 125 / seconds).fixed(0) + " kbit/s",
      (100 * lost / max(packets, 1)).fixed(1) + "% loss",
    ]
    return parts.compactMap { $0 }.joined(separator: "  ")
  }
}
