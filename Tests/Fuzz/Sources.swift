import Basics

@testable import MediaIO

/// A camera's answers, with their challenges and descriptions.
@Sendable func readCameraAnswers(_ bytes: [UInt8]) {
  var rest = bytes[...]
  func nextByte() throws(FFmpegError) -> UInt8 {
    guard let byte = rest.popFirst() else { throw FFmpegError(code: -1) }
    return byte
  }
  while let response = try? RTSPResponse(reading: nextByte) {
    precondition(response.body.count <= RTSPResponse.maxBodyBytes)
    _ = response.number("timeout", in: "session")
    _ = response.number("interleaved", in: "transport")
    _ = response.rtpTime(of: "rtsp://camera/")
    var login = RTSPLogin(user: "user", password: "password", challenges: response.challenges)
    _ = login?.authorization(method: "PLAY", uri: "rtsp://camera/", clientNonce: "nonce")
    let description = RTSPDescription(String(decoding: response.body, as: UTF8.self), base: "rtsp://camera/")
    _ = description.isPlain(in: [.audio, .video])
    for track in description.tracks { precondition(!track.sdp.contains("\r\nc=")) }
  }
}

/// An .m3u list, and the addresses in it.
@Sendable func readList(_ bytes: [UInt8]) {
  for entry in M3U.entries(in: bytes) ?? [] {
    let url = StreamURL(entry, access: StreamAccess())
    _ = (url.isWellFormed, url.name, url.forFFmpeg, url.mayBeWHEP, URLParts.unescaped(entry[...]))
  }
}

/// A camera's RTP and RTCP, on a track of each format.
@Sendable func unpackCamera(_ bytes: [UInt8]) {
  let formats: [RTSPUnpacker.Format] = [.nalUnits(.h264), .nalUnits(.h265), .aac, .wholeFrames]
  let unpacker = RTSPUnpacker(tracks: zip(formats, [90_000, 1, 8000, 1 << 30]).map { ($0, $1, 7) }, name: "camera")
  for (track, packet) in pieces(of: bytes) {
    unpacker.add(packet.span, on: Int(track) % formats.count)
    while let frame = unpacker.takeFrame() { precondition(frame.size > 0 || frame.pointer.pointee.stream_index == 2) }
  }
}
