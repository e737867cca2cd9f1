import FoundationEssentials

/// The text of a file that a person saved: UTF-8, or UTF-16 with a byte order mark. The mark is dropped.
package func decodeText(_ bytes: [UInt8]) throws(InputFile.Failure) -> String {
  // No text starts like this, and Foundation traps on some files of four bytes that do.
  guard !bytes.starts(with: [0, 0]) else { throw .notText }
  // A shell that appends a line end to UTF-16 leaves half a code unit. Released versions open such files.
  let hasHalfUnit = !bytes.count.isMultiple(of: 2) && [[0xFF, 0xFE], [0xFE, 0xFF]].contains(bytes.prefix(2))
  // The call takes only a path. It would refuse a pipe, and read a file of any size.
  let copy = try MemoryFile(hasHalfUnit ? bytes.dropLast() : bytes)
  defer { withExtendedLifetime(copy) {} }
  var encoding = String.Encoding.utf8
  guard let text = try? String(contentsOfFile: copy.path, usedEncoding: &encoding) else { throw .notText }
  return text
}

extension String {
  /// For text that someone else decoded, such as a caller's string or a line from a socket.
  package var withoutByteOrderMark: String {
    unicodeScalars.first == "\u{FEFF}" ? String(unicodeScalars.dropFirst()) : self
  }
}
