/// One message on one stream of an association.
package struct SCTPMessage {
  /// The payload protocol identifiers of RFC 8831 §8.
  package enum Kind: UInt32, CaseIterable {
    case control = 50
    case text = 51
    case binary = 53
    case emptyText = 56
    case emptyBinary = 57
  }

  /// The most bytes in a message, either way.
  package static let largest = 256 << 10

  package var stream: UInt16
  package var kind: Kind
  package var bytes: [UInt8]
  package var isOrdered = true
  var reliability = DataChannel.Reliability.reliable

  package init(stream: UInt16, kind: Kind, bytes: [UInt8]) {
    self.stream = stream
    self.kind = kind
    self.bytes = bytes
  }

  /// SCTP cannot carry an empty message, so one byte stands in for it (RFC 8831 §6.6).
  init(_ message: DataChannel.Message, stream: UInt16) {
    switch message {
    case .text(""): self.init(stream: stream, kind: .emptyText, bytes: [0])
    case .binary([]): self.init(stream: stream, kind: .emptyBinary, bytes: [0])
    case .text(let text): self.init(stream: stream, kind: .text, bytes: Array(text.utf8))
    case .binary(let bytes): self.init(stream: stream, kind: .binary, bytes: bytes)
    }
  }

  /// Nil for a control message.
  var content: DataChannel.Message? {
    switch kind {
    case .control: nil
    case .text: .text(String(decoding: bytes, as: UTF8.self))
    case .binary: .binary(bytes)
    case .emptyText: .text("")
    case .emptyBinary: .binary([])
    }
  }
}
