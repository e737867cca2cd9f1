import Basics
import CFFmpeg

/// An RTSP camera is read by peerd's own client where that will do, since it costs far less. FFmpeg's has UDP, redirects
/// and every format. Where FFmpeg's is refused, peerd's has the last try.
extension ContainerReader {
  private static let unsupportedTransport = 461

  static func camera(at url: StreamURL, options: SourceOptions, interrupter: Interrupter) throws(SourceError)
    -> ContainerReader
  {
    let isVerified = url.scheme == .rtsps && url.access.caFile != nil
    var refusal: FFmpegError?
    if !isVerified {
      if let plain = try plainCamera(at: url, options: options, interrupter: interrupter) { return plain }
      let demuxer = Demuxer(interrupter: interrupter)
      do {
        interrupter.allow(maxConnectTime)
        try demuxer.open(url.forFFmpeg, options: settingsForCamera(at: url, kinds: options.kinds))
      } catch {
        guard RTSPClient.mayOvercome(error) else { throw url.failure(error) }
        refusal = error
      }
      if refusal == nil { return try analyzing(demuxer, of: url, options: options, delivery: .realTime) }
    }
    interrupter.allow(maxConnectTime)
    let client = try RTSPClient(url, loginHasFailed: refusal?.loginStatus != nil, interrupter: interrupter)
    try client.setUp(options.kinds, in: client.describe())
    return try playing(client, at: url, options: options, interrupter: interrupter)
  }

  /// Nil for a camera that is left to FFmpeg.
  private static func plainCamera(at url: StreamURL, options: SourceOptions, interrupter: Interrupter)
    throws(SourceError) -> ContainerReader?
  {
    guard url.access.rtspTransport != .udp else { return nil }
    interrupter.allow(maxConnectTime)
    let client = try RTSPClient(url, loginHasFailed: false, interrupter: interrupter)
    func leaveToFFmpeg(because cause: String) -> ContainerReader? {
      Log.debug("\(url.name.quoted) is left to FFmpeg's RTSP client. \(cause)")
      return nil
    }
    do {
      let description = try client.describe()
      guard description.isPlain(in: options.kinds) else {
        return leaveToFFmpeg(because: "It has a rare format, or a choice of tracks.")
      }
      try client.setUp(options.kinds, in: description)
      guard !client.refusals.values.contains(unsupportedTransport) else {
        return leaveToFFmpeg(because: "It refuses TCP.")
      }
      return try playing(client, at: url, options: options, interrupter: interrupter)
    } catch {
      guard error.isRefusedLogin || interrupter.shouldGiveUp else { return leaveToFFmpeg(because: "\(error)") }
      throw error
    }
  }

  private static func playing(_ client: RTSPClient, at url: StreamURL, options: SourceOptions, interrupter: Interrupter)
    throws(SourceError) -> ContainerReader
  {
    try client.play()
    let demuxer: Demuxer
    do {
      interrupter.allow(maxAnalysisTime)
      demuxer = try RTSPSession.demuxer(for: client, name: url.name, analysis: quickAnalysis, interrupter: interrupter)
    } catch {
      throw url.failure(error)
    }
    let reader = try ContainerReader(demuxer, name: url.name, options: options, delivery: .realTime)
    reader.summary.canBeReadLate = true
    reader.summary.warnings += client.refusals.map {
      "The \($0) of \(url.name.quoted) is left out: the camera refuses it with status \($1)."
    }
    if url.access.rtspTransport == .udp {
      reader.summary.warnings.append("\(url.name.quoted) can be received only over TCP.")
    }
    return reader
  }

  private static func settingsForCamera(at url: StreamURL, kinds: Set<MediaKind>) -> [String: String] {
    var settings = quickAnalysis
    settings["protocol_whitelist"] = "rtsp,rtsps,rtp,udp,tcp,tls"
    settings["buffer_size"] = "1048576"
    settings["max_delay"] = "100000"
    settings["rtsp_flags"] = "prefer_tcp"
    settings["rtsp_transport"] = url.access.rtspTransport?.rawValue
    settings["allowed_media_types"] = kinds.map(\.rawValue).joined(separator: "+")
    return settings
  }
}
