import Basics
import CFFmpeg

/// Sets up an RTSP session over TCP (RFC 2326), and hands its RTP to FFmpeg.
///
/// It stands in where FFmpeg's own client falls short. That one cannot verify a certificate, knows only MD5 digests, and
/// gives up if the camera refuses any one track.
final class RTSPClient {
  private static let defaultSessionTimeout = 60
  /// Starts each packet that is interleaved with the responses (§10.12).
  private static let packetMark = UInt8(ascii: "$")

  private(set) var warnings: [String] = []
  private let url: StreamURL
  private let loginHasFailed: Bool
  private let interrupter: Interrupter
  private let connection: ByteStream
  private var login: RTSPLogin?
  private var sequenceNumber = 0
  private var session: String?
  private var keepAliveInterval = Duration.zero
  private var lastRequest = Instant.now
  /// By the channel of the track's RTP. Its RTCP has the next one.
  private var tracks: [UInt8: RTSPTrack] = [:]

  /// Whether FFmpeg may have failed for one of the reasons that this client is for.
  static func mayOvercome(_ error: FFmpegError) -> Bool {
    [
      SHIM_AVERROR_HTTP_UNAUTHORIZED, SHIM_AVERROR_HTTP_BAD_REQUEST, SHIM_AVERROR_HTTP_OTHER_4XX,
      SHIM_AVERROR_HTTP_SERVER_ERROR,
    ].contains(error.code)
  }

  /// With `loginHasFailed`, a login that FFmpeg has tried is not tried again, since cameras count the failures.
  init(_ url: StreamURL, loginHasFailed: Bool, interrupter: Interrupter) throws(SourceError) {
    self.url = url
    self.loginHasFailed = loginHasFailed
    self.interrupter = interrupter
    let isSecure = url.scheme == .rtsps
    let address =
      (isSecure ? "tls://" : "tcp://") + url.parts.host + (url.parts.hasPort ? "" : isSecure ? ":322" : ":554")
    var options = url.access.caFile == nil ? [:] : url.tlsOptions
    options["protocol_whitelist"] = "tcp,tls"
    options["http_proxy"] = ""
    do {
      connection = try ByteStream(address, isWritable: true, options: options, interrupter: interrupter)
    } catch {
      throw url.failure(error)
    }
  }

  /// Starts the first track of each kind that the camera agrees to. The demuxer keeps this client alive.
  func play(_ kinds: Set<MediaKind>, analysis: [String: String]) throws(SourceError) -> Demuxer {
    let described = try require(request("DESCRIBE", url.withoutCredentials, ["Accept: application/sdp"]))
    let base = described["content-base"] ?? described["content-location"] ?? url.withoutCredentials
    let description = RTSPDescription(String(decoding: described.body, as: UTF8.self), base: base)
    var refusals: [MediaKind: Int] = [:]
    for track in description.tracks where kinds.contains(track.kind) {
      guard !tracks.values.contains(where: { $0.kind == track.kind }) else { continue }
      refusals[track.kind] = try setUp(track)
    }
    guard !tracks.isEmpty else { throw refusals.values.first.map(failure) ?? .noTracks(name: url.name) }
    warnings = refusals.map { "The \($0) of \(url.name.quoted) is left out: the camera refuses it with status \($1)." }
    if url.access.rtspTransport == .udp { warnings.append("\(url.name.quoted) can be received only over TCP.") }
    _ = try require(request("PLAY", description.controlURL, ["Range: npt=0.000-"]))

    let demuxer = Demuxer(interrupter: interrupter)
    let sdp = "v=0\r\n" + tracks.values.map(\.sdp).joined()
    let settings = ["protocol_whitelist": "none", "sdp_flags": "custom_io", "max_delay": "0"]
    do {
      try demuxer.open(CustomIO(reading: Array(sdp.utf8)), format: "sdp", options: analysis.merging(settings) { $1 })
    } catch {
      throw url.failure(error)
    }
    demuxer.read(
      from: CustomIO(readingPackets: { buffer in
        do throws(FFmpegError) { return Int32(try self.readPacket(into: buffer)) } catch { return error.code }
      }))
    return demuxer
  }

  /// Returns the status of a refusal.
  private func setUp(_ track: RTSPTrack) throws(SourceError) -> Int? {
    let wanted = UInt8(2 * tracks.count)
    let response = try request(
      "SETUP", track.controlURL, ["Transport: RTP/AVP/TCP;unicast;interleaved=\(wanted)-\(wanted + 1)"])
    guard response.status == 200 else { return response.status }
    var track = track
    // FFmpeg tells the tracks apart by payload type.
    if let other = tracks.values.first, other.payloadType == track.payloadType {
      track.payloadType = other.payloadType == 96 ? 97 : 96
    }
    tracks[response.number("interleaved", in: "transport").flatMap { UInt8(exactly: $0) } ?? wanted] = track
    session = response["session"].map { String($0.prefix { $0 != ";" }) } ?? session
    let timeout = response.number("timeout", in: "session") ?? Self.defaultSessionTimeout
    keepAliveInterval = .seconds(timeout.clamped(to: 2...Self.defaultSessionTimeout)) / 2
    return nil
  }

  private func failure(status: Int) -> SourceError {
    status == 401 || status == 403
      ? .loginRefused(name: url.name, status: status)
      : .cameraUnreachable(name: url.name, reason: "it answers with status \(status)")
  }

  private func require(_ response: RTSPResponse) throws(SourceError) -> RTSPResponse {
    guard response.status == 200 else { throw failure(status: response.status) }
    return response
  }

  /// Logs in if the camera asks for that.
  private func request(_ method: String, _ uri: String, _ headers: [String]) throws(SourceError) -> RTSPResponse {
    func exchange() throws(SourceError) -> RTSPResponse {
      do throws(FFmpegError) {
        try send(method, uri, headers)
        while try connection.peek() == Self.packetMark { _ = try connection.read(count: readPacketHeader().length) }
        return try readResponse()
      } catch {
        throw url.failure(error)
      }
    }
    let response = try exchange()
    guard response.status == 401, url.parts.credentials != nil else { return response }
    let challenges = response.challenges
    if loginHasFailed, login == nil, RTSPLogin.canFFmpegAnswer(challenges) { return response }
    guard answer(challenges) else {
      let asked = challenges.map(\.algorithm).joined(separator: " or ").excerpt(60)
      throw .loginRefused(name: url.name, status: 401, detail: ", and asks for a kind that peerd lacks: \(asked)")
    }
    return try exchange()
  }

  private func answer(_ challenges: [RTSPLogin.Challenge]) -> Bool {
    let credentials = url.parts.credentials ?? ""
    let user = credentials.prefix { $0 != ":" }
    login = RTSPLogin(
      user: URLParts.unescaped(user), password: URLParts.unescaped(credentials.dropFirst(user.count + 1)),
      challenges: challenges)
    return login != nil
  }

  private func send(_ method: String, _ uri: String, _ headers: [String]) throws(FFmpegError) {
    sequenceNumber += 1
    lastRequest = .now
    var lines = ["\(method) \(uri) RTSP/1.0", "CSeq: \(sequenceNumber)", "User-Agent: peerd"] + headers
    if let session { lines.append("Session: \(session)") }
    if let value = login?.authorization(method: method, uri: uri, clientNonce: randomToken(length: 16)) {
      lines.append("Authorization: \(value)")
    }
    try connection.write(lines.joined(separator: "\r\n") + "\r\n\r\n")
  }

  private func readResponse() throws(FFmpegError) -> RTSPResponse { try RTSPResponse(reading: connection.readByte) }

  private func readPacketHeader() throws(FFmpegError) -> (channel: UInt8, length: Int) {
    _ = try connection.readByte()
    return (try connection.readByte(), try Int(connection.readByte()) << 8 | Int(connection.readByte()))
  }

  /// Reads the next RTP or RTCP packet, and returns its length.
  private func readPacket(into buffer: UnsafeMutableRawBufferPointer) throws(FFmpegError) -> Int {
    while true {
      if .now - lastRequest > keepAliveInterval { try send("OPTIONS", url.withoutCredentials, []) }
      guard try connection.peek() == Self.packetMark else {
        let response = try readResponse()
        if response.status == 401 { _ = answer(response.challenges) }  // The nonce has gone stale.
        continue
      }
      let (channel, length) = try readPacketHeader()
      guard length <= buffer.count else { throw FFmpegError(code: SHIM_AVERROR_INVALIDDATA) }
      try connection.read(into: UnsafeMutableRawBufferPointer(rebasing: buffer[..<length]))
      guard length >= 2 else { continue }
      if let track = tracks[channel] {
        guard buffer[1] & 0x7F == track.statedPayloadType else { continue }
        buffer[1] = buffer[1] & 0x80 | track.payloadType
        return length
      }
      if tracks[channel &- 1] != nil { return length }
    }
  }
}
