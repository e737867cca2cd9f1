import Basics
import PeerNet
import PeerRPC

/// Why a WHIP or WHEP server has refused a request, or cannot be used.
public enum WHIPError: DescribedError, Sendable, Equatable {
  /// `retryAfter` is the wait that the server asks for.
  case refused(url: String, status: Int, reason: String?, retryAfter: Duration?)
  case noAnswer(url: String, contentType: String?)

  init(refusal response: WebResponse) {
    // RFC 9457 has `detail` and `title`, and MediaMTX has `error`.
    let stated = (try? response.json()).flatMap { json in
      ["detail", "error", "message", "title"].lazy.compactMap { json[$0]?.string }.first
    }
    let given = stated ?? (response.contentType == "text/plain" ? response.text.trimmed : "")
    var reasons = given.isEmpty ? [] : [given.excerpt(300)]
    if [401, 403].contains(response.status), let host = response.untrustedHost?.excerpt(253) {
      reasons.append(
        "the token was kept from \(host): if you trust that host, add \(option("token-host", swift: "Seat.tokenHosts")) \(host)"
      )
    }
    self = .refused(
      url: withoutSecrets(response.url), status: response.status,
      reason: reasons.isEmpty ? nil : reasons.joined(separator: "; "),
      retryAfter: response.headers["Retry-After"].flatMap { UInt32($0) }.map { .seconds(min($0, 60)) })
  }

  /// What went wrong, for a person to read.
  public var description: String {
    switch self {
    case .refused(let url, let status, let reason, _):
      "\(url) answered with HTTP \(status)\(reason.map { " (\($0))" } ?? ""). " + Self.advice(for: status)
    case .noAnswer(let url, let type):
      "\(url) answered the offer with \((type ?? "nothing").excerpt(60)), and not with SDP. "
        + "Check that it is a WHIP or WHEP address, which often ends in /whip or /whep."
    }
  }

  private static func advice(for status: Int) -> String {
    switch status {
    case 401, 403: "Check the token."
    case 404, 405: "Check the URL, which often ends in /whip or /whep, and that a stream to receive is live."
    case 409: "Stop whoever else publishes there, or choose another name."
    case 400, 406, 415, 422: "Check that the server takes this codec, and that WHIP and WHEP are not mixed up."
    case 429, 503: "Try again later, or add \(option("wait", swift: "waits"))."
    default: "Check the server's log."
    }
  }
}
