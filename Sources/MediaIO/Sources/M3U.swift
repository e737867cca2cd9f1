import Basics

/// A list of files or streams, one on each line.
enum M3U {
  static let maxBytes = 1 << 20
  static let maxEntries = 4096
  /// How many entries of a server's list are tried.
  static let maxServerEntries = 8

  static func isList(_ path: String) -> Bool { path.lowercased().hasSuffix(".m3u") }

  /// Nil for an HLS playlist, which has the same form but is one stream.
  static func entries(in bytes: [UInt8]) -> [String]? {
    // Old lists have titles in Latin-1, which do not matter here.
    let text = (try? decodeText(bytes)) ?? String(decoding: bytes, as: UTF8.self)
    let lines = text.split(whereSeparator: \.isNewline)
      .map(\.trimmed)
    return lines.contains { $0.hasPrefix("#EXT-X-") } ? nil : lines.filter { !$0.isEmpty && !$0.hasPrefix("#") }
  }

  /// Lists come from anywhere, so an entry is only ever a URL or an ordinary file, and never a program or a device.
  static func sources(inFile path: String, access: StreamAccess) throws(SourceError) -> [Source]? {
    let bytes: [UInt8]
    do {
      bytes = try InputFile(path).contents(atMost: maxBytes)
    } catch {
      guard case .system(let code) = error else { throw .notMedia(name: path, reason: error.description) }
      throw .cannotOpen(path: path, errno: code)
    }
    guard let entries = entries(in: bytes) else { return nil }
    guard (1...maxEntries).contains(entries.count) else {
      throw .streamUnavailable(name: path, reason: "A list needs from 1 to \(maxEntries) entries.")
    }
    let folder = path.lastIndex(of: "/").map { String(path[...$0]) } ?? ""
    return try entries.map { entry throws(SourceError) in
      let parts = URLParts(entry)
      if !parts.scheme.isEmpty, parts.scheme != "file" { return Source(.url(StreamURL(entry, access: access))) }
      let name = parts.scheme == "file" ? URLParts.unescaped(entry.dropFirst("file://".count)) : entry
      let file = Source.file(name.hasPrefix("/") ? name : folder + name)
      guard !entry.hasPrefix(Source.programPrefix), !isList(name), file.isStoredFile else {
        throw .streamUnavailable(
          name: path, reason: "A list may name only ordinary files and URLs. Take out \(withoutSecrets(entry).quoted).")
      }
      return file
    }
  }
}
