import Foundation
import Testing

/// A folder for one test, in which FFmpeg's programs make and read files.
final class Scratch {
  let path = FileManager.default.temporaryDirectory.appending(path: "peerd test \(UUID())").path

  init() throws { try FileManager.default.createDirectory(atPath: path, withIntermediateDirectories: true) }

  deinit { try? FileManager.default.removeItem(atPath: path) }

  var names: [String] { ((try? FileManager.default.contentsOfDirectory(atPath: path)) ?? []).sorted() }

  @discardableResult
  func run(_ command: String) throws -> String {
    let (process, output) = (Process(), Pipe())
    (process.executableURL, process.currentDirectoryURL) = (URL(filePath: "/usr/bin/env"), URL(filePath: path))
    (process.arguments, process.standardOutput) = (command.split(separator: " ").map(String.init), output)
    process.standardInput = FileHandle.nullDevice
    try process.run()
    let text = String(decoding: output.fileHandleForReading.readDataToEndOfFile(), as: UTF8.self)
    process.waitUntilExit()
    try #require(process.terminationStatus == 0, "\(command)")
    return text
  }
}
