import Basics
import CFFmpeg
import Glibc

/// Runs a program, and reads the media that it writes to its standard output.
final class ProgramReader: SourceReader {
  var summary: SourceSummary { reader.summary }
  private let name: String
  private let reader: ContainerReader
  private let process: ChildProcess

  init(_ arguments: [String], name: String, options: SourceOptions, interrupter: Interrupter) throws(SourceError) {
    self.name = name
    let process = try ChildProcess(arguments, name: name, interrupter: interrupter)
    self.process = process
    do {
      interrupter.allow(ContainerReader.maxAnalysisTime)
      reader = try ContainerReader.pipe(process.output, name: name, options: options, interrupter: interrupter)
      interrupter.allow(nil)
    } catch {
      throw .cameraUnreachable(name: name, reason: "it wrote no media, and " + process.end())
    }
    reader.summary.comesInBursts = !reader.summary.isLive
    reader.summary.isLive = true
  }

  func next(_ demand: DecodingDemand) throws(SourceError) -> SourceFrame? {
    guard let frame = try reader.next(demand) else {
      throw .cameraUnreachable(name: name, reason: "it " + process.end())
    }
    return frame
  }

  /// Splits a command at spaces. Single or double quotes keep a word together, and nothing else is special.
  ///
  /// Nil if a quote is left open, or there is no word.
  static func arguments(in command: Substring) -> [String]? {
    var words: [String] = []
    var word: String?
    var quote: Character?
    for character in command {
      if character == quote {
        quote = nil
      } else if quote == nil, character == "'" || character == "\"" {
        quote = character
        word = word ?? ""
      } else if quote == nil, character.isWhitespace {
        if let finished = word.take() { words.append(finished) }
      } else {
        word = (word ?? "") + String(character)
      }
    }
    if let word { words.append(word) }
    return quote == nil && !words.isEmpty ? words : nil
  }
}

/// A program in a process group of its own, which ends when this object does.
private final class ChildProcess {
  private static let gracePeriod = Duration.seconds(1)
  private static let maxErrorBytes = 1024

  /// Whoever reads it closes it.
  let output: Int32
  private let id: pid_t
  private let interrupter: Interrupter
  /// The end of what it wrote to its standard error.
  private let errors = Monitor<(bytes: [UInt8], isComplete: Bool)>(([], false))
  private var ending: String?

  init(_ arguments: [String], name: String, interrupter: Interrupter) throws(SourceError) {
    let strings = arguments.map { strdup($0) }
    defer { for string in strings { free(string) } }
    var id: pid_t = 0
    var output: Int32 = -1
    var errorOutput: Int32 = -1
    let status = arguments.isEmpty ? ENOENT : shim_spawn(strings + [nil], &id, &output, &errorOutput)
    guard status == 0 else { throw .cannotOpen(path: name, errno: status) }
    self.id = id
    self.output = output
    self.interrupter = interrupter
    interrupter.onStop { [id] in kill(-id, SIGTERM) }
    do {
      try startThread(named: "stderr") { [errors, errorOutput] in Self.drain(errorOutput, into: errors) }
    } catch {
      close(output)
      close(errorOutput)
      throw .cameraUnreachable(name: name, reason: "\(error)")
    }
  }

  deinit { _ = end() }

  /// Ends the program if it still runs, and says how it ended.
  func end() -> String {
    if let ending { return ending }
    // One that has closed its output is usually about to exit, and its own status says more than a signal.
    let hasExited = waitForExit(within: .milliseconds(100))
    kill(-id, SIGTERM)
    _ = waitForExit(within: Self.gracePeriod)
    kill(-id, SIGKILL)
    interrupter.onStop(nil)
    var status: Int32 = 0
    while waitpid(id, &status, 0) < 0, errno == EINTR {}
    let signal = status & 0x7F
    var text =
      !hasExited ? "was stopped" : signal == 0 ? "ended with status \(status >> 8 & 0xFF)" : "died of signal \(signal)"
    if let line = lastErrorLine { text += " after saying \(line.quoted)" }
    ending = text
    return text
  }

  /// The process is not reaped, so that its id cannot pass to another before the group has been signalled.
  private func waitForExit(within limit: Duration) -> Bool {
    let deadline = Instant.now + limit
    while !shim_has_exited(id) {
      guard .now < deadline else { return false }
      usleep(10_000)
    }
    return true
  }

  private var lastErrorLine: String? {
    _ = errors.wait(until: .now + .milliseconds(100)) { $0.isComplete ? true : nil }
    let text = String(decoding: errors.read { $0.bytes }, as: UTF8.self)
    let lines = text.split(whereSeparator: \.isNewline).dropFirst(text.utf8.count < Self.maxErrorBytes ? 0 : 1)
    return lines.last?.split(separator: " ").map { $0.contains("://") ? withoutSecrets(String($0)) : String($0) }
      .joined(separator: " ")
  }

  private static func drain(_ descriptor: Int32, into errors: Monitor<(bytes: [UInt8], isComplete: Bool)>) {
    var chunk = [UInt8](repeating: 0, count: maxErrorBytes)
    while case let count = read(descriptor, &chunk, chunk.count), count > 0 || (count < 0 && errno == EINTR) {
      errors.updateQuietly { $0.bytes = ($0.bytes + chunk.prefix(max(0, count))).suffix(maxErrorBytes) }
    }
    close(descriptor)
    errors.update { $0.isComplete = true }
  }
}
