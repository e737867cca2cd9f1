import Basics

/// WebSocket frames (RFC 6455 §5).
///
/// libsoup 3.2 limits single frames only, and reads for as long as the sender keeps up, so a peer could fill the memory.
package struct WebSocketFraming {
  package enum Message: Equatable, Sendable {
    case text(String)
    case ping([UInt8])
    case pong([UInt8])
    case close(code: UInt16?)
  }

  /// The raw value is the close code that tells the peer.
  package enum Violation: UInt16, Error {
    case malformed = 1002
    case binary = 1003
    case notUTF8 = 1007
    case tooLarge = 1009
  }

  private let isClient: Bool
  private let largestMessage: Int
  private var input: [UInt8] = []
  private var fragments: [UInt8]?
  /// Set once the peer has broken the protocol, after which nothing more is read.
  package private(set) var violation: Violation?

  package init(isClient: Bool, largestMessage: Int) {
    (self.isClient, self.largestMessage) = (isClient, largestMessage)
  }

  /// The messages that are now whole, up to any violation.
  package mutating func receive(_ bytes: [UInt8]) -> [Message] {
    guard violation == nil else { return [] }
    input += bytes
    var (messages, offset) = ([Message](), 0)
    do {
      while let (flags, payload) = try frame(at: &offset) {
        if let message = try message(flags: flags, payload: payload) { messages.append(message) }
      }
    } catch {
      violation = error
    }
    input.removeFirst(offset)
    return messages
  }

  package func encode(_ message: Message) -> [UInt8] {
    let (opcode, payload): (UInt8, [UInt8]) =
      switch message {
      case .text(let text): (1, Array(text.utf8))
      case .close(let code): (8, code.map { [UInt8($0 >> 8), UInt8($0 & 0xFF)] } ?? [])
      case .ping(let bytes): (9, bytes)
      case .pong(let bytes): (10, bytes)
      }
    let length = payload.count < 126 ? UInt8(payload.count) : payload.count <= 0xFFFF ? 126 : 127
    var frame = [0x80 | opcode, (isClient ? 0x80 : 0) | length]
    if length == 126 { frame.append(bigEndian: UInt16(payload.count)) }
    if length == 127 { frame.append(bigEndian: UInt64(payload.count)) }
    guard isClient else { return frame + payload }
    let mask = (0..<4).map { _ in UInt8.random(in: 0...255) }
    return frame + mask + payload.enumerated().map { $1 ^ mask[$0 & 3] }
  }

  private func frame(at offset: inout Int) throws(Violation) -> (flags: UInt8, payload: [UInt8])? {
    let bytes = input.span
    guard let flags = bytes.byte(at: offset), let second = bytes.byte(at: offset + 1) else { return nil }
    let isControl = flags & 0x08 != 0
    guard flags & 0x70 == 0, (second & 0x80 == 0) == isClient, !isControl || (flags & 0x80 != 0 && second & 0x7F < 126)
    else { throw .malformed }
    let (stated, lengthSize): (UInt64?, Int) =
      switch second & 0x7F {
      case 126: (bytes.bigEndian(UInt16.self, at: offset + 2).map(UInt64.init), 2)
      case 127: (bytes.bigEndian(UInt64.self, at: offset + 2), 8)
      case let short: (UInt64(short), 0)
      }
    guard let stated else { return nil }
    guard isControl || stated <= largestMessage - (fragments?.count ?? 0) else { throw .tooLarge }
    let start = offset + 2 + lengthSize + (isClient ? 0 : 4)
    guard start + Int(stated) <= input.count else { return nil }
    offset = start + Int(stated)
    let payload = input[start..<offset]
    return (flags, isClient ? Array(payload) : payload.enumerated().map { $1 ^ input[start - 4 + ($0 & 3)] })
  }

  private mutating func message(flags: UInt8, payload: [UInt8]) throws(Violation) -> Message? {
    switch flags & 0x0F {
    case 0 where fragments != nil: fragments? += payload
    case 1 where fragments == nil: fragments = payload
    case 2: throw .binary
    case 8: return .close(code: payload.span.bigEndian(UInt16.self, at: 0))
    case 9: return .ping(payload)
    case 10: return .pong(payload)
    default: throw .malformed
    }
    guard flags & 0x80 != 0, let whole = fragments.take() else { return nil }
    guard let text = String(validating: whole, as: UTF8.self) else { throw .notUTF8 }
    return .text(text)
  }
}
