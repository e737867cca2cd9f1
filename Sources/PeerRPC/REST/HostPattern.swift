import CMedia
import PeerNet

/// A host's name or IP address, or `*.DOMAIN` for every name that ends in `.DOMAIN`. The port plays no part.
public struct HostPattern: Sendable, Hashable {
  private let name: String
  private let isWildcard: Bool

  /// Nil for anything else, such as a URL, a port, or a wildcard over a whole top-level domain.
  public init?(_ text: String) {
    isWildcard = text.hasPrefix("*.")
    let isBracketed = text.hasPrefix("[") && text.hasSuffix("]")
    name = (isBracketed ? text.dropFirst().dropLast() : text.dropFirst(isWildcard ? 2 : 0)).lowercased()
    if !isWildcard, g_hostname_is_ip_address(name) != 0 { return }
    let labels = name.split(separator: ".", omittingEmptySubsequences: false)
    let isName = labels.allSatisfy { label in
      !label.isEmpty && label.allSatisfy { $0.isASCII && ($0.isLetter || $0.isNumber || $0 == "-" || $0 == "_") }
    }
    // A name that ends in a number would be part of an IP address.
    guard isName, !isBracketed, labels.count >= (isWildcard ? 2 : 1), labels.last?.allSatisfy(\.isNumber) == false
    else { return nil }
  }

  /// `host` is in lower case, as `WebURL` has it.
  package func matches(_ host: String) -> Bool { isWildcard ? host.hasSuffix("." + name) : host == name }
}
