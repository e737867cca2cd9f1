import Basics

/// How a stream's server is reached and trusted.
package struct StreamAccess: Sendable, Equatable {
  package var rtspTransport: RTSPTransport?
  /// Trusted in place of the system's authorities.
  package var caFile: String?
  /// Any certificate is accepted.
  package var isInsecure = false

  package init(rtspTransport: RTSPTransport? = nil, caFile: String? = nil) {
    self.rtspTransport = rtspTransport
    self.caFile = caFile
  }
}

/// The address of a camera or a stream that FFmpeg receives.
struct StreamURL: Sendable, Equatable {
  enum Scheme: String, CaseIterable {
    case rtsp, rtsps, rtmp, rtmps, srt, udp, http, https

    var isWeb: Bool { self == .http || self == .https }
  }

  private static let mediaExtensions = [
    "m3u8", "m3u", "mjpg", "mjpeg", "ts", "flv", "mp4", "m4a", "mov", "mkv", "webm", "mp3", "aac", "ogg", "opus",
    "flac",
    "wav",
  ]

  private let text: String
  let parts: URLParts
  let access: StreamAccess

  init(_ text: String, access: StreamAccess) {
    self.text = text
    self.access = access
    parts = URLParts(text)
  }

  /// Nil if it is none of those that peerd reads.
  var scheme: Scheme? { Scheme(rawValue: parts.scheme) }

  /// Fit for a message.
  var name: String { withoutSecrets(text) }

  var isWellFormed: Bool {
    scheme != nil && !parts.host.isEmpty && !text.utf8.contains { $0 <= UInt8(ascii: " ") }
  }

  /// Whether it binds a local port, which only one reader can have.
  var listens: Bool { scheme == .udp || (scheme == .srt && parts.rest.contains("mode=listener")) }

  /// In lower case, without the query.
  var path: String { parts.rest.prefix { $0 != "?" && $0 != "#" }.lowercased() }

  var isWHEP: Bool { path.split(separator: "/").contains("whep") }

  var mayBeWHEP: Bool {
    scheme?.isWeb == true && (isWHEP || !Self.mediaExtensions.contains { path.hasSuffix("." + $0) })
  }

  var withoutCredentials: String { "\(parts.scheme)://\(parts.host)\(parts.rest)" }

  /// With the characters escaped that would end a password early.
  var forFFmpeg: String {
    guard let credentials = parts.credentials, !credentials.isEmpty else { return withoutCredentials }
    let escapes: [Character: String] = ["#": "%23", "/": "%2F", "?": "%3F"]
    let escaped = credentials.map { escapes[$0] ?? String($0) }.joined()
    return "\(parts.scheme)://\(escaped)@\(parts.host)\(parts.rest)"
  }

  var tlsOptions: [String: String] {
    var options = ["tls_verify": access.isInsecure ? "0" : "1"]
    options["ca_file"] = access.caFile
    return options
  }
}
