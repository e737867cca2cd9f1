/// The hash of a DTLS certificate (RFC 8122 §5).
package struct Fingerprint: Sendable, Equatable, CustomStringConvertible {
  /// Weakest first.
  package enum Algorithm: String, Sendable, CaseIterable {
    case sha1 = "sha-1"
    case sha224 = "sha-224"
    case sha256 = "sha-256"
    case sha384 = "sha-384"
    case sha512 = "sha-512"

    var byteCount: Int { self == .sha1 ? 20 : (Int(rawValue.suffix(3)) ?? 0) / 8 }
  }

  package var algorithm: Algorithm
  package var digest: [UInt8]

  package init(algorithm: Algorithm, digest: [UInt8]) {
    self.algorithm = algorithm
    self.digest = digest
  }

  init?(_ attribute: String) {
    let words = attribute.words
    guard words.count == 2, let algorithm = Algorithm(rawValue: words[0].lowercased()) else { return nil }
    let pairs = words[1].split(separator: ":")
    let digest = pairs.compactMap { UInt8($0, radix: 16) }
    guard digest.count == pairs.count, digest.count == algorithm.byteCount else { return nil }
    self.init(algorithm: algorithm, digest: digest)
  }

  package var description: String {
    algorithm.rawValue + " "
      + digest.map { ($0 < 16 ? "0" : "") + String($0, radix: 16, uppercase: true) }.joined(separator: ":")
  }

  /// Only the strongest hash that a peer lists counts (RFC 8122 §5.1).
  static func strongest(of attributes: [String]) -> [Fingerprint] {
    let all = attributes.prefix(32).compactMap(Fingerprint.init)
    let best = all.map(\.digest.count).max()
    return all.filter { $0.digest.count == best }
  }
}
