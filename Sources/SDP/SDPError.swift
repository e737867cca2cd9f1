import FoundationEssentials

/// Why a session description cannot be read or used.
public enum SDPError: LocalizedError, Equatable, CustomStringConvertible {
  case tooLarge(bytes: Int)
  case tooManySections
  case missingVersion
  case malformedLine(number: Int, text: String)
  case malformedCandidate(String)
  case missingAttribute(String)
  case invalidAttribute(name: String)
  case sectionsDiffer(offered: [String], answered: [String])
  case notBundled
  case noCommonMedia(supported: [String])

  /// The description, in English.
  public var errorDescription: String? { description }

  /// What went wrong, for a person to read.
  public var description: String {
    switch self {
    case .tooLarge(let bytes):
      "The SDP has \(bytes) bytes, and the limit is \(SessionDescription.maxSize). Offer fewer sections or codecs."
    case .tooManySections:
      "The SDP has more than \(SessionDescription.maxSections) media sections. Spread the tracks over more connections."
    case .missingVersion:
      "The SDP does not start with 'v=0'. Pass the description's own text, not JSON around it."
    case .malformedLine(let number, let text):
      "Line \(number) of the SDP is malformed: \(Self.excerpt(text)). Check that it arrived whole, with its line ends."
    case .malformedCandidate(let text):
      "The ICE candidate \(Self.excerpt(text)) is malformed. It should read like "
        + "'candidate:1 1 udp 2015363327 192.0.2.1 5000 typ host'."
    case .missingAttribute(let name):
      "The SDP has no 'a=\(name)' line, which WebRTC needs. Check that the other side is a WebRTC endpoint."
    case .invalidAttribute("mid"):
      "The offer repeats a mid, or leaves out or moves a section of the last one. Keep each section in its place, or "
        + "open a new connection."
    case .invalidAttribute(let name):
      "The SDP's 'a=\(name)' line has a value that is not allowed. Check that nothing rewrote it on the way."
    case .sectionsDiffer(let offered, let answered):
      "The answer has the sections \(Self.excerpt(answered.joined(separator: ", "))), and the offer had "
        + "\(Self.excerpt(offered.joined(separator: ", "))). Check that it answers this offer."
    case .notBundled:
      "The answer puts audio and video on separate transports. Turn on BUNDLE at the other side."
    case .noCommonMedia(let supported):
      "The two sides share no codec and direction. The other side has to take or send one of: "
        + supported.joined(separator: ", ") + "."
    }
  }

  private static func excerpt(_ text: String) -> String {
    "'"
      + text.unicodeScalars.prefix(80).map { $0.isASCII && $0.value >= 0x20 && $0.value < 0x7F ? String($0) : "?" }
      .joined() + "'"
  }
}
