import Basics
import Glibc

/// One line for each message or remark, with the message kept for `:show`.
final class MessageLog {
  enum Kind: String {
    case note, request, success, notification, warning, error

    var look: (symbol: String, color: Screen.Style) {
      switch self {
      case .note: ("·", .white)
      case .request: ("→", .blue)
      case .success: ("✓", .green)
      case .notification: ("←", .yellow)
      case .warning: ("!", .yellow)
      case .error: ("✗", .red)
      }
    }
  }

  private struct Entry {
    let number: Int
    let time = wallClockTime()
    let kind: Kind
    let text: String
    let roundTrip: Duration?
    let wire: String?

    var message: JSONValue? { wire.map { NamedSecrets.masked((try? JSONValue(parsing: $0)) ?? .string($0)) } }
  }

  private static let maxLine = 2000

  private let screen: Screen
  private let format: Console.Options.Format
  private var entries = Recent<Entry>()
  private var count = 0

  init(screen: Screen, format: Console.Options.Format) {
    self.screen = screen
    self.format = format
  }

  func add(_ kind: Kind, _ title: String, _ detail: JSONValue? = nil, _ roundTrip: Duration? = nil, wire: String? = nil)
  {
    count += 1
    let parts = [
      NamedSecrets.masked(title), roundTrip.map { "(\($0.inMilliseconds.fixed(1)) ms)" },
      detail.map { Self.brief(NamedSecrets.masked($0), isProse: kind == .error) },
    ]
    let text = parts.compactMap { $0 }.filter { !$0.isEmpty }.joined(separator: " ").excerpt(Self.maxLine)
    let entry = Entry(number: count, kind: kind, text: text, roundTrip: roundTrip, wire: wire)
    entries.append(entry, size: wire?.utf8.count ?? 0)
    show(entry, inFull: format == .full)
  }

  func list(matching word: String) {
    for entry in entries.items where word.isEmpty || entry.text.lowercased().contains(word.lowercased()) {
      show(entry, inFull: false)
    }
  }

  /// With no number, the latest message.
  func open(_ number: Int?) throws(ConsoleError) {
    guard let entry = entries.items.last(where: { number == nil ? $0.wire != nil : $0.number == number }) else {
      throw ConsoleError("The log has no such entry. ':log' lists those that it keeps.")
    }
    show(entry, inFull: true)
  }

  private func show(_ entry: Entry, inFull: Bool) {
    guard format != .json else {
      let json: JSONValue = [
        "entry": JSONValue(entry.number), "time": JSONValue(entry.time.inSeconds, places: 3),
        "kind": .string(entry.kind.rawValue), "text": .string(entry.text),
        "roundTrip": JSONValue(entry.roundTrip?.inSeconds, places: 4), "message": entry.message ?? .null,
      ]
      return screen.line(json.terminalSafe)
    }
    var line = "\(Self.clock(entry.time)) \("#\(entry.number)".padded(to: 3)) \(entry.kind.look.symbol) \(entry.text)"
    // An error is never cut short, since its end says what to do.
    if screen.isTerminal, entry.wire != nil, entry.kind != .error {
      line = line.fitted(to: max(screen.columns, 60) - 1, ending: "… :show \(entry.number)")
    }
    screen.line(line, entry.kind.look.color)
    guard inFull else { return }
    for each in entry.message?.indentedLines(spelling: \.terminalSafe) ?? [] { screen.line(each) }
  }

  /// An object's members as they would be typed. Bulk, such as a file, leaves room for the others.
  private static func brief(_ value: JSONValue, isProse: Bool) -> String {
    if isProse, let text = value.string { return text }
    let members = value.object?.map { name, member in
      guard let text = member.string, text.utf8.count > 1000 else { return "\(name)=\(member)" }
      return "\(name)=\"\(text.excerpt(16))\" (\(text.utf8.count) bytes)"
    }
    return members?.joined(separator: " ") ?? value.description
  }

  private static func clock(_ time: Duration) -> String {
    var seconds = time_t(time.components.seconds)
    var local = tm()
    localtime_r(&seconds, &local)
    return [local.tm_hour, local.tm_min, local.tm_sec].map { $0.zeroPadded(to: 2) }.joined(separator: ":") + "."
      + (time.inNanoseconds / 1_000_000 % 1000).zeroPadded(to: 3)
  }
}

extension JSONValue {
  /// JSON that `printable` leaves as it is.
  var terminalSafe: String {
    description.unicodeScalars.reduce(into: "") { text, scalar in
      if scalar.isASCII || String(scalar).printable == String(scalar) {
        text.unicodeScalars.append(scalar)
      } else {
        text += "\\u" + scalar.value.zeroPadded(to: 4, radix: 16)
      }
    }
  }
}
