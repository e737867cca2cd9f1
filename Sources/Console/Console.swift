import Basics
import Glibc
import PeerNet

/// A JSON-RPC client for a person at a terminal, or for a script, built at run time from an interface description.
package final class Console {
  package struct Options: Sendable {
    package enum Format: Sendable { case lines, full, json }

    package var endpoint: Endpoint
    /// Connects as the last time, in place of `endpoint`.
    package var resumes = false
    package var spec: String?
    /// A module to run, in place of reading commands.
    package var module: String?
    /// For the opening request and the module.
    package var values: [(name: String, text: String)] = []
    package var trust = TLSTrust.system
    package var token: String?
    package var timeout = Duration.seconds(10)
    package var format = Format.lines

    package init(endpoint: Endpoint) { self.endpoint = endpoint }
  }

  var options: Options
  let terminal: Terminal
  let log: MessageLog
  let session: Session
  let memory = Memory()
  /// Nil unless a person is typing.
  let editor: LineEditor?
  var description = Description()
  var isOpened = false
  /// What this server last accepted, secrets included, for connecting again.
  var openingValues: JSONObject?
  var scope = Scope()
  var transcript = Transcript()
  /// The last request that its description refused, for a bare `:force`.
  var refused: [Word]?

  var screen: Screen { terminal.screen }
  var manual: Manual { Manual(description: description, screen: screen) }
  /// A module never asks, so that it runs the same way in CI.
  var asker: LineEditor? { scope.depth == 0 ? editor : nil }

  private var prompt: String { session.isConnected ? "peerd> " : "peerd (not connected)> " }

  var completer: Completer {
    Completer(description: description) { [session] in
      let jobs = try? session.request("list", [:], quietly: true, within: .seconds(2)).get()["jobs"]?.array
      return jobs?.filter { $0["state"] != "ended" }.compactMap { $0["id"]?.plainText } ?? []
    }
  }

  /// libedit blocks, so the console has a thread of its own. Cancelling the task ends it.
  package static func run(_ options: Options) async throws {
    let waker = try Waker()
    try await withTaskCancellationHandler {
      try await withCheckedThrowingContinuation { continuation in
        // It reads descriptions, whose imports and types may nest deeply.
        startEssentialThread(named: "console", stackSize: 4 * defaultStackSize) {
          continuation.resume(with: Result { try Console(options, waker: waker).run() })
        }
      }
    } onCancel: {
      waker.end()
    }
  }

  private init(_ options: Options, waker: Waker) throws {
    self.options = options
    terminal = Terminal(waker: waker, takesKeys: options.module == nil)
    log = MessageLog(screen: terminal.screen, format: options.format)
    session = Session(terminal: terminal, log: log, timeout: options.timeout)
    editor = terminal.isInteractive ? try LineEditor(terminal) : nil
  }

  private func run() throws {
    defer {
      session.close()
      editor?.close()
    }
    let module = try options.module.map(Module.named)
    let values = options.values.map { Word(name: $0.name, value: Word.spelling($0.text)) }
    do {
      try start(with: values, forModule: module?.inputs.map(\.name) ?? [])
      if let module {
        try run(module, with: values.filter { word in module.inputs.contains { $0.name == word.name } })
      } else if let editor {
        try converse(through: editor)
      } else {
        try obeyPipe()
      }
    } catch is Stop where editor != nil {}
  }

  private func converse(through editor: LineEditor) throws {
    memory.loadHistory().forEach(editor.remember)
    log.add(.note, "Type help to begin. Ctrl-D leaves.")
    while true {
      do {
        guard let line = try editor.read(prompt: self.prompt, completing: completer.complete) else { return }
        remember(line)
        try execute(Word.split(line))
      } catch Stop.interrupted {
        continue
      } catch let error where !(error is Stop) {
        report(error)
      }
    }
  }

  /// Goes on after a failure, as a person would, and fails at the end.
  private func obeyPipe() throws {
    var failures = 0
    while let line = try terminal.nextLine() {
      do { try execute(Word.split(line.withoutByteOrderMark)) } catch is Stop { break } catch {
        report(error)
        failures += 1
      }
    }
    if failures > 0 { throw ConsoleError("\(failures) of the commands failed. The log marks them with ✗ or !.") }
  }

  func remember(_ line: String) {
    guard !line.isEmpty else { return }
    editor?.remember(line)
    memory.keep(line: line)
  }

  func report(_ error: any Error) {
    if (error as? ConsoleError)?.isLogged != true { log.add(.error, "\(error)") }
  }

  func execute(_ words: [Word]) throws {
    guard let first = words.first?.description, !first.hasPrefix("#") else { return }
    guard first.hasPrefix(":") || first == "help" else { return try call(words) }
    let command = try ConsoleCommand.matching(words)
    try command.run(self, Array(words.dropFirst()))
    if command.isSaved, scope.depth == 0 { transcript.add(words) }
  }
}
