import Basics

/// The DATA_CHANNEL_OPEN message (RFC 8832 §5.1).
package struct ChannelOpening: Sendable, Equatable {
  static let maxName = 1024
  static let messageType: UInt8 = 3
  static let acknowledgement: [UInt8] = [2]
  private static let headerLength = 12
  private static let unorderedFlag: UInt8 = 0x80
  private static let normalPriority: UInt16 = 256

  package let label: String
  package let options: DataChannel.Options

  package init(label: String, options: DataChannel.Options) throws(DataChannelError) {
    guard max(label.utf8.count, options.subprotocol.utf8.count) <= Self.maxName else {
      throw .nameTooLong(limit: Self.maxName)
    }
    self.label = label
    self.options = options
  }

  package init?(parsing bytes: [UInt8]) {
    let span = bytes.span
    guard span.byte(at: 0) == Self.messageType, let type = span.byte(at: 1),
      let parameter = span.bigEndian(UInt32.self, at: 4), let labelLength = span.bigEndian(UInt16.self, at: 8),
      let protocolLength = span.bigEndian(UInt16.self, at: 10),
      bytes.count >= Self.headerLength + Int(labelLength) + Int(protocolLength)
    else { return nil }
    var options = DataChannel.Options(isOrdered: type & Self.unorderedFlag == 0)
    switch type & ~Self.unorderedFlag {
    case 0: options.reliability = .reliable
    case 1: options.reliability = .retransmissions(parameter)
    case 2: options.reliability = .lifetime(milliseconds: parameter)
    default: return nil
    }
    let names = bytes.dropFirst(Self.headerLength)
    options.subprotocol = String(decoding: names.dropFirst(Int(labelLength)).prefix(Int(protocolLength)), as: UTF8.self)
    try? self.init(label: String(decoding: names.prefix(Int(labelLength)), as: UTF8.self), options: options)
  }

  package var bytes: [UInt8] {
    let (type, parameter): (UInt8, UInt32) =
      switch options.reliability {
      case .reliable: (0, 0)
      case .retransmissions(let count): (1, count)
      case .lifetime(let milliseconds): (2, milliseconds)
      }
    var bytes = [Self.messageType, type | (options.isOrdered ? 0 : Self.unorderedFlag)]
    bytes.append(bigEndian: Self.normalPriority)
    bytes.append(bigEndian: parameter)
    for name in [label, options.subprotocol] { bytes.append(bigEndian: UInt16(name.utf8.count)) }
    return bytes + label.utf8 + options.subprotocol.utf8
  }
}
