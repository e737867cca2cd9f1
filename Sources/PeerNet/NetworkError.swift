import Basics

/// Why a server cannot be reached, or an address listened on.
public enum NetworkError: DescribedError, Sendable, Equatable {
  case malformedURL(String, example: String)
  case malformedAddress(String)
  case unknownHost(String)
  case unreachable(address: String, reason: String)
  case noAnswer(url: String, after: Duration)
  case untrustedCertificate(host: String, reason: String)
  case tlsFailed(address: String, reason: String)
  case unreadableCAFile(path: String, reason: String)
  case notAWebSocket(url: String, status: Int?)
  case cannotListen(address: String, reason: String)
  case unusableCertificate(reason: String)

  /// What went wrong, for a person to read.
  public var description: String {
    switch self {
    case .malformedURL(let text, let example):
      "\(text.quoted) is not a URL that can be used here. Write it like \(example)."
    case .malformedAddress(let text):
      "\(text.quoted) is not an address to listen on. Write it like 127.0.0.1:8443 or [::]:8443."
    case .unknownHost(let host): "The host \(host.quoted) was not found. Check its spelling and this machine's DNS."
    case .unreachable(let address, let reason):
      "\(address) cannot be reached (\(reason)). Check that the server is running, and the host and port."
    case .noAnswer(let url, let wait):
      "\(url) did not answer in \(wait.spoken). Check the host, the port and any firewall."
        + (url.hasPrefix("wss") ? " If the server has no TLS, use ws://." : "")
    case .untrustedCertificate(let host, let reason):
      "The certificate of \(host) is refused: \(reason). Name a certificate to trust with \(option("ca-file", swift: "TLSTrust.caFile")), "
        + "or skip the check with \(option("insecure", swift: "TLSTrust.insecure"))."
    case .tlsFailed(let address, let reason):
      "TLS with \(address) failed (\(reason)). If the server has no TLS, use ws://."
    case .unreadableCAFile(let path, let reason):
      "\(path.quoted) cannot be used as a CA file (\(reason)). Name a PEM certificate."
    case .notAWebSocket(let url, let status?):
      "\(url) answered with HTTP \(status), and not as a WebSocket. "
        + (status == 401 || status == 403
          ? "Check \(option("token", swift: "the token"))."
          : "Check the path, which is /room for Room, and /kurento-tree/websocket for Tree.")
    case .notAWebSocket(let url, nil):
      "\(url) did not answer as a WebSocket. Check the port, and whether it needs wss://."
    case .unusableCertificate(let reason):
      "The server's certificate cannot be used (\(reason)). Name a PEM certificate and its PEM key."
    case .cannotListen(let address, let reason):
      "Cannot listen on \(address) (\(reason)). Choose another address with \(option("listen", swift: "RoomServer.Configuration.listen")), or stop what uses this one."
    }
  }
}
