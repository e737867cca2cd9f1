import Basics
import Glibc
import Interfaces
import PeerNet
import PeerRuntime
import RTP

/// `/metrics` in Prometheus's text format, and `/health`.
@ControlActor
enum Metrics {
  private typealias Sample = (name: String, labels: [(String, String)], value: Double)

  static func serve(on address: HostAndPort, of supervisor: Supervisor) throws -> HTTPServer {
    try HTTPServer(listeningOn: address, tls: nil) { request in
      switch request.path {
      case "/metrics": .later { .content(type: "text/plain; version=0.0.4", body: Array(await text(supervisor).utf8)) }
      case "/health": .later { await health(supervisor, checksSources: request.query?.hasPrefix("sources") == true) }
      default: .text(status: 404, "Nothing is here. Ask for /metrics or /health.")
      }
    }
  }

  private static func health(_ supervisor: Supervisor, checksSources: Bool) async -> HTTPResponse {
    guard (try? await within(.seconds(2), MediaLoop.everyLoopTurns)) != nil else {
      return .text(status: 503, "A media loop is stuck. Restart peerd.")
    }
    let jobs = await supervisor.summaries
    let faultyJobs = [
      ("Failed", jobs.filter { $0.state == .failed }), ("Stuck", jobs.filter { $0.stuck == true }),
      ("No signal", jobs.filter { checksSources && $0.noSignal == true }),
    ]
    let faults = faultyJobs.filter { !$1.isEmpty }.map { "\($0): \($1.map(\.id.quoted).joined(separator: ", "))." }
    return faults.isEmpty ? .text(status: 200, "ok") : .text(status: 503, faults.joined(separator: " "))
  }

  private static func text(_ supervisor: Supervisor) async -> String {
    var samples = process
    samples.append(("peerd_log_lines_dropped_total", [], Double(Log.queue.droppedCount)))
    var servers: Set<String> = []
    for job in supervisor.jobs {
      let summary = await job.summary
      let labels = [("id", job.id), ("kind", job.spec.kind.rawValue)]
      samples += JobState.allCases.map {
        ("peerd_job_state", labels + [("state", $0.rawValue)], $0 == summary.state ? 1 : 0)
      }
      samples.append(("peerd_job_stuck", labels, summary.stuck == true ? 1 : 0))
      samples.append(("peerd_job_no_signal", labels, summary.noSignal == true ? 1 : 0))
      samples.append(("peerd_job_idle", labels, summary.idle == true ? 1 : 0))
      samples.append(("peerd_job_failures_total", labels, Double(job.failures)))
      if let uptime = summary.uptime { samples.append(("peerd_job_uptime_seconds", labels, Double(uptime))) }
      // Jobs that host a room together share its server.
      if let url = summary.url, servers.insert(url).inserted {
        samples += (summary.streams ?? []).flatMap { served($0, labels: labels) }
      }
      for (kind, count) in await job.playback?.status.framesDropped ?? [:] {
        samples.append(("peerd_dropped_frames_total", labels + [("track", kind.rawValue)], Double(count)))
      }
      for (name, statistics) in await job.connections {
        samples += media(statistics, labels: labels + [("connection", name)])
      }
    }
    return Dictionary(grouping: samples, by: \.name).sorted { $0.key < $1.key }.map { name, samples in
      "# TYPE \(name) \(name.hasSuffix("_total") ? "counter" : "gauge")\n" + samples.map(line).joined()
    }.joined()
  }

  private static var process: [Sample] {
    var time = timespec()
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time)
    let pages = ((try? Files.read("/proc/self/statm", limit: 1024)) ?? []).split(separator: 0x20).dropFirst().first
    let resident = pages.flatMap { Double(String(decoding: $0, as: UTF8.self)) }
    return [("process_cpu_seconds_total", [], Double(time.tv_sec) + Double(time.tv_nsec) / 1e9)]
      + (resident.map { [("process_resident_memory_bytes", [], $0 * Double(getpagesize()))] } ?? [])
  }

  private static func media(_ statistics: MediaStatistics, labels: [(String, String)]) -> [Sample] {
    statistics.tracks.flatMap { track -> [Sample] in
      let sent = track.outbound
      let received = track.inbound
      // The main stream has no label of its own.
      let names = [("track", track.kind.rawValue), ("stream", track.streamName), ("rid", track.rid)]
      let labels = labels + names.compactMap { name, value in value.map { (name, $0) } }
      let figures: [(String, Int?)] = [
        ("sent_bytes_total", sent?.bytesSent), ("sent_packets_total", sent?.packetsSent),
        ("sent_frames_total", sent?.framesSent), ("resent_packets_total", sent?.retransmittedPacketsSent),
        ("received_bytes_total", received?.bytesReceived), ("received_packets_total", received?.packetsReceived),
        ("lost_packets", sent?.packetsLost ?? received?.packetsLost), ("target_bits_per_second", sent?.targetBitrate),
      ]
      let all = figures.map { ($0, $1.map(Double.init)) } + [("round_trip_seconds", sent?.roundTripTime?.inSeconds)]
      return all.compactMap { name, value in value.map { ("peerd_" + name, labels, $0) } }
    }
  }

  private static func served(_ stream: ServedStream, labels: [(String, String)]) -> [Sample] {
    let labels =
      labels + [("room", stream.room), ("user", stream.user)] + (stream.stream.map { [("stream", $0)] } ?? [])
    let ofLayers = stream.layers.flatMap { layer -> [Sample] in
      let figures = [("viewers", layer.viewers), ("bits_per_second", layer.bitrate), ("height_pixels", layer.height)]
      return figures.compactMap { name, value in
        value.map { ("peerd_layer_" + name, labels + [("layer", layer.name)], Double($0)) }
      }
    }
    return ofLayers + [
      ("peerd_stream_viewers", labels, Double(stream.viewers)),
      ("peerd_stream_uptime_seconds", labels, Double(stream.uptime)),
    ]
  }

  private static func line(_ sample: Sample) -> String {
    let labels = sample.labels.map { name, value in
      "\(name)=\"\(value.printable.unicodeScalars.map { $0 == "\\" || $0 == "\"" ? "\\\($0)" : "\($0)" }.joined())\""
    }
    return sample.name + (labels.isEmpty ? "" : "{\(labels.joined(separator: ","))}") + " \(sample.value.plain)\n"
  }
}
