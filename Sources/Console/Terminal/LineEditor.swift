import Basics
import CEdit
import Glibc

/// Line editing, history and completion, on libedit.
final class LineEditor {
  static let historySize = 1000
  private static let maxChoicesShown = 200

  private let terminal: Terminal
  private let past: OpaquePointer
  private var handle: OpaquePointer?
  private var prompt = strdup("")
  private var complete: (String) -> Completion = { _ in Completion() }
  private var stop: (any Error)?
  private var columns: Int

  private var screen: Screen { terminal.screen }

  init(_ terminal: Terminal) throws(ConsoleError) {
    let failure = ConsoleError("libedit could not start. Check TERM, or pipe the commands in.")
    guard let past = edit_open_history(Int32(Self.historySize)) else { throw failure }
    self.terminal = terminal
    self.past = past
    columns = terminal.screen.columns
    handle = edit_open(
      Unmanaged.passUnretained(self).toOpaque(), past, { LineEditor.owner(of: $0).prompt },
      { LineEditor.owner(of: $0).nextKey(into: $1) }, { handle, _ in LineEditor.owner(of: handle).completeWord() })
    guard handle != nil else { throw failure }
  }

  /// Gives the terminal its modes back.
  func close() {
    handle.take().map(el_end)
    terminal.restore()
  }

  deinit {
    history_end(past)
    free(prompt)
  }

  func remember(_ line: String) { edit_remember(past, line) }

  /// Nil after Ctrl-D. The prompt is worked out again after each message, which may have changed it.
  func read(prompt text: @autoclosure @escaping () -> String, completing complete: @escaping (String) -> Completion)
    throws -> String?
  {
    self.complete = complete
    setPrompt(text())
    followResize()
    let redraw = {
      self.setPrompt(text())
      edit_redraw(self.handle)
    }
    screen.adopt(.init(cursorRow: { self.cursorRow }, draw: redraw))
    defer { screen.adopt(nil) }
    var count: Int32 = 0
    if let line = el_gets(handle, &count), stop == nil { return String(cString: line).trimmed }
    if let stop = stop.take() { throw stop }
    screen.line(text())
    return nil
  }

  /// Reads a secret, and shows a star for each character.
  func readHidden(prompt: String) throws -> String? {
    var text = ""
    func shown() -> String { prompt + String(repeating: "*", count: min(text.count, 32)) }
    defer {
      screen.setStatus(nil)
      screen.line(shown())
    }
    if !screen.isCapable { screen.line(prompt) }
    while true {
      screen.setStatus(shown())
      switch try terminal.nextKey() {
      case nil, "\u{4}": return nil
      case "\r", "\n": return text
      case "\u{7F}", "\u{8}": _ = text.popLast()
      case "\u{15}": text = ""
      case let key? where text.utf8.count < Terminal.maxLine: text.unicodeScalars.append(key)
      default: break
      }
    }
  }

  private func setPrompt(_ text: String) {
    free(prompt)
    prompt = strdup(text.printable)
  }

  private static func owner(of handle: OpaquePointer?) -> LineEditor {
    Unmanaged<LineEditor>.fromOpaque(edit_owner(handle)).takeUnretainedValue()
  }

  private var typed: (beforeCursor: String, whole: String) {
    guard let line = el_wline(handle)?.pointee, let start = line.buffer else { return ("", "") }
    func text(upTo end: UnsafePointer<wchar_t>) -> String {
      String(decoding: UnsafeBufferPointer(start: start, count: end - start).map { UInt32($0) }, as: UTF32.self)
    }
    return (text(upTo: line.cursor), text(upTo: line.lastchar))
  }

  /// As libedit lays a line out: a control character is `^X`, and a wide one is never split.
  private var cursorRow: Int {
    var row = 0
    var column = 0
    for scalar in (String(cString: prompt!) + typed.beforeCursor).unicodeScalars {
      let width = scalar == "\t" ? 8 - column % 8 : scalar.value < 0x20 ? 2 : scalar.columnCount
      if scalar.value >= 0x20, column + width > columns {
        row = row + 1
        column = 0
      }
      column += width
      if column >= columns {
        row = row + 1
        column = column - columns
      }
    }
    return row
  }

  private func followResize() {
    guard screen.columns != columns else { return }
    // Terminals wrap the line again at their new width.
    columns = screen.columns
    screen.hideFoot()
    el_resize(handle)
    screen.showFoot()
  }

  private func nextKey(into slot: UnsafeMutablePointer<wchar_t>?) -> Int32 {
    guard stop == nil else { return 0 }
    do {
      guard let key = try terminal.nextKey() else { throw Stop.ended }
      followResize()
      slot?.pointee = wchar_t(key.value)
      return 1
    } catch {
      stop = error
      screen.line(
        String(cString: prompt!) + typed.whole.prefix { $0 != "\n" } + (error as? Stop == .interrupted ? "^C" : ""))
      return 0
    }
  }

  private func completeWord() -> UInt8 {
    let completion = complete(typed.beforeCursor)
    guard let replacement = completion.replacement else { return UInt8(CC_REFRESH_BEEP) }
    if completion.choices.count > 1 { list(completion.labels) }
    screen.showFoot()
    el_deletestr(handle, Int32(clamping: completion.typed.unicodeScalars.count))
    el_insertstr(handle, replacement)
    return UInt8(CC_REFRESH)
  }

  private func list(_ labels: [String]) {
    let shown = labels.prefix(Self.maxChoicesShown).map(\.printable)
    let width = (shown.map(\.count).max() ?? 0) + 2
    let perRow = max(1, columns / width)
    for start in stride(from: 0, to: shown.count, by: perRow) {
      screen.line(shown[start...].prefix(perRow).map { $0.padded(to: width) }.joined().trimmed)
    }
    if labels.count > shown.count { screen.line("… and \(labels.count - shown.count) more") }
  }
}
