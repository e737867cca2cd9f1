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

  private enum Opcode: UInt8 {
    case continuation = 0
    case text = 1
    case binary = 2
    case close = 8
    case ping = 9
    case pong = 10
  }

  // The first byte of a frame.
  private static let finalBit: UInt8 = 0x80
  private static let reservedBits: UInt8 = 0x70
  private static let opcodeBits: UInt8 = 0x0F
  private static let controlBit: UInt8 = 0x08
  // The second byte. A length of 126 or 127 means that the real one follows, in 2 or 8 bytes.
  private static let maskBit: UInt8 = 0x80
  private static let lengthBits: UInt8 = 0x7F

  private let isClient: Bool
  private let maxMessageSize: Int
  private var input: [UInt8] = []
  private var fragments: [UInt8]?
  /// Set once the peer has broken the protocol, after which nothing more is read.
  package private(set) var violation: Violation?

  package init(isClient: Bool, maxMessageSize: Int) {
    self.isClient = isClient
    self.maxMessageSize = maxMessageSize
  }

  /// The messages that are now whole, up to any violation.
  package mutating func receive(_ bytes: [UInt8]) -> [Message] {
    guard violation == nil else { return [] }
    input += bytes
    var messages: [Message] = []
    var offset = 0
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
    let (opcode, payload): (Opcode, [UInt8]) =
      switch message {
      case .text(let text): (.text, Array(text.utf8))
      case .close(let code): (.close, code.map { [UInt8($0 >> 8), UInt8($0 & 0xFF)] } ?? [])
      case .ping(let bytes): (.ping, bytes)
      case .pong(let bytes): (.pong, bytes)
      }
    let length = payload.count < 126 ? UInt8(payload.count) : payload.count <= 0xFFFF ? 126 : 127
    var frame = [Self.finalBit | opcode.rawValue, (isClient ? Self.maskBit : 0) | length]
    if length == 126 { frame.append(bigEndian: UInt16(payload.count)) }
    if length == 127 { frame.append(bigEndian: UInt64(payload.count)) }
    guard isClient else { return frame + payload }
    let mask = (0..<4).map { _ in UInt8.random(in: 0...255) }
    return frame + mask + payload.enumerated().map { $1 ^ mask[$0 & 3] }
  }

  private func frame(at offset: inout Int) throws(Violation) -> (flags: UInt8, payload: [UInt8])? {
    let bytes = input.span
    guard let flags = bytes.byte(at: offset), let second = bytes.byte(at: offset + 1) else { return nil }
    let isControl = flags & Self.controlBit != 0
    let isMasked = second & Self.maskBit != 0
    let shortLength = second & Self.lengthBits
    // Only a client masks what it sends, and a control frame is short and never fragmented.
    guard flags & Self.reservedBits == 0, isMasked != isClient else { throw .malformed }
    guard !isControl || (flags & Self.finalBit != 0 && shortLength < 126) else { throw .malformed }
    let (stated, lengthSize): (UInt64?, Int) =
      switch shortLength {
      case 126: (bytes.bigEndian(UInt16.self, at: offset + 2).map(UInt64.init), 2)
      case 127: (bytes.bigEndian(UInt64.self, at: offset + 2), 8)
      default: (UInt64(shortLength), 0)
      }
    guard let stated else { return nil }
    guard isControl || stated <= maxMessageSize - (fragments?.count ?? 0) else { throw .tooLarge }
    let start = offset + 2 + lengthSize + (isClient ? 0 : 4)
    guard start + Int(stated) <= input.count else { return nil }
    offset = start + Int(stated)
    let payload = input[start..<offset]
    return (flags, isClient ? Array(payload) : payload.enumerated().map { $1 ^ input[start - 4 + ($0 & 3)] })
  }

  private mutating func message(flags: UInt8, payload: [UInt8]) throws(Violation) -> Message? {
    switch Opcode(rawValue: flags & Self.opcodeBits) {
    case .continuation where fragments != nil: fragments? += payload
    case .text where fragments == nil: fragments = payload
    case .binary: throw .binary
    case .close: return .close(code: payload.span.bigEndian(UInt16.self, at: 0))
    case .ping: return .ping(payload)
    case .pong: return .pong(payload)
    default: throw .malformed
    }
    guard flags & Self.finalBit != 0, let whole = fragments.take() else { return nil }
    guard let text = String(validating: whole, as: UTF8.self) else { throw .notUTF8 }
    return .text(text)
  }
}
