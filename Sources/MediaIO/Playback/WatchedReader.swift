import Basics

/// Reads a stored file through `FileCalls`, so that a read that hangs shows as stuck.
private final class WatchedReader: SourceReader {
  private let reader: any SourceReader
  private let path: String

  init(_ reader: any SourceReader, path: String) {
    self.reader = reader
    self.path = path
  }

  var summary: SourceSummary { reader.summary }

  func next(_ demand: DecodingDemand) throws(SourceError) -> SourceFrame? {
    try FileCalls.watch(path) { () throws(SourceError) in try reader.next(demand) }
  }
}

extension Source {
  /// Only a stored file is watched. A pipe, a device or a stream may rightly be silent.
  func openWatched(_ options: SourceOptions, interrupter: Interrupter) throws(SourceError) -> any SourceReader {
    guard FileCalls.watch(description, { isStoredFile }) else { return try open(options, interrupter: interrupter) }
    return try FileCalls.watch(description) { () throws(SourceError) in
      WatchedReader(try open(options, interrupter: interrupter), path: description)
    }
  }
}
