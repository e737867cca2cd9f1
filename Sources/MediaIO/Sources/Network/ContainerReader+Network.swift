import Basics
import CFFmpeg
import Glibc

/// Each scheme allows FFmpeg only the protocols and formats that it needs, so a server cannot make it open a file.
extension ContainerReader {
  static let maxConnectTime = Duration.seconds(6)
  /// A slow camera needs this long to show what it sends.
  static let maxAnalysisTime = Duration.seconds(12)

  private static let webProtocols = "http,https,tcp,tls,httpproxy,crypto"
  private static let streamFormats =
    "hls,mpegts,mpjpeg,flv,live_flv,mov,matroska,ogg,mp3,aac,ac3,eac3,flac,wav,h264,hevc,webvtt"

  /// The analysis ends as soon as the codecs' parameters are known, even if a promised track sends nothing.
  static let quickAnalysis = ["analyzeduration": "6000000", "fpsprobesize": "0", "max_ts_probe": "0"]

  static func stream(at url: StreamURL, options: SourceOptions, interrupter: Interrupter) throws(SourceError)
    -> ContainerReader
  {
    guard url.isWellFormed, let scheme = url.scheme else { throw .malformedURL(url.name) }
    if let path = url.access.caFile, access(path, R_OK) != 0 { throw .cannotOpen(path: path, errno: errno) }
    var settings = quickAnalysis
    switch scheme {
    case .rtsp, .rtsps:
      return try camera(at: url, options: options, interrupter: interrupter)
    case .http, .https:
      if M3U.isList(url.path), let reader = try firstInList(at: url, options: options, interrupter: interrupter) {
        return reader
      }
      settings["protocol_whitelist"] = webProtocols
    case .rtmp, .rtmps:
      settings["protocol_whitelist"] = "rtmp,rtmps,tcp,tls,httpproxy"
      // FLV does not list its tracks, so its analysis always takes the whole time.
      settings["analyzeduration"] = "1000000"
    case .srt:
      shim_silence_srt()
      settings["protocol_whitelist"] = "srt"
    case .udp:
      settings["protocol_whitelist"] = "udp"
      settings["buffer_size"] = "1048576"
      settings["overrun_nonfatal"] = "1"
    }
    settings["format_whitelist"] = streamFormats
    let demuxer = Demuxer(interrupter: interrupter)
    demuxer.protocolOptions = url.tlsOptions
    do {
      interrupter.allow(maxConnectTime)
      try demuxer.open(url.forFFmpeg, options: settings)
    } catch {
      throw url.failure(error)
    }
    // MJPEG has no timestamps to be paced by.
    let isDownload = scheme.isWeb && demuxer.formatName != "mpjpeg"
    return try analyzing(demuxer, of: url, options: options, delivery: isDownload ? .download : .realTime)
  }

  static func analyzing(_ demuxer: Demuxer, of url: StreamURL, options: SourceOptions, delivery: Delivery)
    throws(SourceError) -> ContainerReader
  {
    do {
      demuxer.interrupter.allow(maxAnalysisTime)
      try demuxer.analyze()
    } catch {
      throw url.failure(error)
    }
    return try ContainerReader(demuxer, name: url.name, options: options, delivery: delivery)
  }

  /// The first stream that opens of those that a server lists. Nil if the list is an HLS playlist.
  private static func firstInList(at url: StreamURL, options: SourceOptions, interrupter: Interrupter)
    throws(SourceError) -> ContainerReader?
  {
    let bytes: [UInt8]?
    do {
      interrupter.allow(maxConnectTime)
      var settings = url.tlsOptions
      settings["protocol_whitelist"] = webProtocols
      bytes = try ByteStream(url.forFFmpeg, isWritable: false, options: settings, interrupter: interrupter)
        .readToEnd(limit: M3U.maxBytes)
    } catch {
      throw url.failure(error)
    }
    guard let bytes else { throw .notMedia(name: url.name, reason: "the list is larger than 1 MiB") }
    guard let entries = M3U.entries(in: bytes) else { return nil }
    var failure = SourceError.notMedia(name: url.name, reason: "it lists no http or https stream")
    let streams = entries.map { StreamURL($0, access: url.access) }
    for entry in streams.filter({ $0.scheme?.isWeb == true && !M3U.isList($0.path) }).prefix(M3U.maxServerEntries) {
      do { return try stream(at: entry, options: options, interrupter: interrupter) } catch { failure = error }
    }
    throw failure
  }
}

extension FFmpegError {
  /// The status with which a server has refused the user or the password.
  var loginStatus: Int? { [SHIM_AVERROR_HTTP_UNAUTHORIZED: 401, SHIM_AVERROR_HTTP_FORBIDDEN: 403][code] }
}

extension StreamURL {
  func failure(_ error: FFmpegError) -> SourceError {
    if let status = error.loginStatus { return .loginRefused(name: name, status: status) }
    var reason = error.code == SHIM_AVERROR_EXIT ? "it does not answer" : error.description
    // FFmpeg has no error of its own for a certificate.
    let checksCertificate = scheme == .rtsps ? access.caFile != nil : [.https, .rtmps].contains(scheme)
    if error.code == -EIO, checksCertificate, !access.isInsecure {
      reason += "; if it is reachable, its certificate is for another host, or "
      reason += "\(option("ca-file", swift: "caFile")) has to name who signed it"
    }
    if parts.rest.contains("@") { reason += "; percent-encode any #, / or ? in a password, as %23, %2F or %3F" }
    return .cameraUnreachable(name: name, reason: reason)
  }

  /// Cameras come with certificates that nobody has signed, so these are checked only on request.
  var unverifiedWarning: String? {
    guard scheme == .rtsps, access.caFile == nil, !access.isInsecure else { return nil }
    return "The certificate of \(name.quoted) is unverified, so another host could pose as the camera. "
      + "Name the certificate to trust with \(option("ca-file", swift: "Source.rtsp(_:caFile:)"))."
  }
}
