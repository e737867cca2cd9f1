import Basics
import CFFmpeg

/// A camera's answer (RFC 2326 §7). A request from the camera is read as a response with the status 0.
struct RTSPResponse {
  static let maxHeadBytes = 16 << 10
  static let maxBodyBytes = 64 << 10

  let status: Int
  private(set) var body: [UInt8] = []
  private let headers: [(name: String, value: String)]

  init(reading nextByte: () throws(FFmpegError) -> UInt8) throws(FFmpegError) {
    var head: [UInt8] = []
    while !head.suffix(2).elementsEqual("\n\n".utf8) {
      guard head.count < Self.maxHeadBytes else { throw FFmpegError(code: SHIM_AVERROR_INVALIDDATA) }
      let byte = try nextByte()
      if byte != UInt8(ascii: "\r") { head.append(byte) }
    }
    let lines = String(decoding: head, as: UTF8.self).split(separator: "\n")
    status = lines.first?.split(separator: " ").dropFirst().first.flatMap { Int($0) } ?? 0
    headers = lines.dropFirst().map { line in
      let name = line.prefix { $0 != ":" }
      return (name.lowercased(), line.dropFirst(name.count + 1).trimmed)
    }
    guard let length = Int(self["content-length"] ?? "0"), length <= Self.maxBodyBytes else {
      throw FFmpegError(code: SHIM_AVERROR_INVALIDDATA)
    }
    while body.count < length { body.append(try nextByte()) }
  }

  subscript(name: String) -> String? { headers.first { $0.name == name }?.value }

  var challenges: [RTSPLogin.Challenge] {
    headers.filter { $0.name == "www-authenticate" }.compactMap { RTSPLogin.Challenge($0.value) }
  }

  /// The timestamp at which a track starts, by the RTP-Info header (§12.33). A camera may shorten the track's URL.
  func rtpTime(of controlURL: String) -> UInt32? {
    for entry in self["rtp-info"]?.split(separator: ",") ?? [] {
      let fields = entry.split(separator: ";").map(\.trimmed)
      func value(_ name: String) -> Substring? { fields.first { $0.hasPrefix(name) }?.dropFirst(name.count) }
      guard let url = value("url="), !url.isEmpty, controlURL.hasSuffix(url) else { continue }
      return value("rtptime=").flatMap { UInt32($0) }
    }
    return nil
  }

  /// The number that a header's parameter starts with, as the 60 in `Session: 12;timeout=60`.
  func number(_ name: String, in header: String) -> Int? {
    let parameter = self[header]?.split(separator: ";").map(\.trimmed).first { $0.hasPrefix(name + "=") }
    return parameter.flatMap { Int($0.dropFirst(name.count + 1).prefix(while: \.isNumber)) }
  }
}
