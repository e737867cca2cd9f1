import Basics
import CFFmpeg

/// Sets up an RTSP session over TCP (RFC 2326), and reads its RTP.
///
/// FFmpeg's own client makes six system calls for each packet. It also cannot verify a certificate, knows only MD5
/// digests, and gives up if the camera refuses any one track.
final class RTSPClient {
  private static let defaultSessionTimeout = 60
  /// Starts each packet that is interleaved with the responses (§10.12).
  private static let packetMark = UInt8(ascii: "$")
  private static let markerBit: UInt8 = 0x80
  /// A frame's packets come one by one. Waiting this long for more of them spares a wake-up for each.
  private static let gatheringTime = Duration.milliseconds(1)

  private(set) var tracks: [RTSPTrack] = []
  /// The status with which a track was refused.
  private(set) var refusals: [MediaKind: Int] = [:]
  private let url: StreamURL
  private let loginHasFailed: Bool
  private let interrupter: Interrupter
  private let connection: ByteStream
  private var login: RTSPLogin?
  private var sequenceNumber = 0
  private var session: String?
  private var keepAliveInterval = Duration.zero
  private var lastRequest = Instant.now
  private var keepAliveMethod = "OPTIONS"
  private var controlURL: String
  private var isInsideFrame = false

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
    controlURL = url.withoutCredentials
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

  /// A camera may hold a session's place until it times out.
  deinit {
    if session != nil { try? send("TEARDOWN", controlURL, []) }
  }

  func describe() throws(SourceError) -> RTSPDescription {
    let options = try request("OPTIONS", controlURL, [])
    if [401, 403].contains(options.status) { throw failure(status: options.status) }
    if options["public"]?.contains("GET_PARAMETER") == true { keepAliveMethod = "GET_PARAMETER" }
    let described = try require(request("DESCRIBE", controlURL, ["Accept: application/sdp"]))
    let base = described["content-base"] ?? described["content-location"] ?? controlURL
    return RTSPDescription(String(decoding: described.body, as: UTF8.self), base: base)
  }

  /// Takes the first track of each kind that the camera agrees to.
  func setUp(_ kinds: Set<MediaKind>, in description: RTSPDescription) throws(SourceError) {
    controlURL = description.controlURL
    for track in description.tracks where kinds.contains(track.kind) {
      guard !tracks.contains(where: { $0.kind == track.kind }) else { continue }
      refusals[track.kind] = try setUp(track)
    }
    guard !tracks.isEmpty else { throw refusals.values.first.map(failure) ?? .noTracks(name: url.name) }
  }

  func play() throws(SourceError) {
    let response = try require(request("PLAY", controlURL, ["Range: npt=0.000-"]))
    for index in tracks.indices { tracks[index].startTimestamp = response.rtpTime(of: tracks[index].controlURL) }
  }

  /// Reads the next RTP or RTCP packet. Returns its length, and its track's index.
  func readPacket(into buffer: UnsafeMutableRawBufferPointer) throws(FFmpegError) -> (length: Int, track: Int) {
    while true {
      if .now - lastRequest > keepAliveInterval { try send(keepAliveMethod, controlURL, []) }
      if isInsideFrame, !connection.hasUnread { _ = interrupter.sleep(until: .now + Self.gatheringTime) }
      guard try connection.peek() == Self.packetMark else {
        let response = try readResponse()
        if response.status == 401 { _ = answer(response.challenges) }  // The nonce has gone stale.
        continue
      }
      let (channel, length) = try readPacketHeader()
      guard length <= buffer.count else { throw FFmpegError(code: SHIM_AVERROR_INVALIDDATA) }
      try connection.read(into: UnsafeMutableRawBufferPointer(rebasing: buffer[..<length]))
      guard length >= 2 else { continue }
      if let index = tracks.firstIndex(where: { $0.channel == channel }) {
        guard buffer[1] & ~Self.markerBit == tracks[index].statedPayloadType else { continue }
        buffer[1] = buffer[1] & Self.markerBit | tracks[index].payloadType
        if tracks[index].kind == .video { isInsideFrame = buffer[1] & Self.markerBit == 0 }
        return (length, index)
      }
      if let index = tracks.firstIndex(where: { $0.channel == channel &- 1 }) { return (length, index) }
    }
  }

  /// Returns the status of a refusal.
  private func setUp(_ track: RTSPTrack) throws(SourceError) -> Int? {
    let wanted = UInt8(2 * tracks.count)
    let response = try request(
      "SETUP", track.controlURL, ["Transport: RTP/AVP/TCP;unicast;interleaved=\(wanted)-\(wanted + 1)"])
    guard response.status == 200 else { return response.status }
    var track = track
    // FFmpeg tells the tracks apart by payload type.
    if let other = tracks.first, other.payloadType == track.payloadType {
      track.payloadType = other.payloadType == 96 ? 97 : 96
    }
    track.channel = response.number("interleaved", in: "transport").flatMap { UInt8(exactly: $0) } ?? wanted
    tracks.append(track)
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
}
