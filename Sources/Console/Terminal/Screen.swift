import Basics
import CEdit
import Glibc

/// Standard output. Lines appear above the foot, which is the line being typed or a progress bar.
final class Screen {
  enum Style: Int {
    case bold = 1
    case faint = 2
    case red = 31
    case green, yellow, blue
    case white = 37
  }

  struct Foot {
    /// How many rows the cursor is below the foot's first.
    let cursorRow: () -> Int
    let draw: () -> Void
  }

  let isTerminal = isatty(STDOUT_FILENO) == 1
  /// Whether escape sequences are understood.
  let isCapable: Bool
  private let hasColor: Bool
  private var foot: Foot?
  private var isFootDrawn = false
  private(set) var isClosed = false

  init() {
    edit_use_utf8()
    isCapable = isTerminal && environment("TERM") != "dumb"
    hasColor = isCapable && environment("NO_COLOR") == nil
  }

  var columns: Int { terminalWidth(of: STDOUT_FILENO) ?? 80 }

  /// Whatever the text holds, it reaches the terminal as text.
  func line(_ text: String = "", _ style: Style? = nil) { line([(text, style)]) }

  func line(_ spans: [(text: String, style: Style?)]) {
    hideFoot()
    let painted = spans.map { text, style in
      if hasColor, let style { "\u{1B}[\(style.rawValue)m\(text.printable)\u{1B}[0m" } else { text.printable }
    }
    write(painted.joined() + "\n")
  }

  /// Two columns. The second wraps at the screen's edge.
  func table(_ rows: [(term: String, meaning: String)]) {
    let width = min(rows.map(\.term.printable.columnCount).max() ?? 0, 34) + 2
    for (term, meaning) in rows {
      var lines = meaning.wrapped(to: isTerminal ? max(columns - width - 3, 20) : 120)[...]
      let gap = width - term.printable.columnCount
      line([("  " + term, .bold), (gap < 2 ? "" : lines.popFirst().map { "".padded(to: gap) + $0 } ?? "", nil)])
      for rest in lines { line("".padded(to: width + 2) + rest) }
    }
  }

  func paragraph(_ text: String, indent: String = "", _ style: Style? = nil) {
    for each in text.wrapped(to: max(columns - indent.count - 1, 20)) { line(indent + each, style) }
  }

  /// libedit draws its foot at first, and leaves it on the screen at the end.
  func adopt(_ drawn: Foot?) {
    foot = drawn
    isFootDrawn = drawn != nil
  }

  /// Replaces the live line. Nil removes it.
  func setStatus(_ text: String?) {
    guard isCapable else { return }
    hideFoot()
    foot = text.map { text in
      Foot(cursorRow: { 0 }, draw: { [unowned self] in write(text.printable.fitted(to: columns - 1)) })
    }
    showFoot()
  }

  func showFoot() {
    guard let foot, !isFootDrawn else { return }
    foot.draw()
    isFootDrawn = true
  }

  func hideFoot() {
    guard let foot, isFootDrawn else { return }
    let row = foot.cursorRow()
    write(isCapable ? "\r" + (row > 0 ? "\u{1B}[\(row)A" : "") + "\u{1B}[J" : "\n")
    isFootDrawn = false
  }

  private func write(_ text: String) {
    if !writeAll(text, to: STDOUT_FILENO) { isClosed = true }
  }
}

extension Unicode.Scalar {
  var columnCount: Int { Int(edit_width(value).magnitude) }
}

extension String {
  var columnCount: Int { unicodeScalars.reduce(0) { $0 + $1.columnCount } }

  func fitted(to columns: Int, ending: String = "…") -> String {
    guard columnCount > columns else { return self }
    var room = columns - ending.columnCount
    let kept = unicodeScalars.prefix { scalar in
      room -= scalar.columnCount
      return room >= 0
    }
    return String(kept) + ending
  }

}
