import Basics
import IDL

/// Asks for each parameter in turn, and gives the words that would have said the same on one line.
struct Form {
  private struct Slot {
    let path: String
    let shape: Shape
    var isRequired = false
    var help: String?
    var limits = Limits()
    var isItem = false

    func inner(_ step: String) -> String { path.isEmpty ? step : path + "." + step }
  }

  private enum Answer {
    case leftOut, stepIn
    case value(Word)
  }

  private static let legend = [
    ("Enter", "Leave it out, or take the value in [brackets]. A * marks what is required"),
    ("\"\"", "Send it empty"), ("+", "Step into a struct or an array"),
    (":done", "Skip the optional rest. ':omit' and ':force VALUE' break a rule on purpose"),
  ]

  private(set) var words: [Word] = []
  /// Whether something is wrong on purpose.
  private(set) var isForced = false

  private let editor: LineEditor
  private let screen: Screen
  private let completer: Completer
  private let suggestions: [Word]
  private var answers: [(path: String, word: Word?)] = []
  private var skipsOptional = false

  init(_ title: String, for shape: Shape, suggesting suggestions: [Word], editor: LineEditor, in console: Console)
    throws
  {
    self.editor = editor
    screen = console.screen
    completer = console.completer
    self.suggestions = suggestions
    screen.line(title, .bold)
    let nests = shape.fields?.contains { shape.child($0.name).isComposite } ?? true
    screen.table(Self.legend.filter { nests || $0.0 != "+" })
    let root = Slot(path: "", shape: shape)
    if shape.isComposite { try stepInto(root) } else { try ask(root) }
  }

  /// Shows what has a value, what is empty and what is left out, and asks whether to go on.
  func confirm() throws -> Bool {
    let width = answers.map(\.path.count).max() ?? 0
    for (path, word) in answers {
      let name = "  " + path.padded(to: width)
      switch word {
      case nil: screen.line("\(name)   left out", .faint)
      case let word? where word.value.isEmpty: screen.line("\(name) = (empty)")
      case let word?: screen.line([(name + " = ", nil), (word.holdsSecret ? "***" : word.value, .bold)])
      }
    }
    while true {
      switch try editor.read(prompt: "Send it? [Y/n] ", completing: { _ in Completion() })?.lowercased() {
      case "", "y", "yes": return true
      case nil, "n", "no": return false
      default: continue
      }
    }
  }

  @discardableResult
  private mutating func ask(_ slot: Slot) throws -> Bool {
    let suggestion = suggestions.first { $0.name == slot.path }
    let answer: Answer
    if skipsOptional, !slot.isRequired {
      answer = suggestion.map(Answer.value) ?? .leftOut
    } else {
      if let help = slot.help, !help.isEmpty { screen.paragraph(help, indent: "  ", .faint) }
      answer = try read(slot, suggestion: suggestion)
    }
    switch answer {
    case .leftOut:
      if !slot.isItem { answers.append((slot.path, nil)) }
      return false
    case .value(let word) where word.name == slot.inner("0"):
      add(word)
      try askItems(of: slot, from: 1)
    case .value(let word): add(word)
    case .stepIn:
      let before = words.count
      try stepInto(slot)
      if words.count == before { add(Word(name: slot.path, value: "")) }
    }
    return true
  }

  private mutating func add(_ word: Word) {
    words.append(word)
    answers.append((word.name ?? "params", word))
  }

  private mutating func stepInto(_ slot: Slot) throws {
    for field in slot.shape.fieldsByImportance {
      let shape = slot.shape.child(field.name)
      try ask(
        Slot(
          path: slot.inner(field.name), shape: shape, isRequired: field.isRequired, help: field.help(shape),
          limits: field.limits))
    }
    try askItems(of: slot, from: 0)
    while let mapped = slot.shape.mapped {
      let key = try line(prompt: "  A name in \(slot.path), or Enter to end: ", for: nil)
      if key.isEmpty { return }
      if Word.split(key + "=").map(\.name) == [key], !key.contains(".") {
        try ask(Slot(path: slot.inner(key), shape: mapped))
      } else {
        screen.line("  ✗ A name with spaces, dots or quotes needs the whole map written as JSON.", .red)
      }
    }
  }

  private mutating func askItems(of slot: Slot, from first: Int) throws {
    guard let element = slot.shape.element else { return }
    var index = first
    while try ask(Slot(path: slot.inner(String(index)), shape: element, isItem: true)) { index += 1 }
  }

  private mutating func read(_ slot: Slot, suggestion: Word?) throws -> Answer {
    let notes =
      slot.shape.name + (slot.shape.isComposite ? ", + steps in" : "") + (slot.isItem ? ", Enter ends the array" : "")
    let offer = suggestion.map { " [\($0.holdsSecret ? "***" : $0.value)]" } ?? ""
    let prompt = "  \(slot.path.isEmpty ? "params" : slot.path)\(slot.isRequired ? "*" : "") (\(notes))\(offer): "
    while true {
      let text = try line(prompt: prompt, for: slot)
      if text == ":done" { skipsOptional = true }
      do throws(ConsoleError) {
        return try interpret(text == ":done" ? "" : text, for: slot, suggestion: suggestion)
      } catch {
        screen.line("  ✗ \(error)", .red)
      }
    }
  }

  private mutating func interpret(_ text: String, for slot: Slot, suggestion: Word?) throws(ConsoleError) -> Answer {
    switch text {
    case "":
      if let suggestion { return .value(suggestion) }
      guard slot.isRequired else { return .leftOut }
      if slot.shape.isComposite { return .stepIn }
      throw ConsoleError("\(slot.path.quoted) is required. Give a value, or \"\" for an empty one.")
    case ":omit":
      isForced = isForced || slot.isRequired
      return .leftOut
    case "+" where slot.shape.isComposite: return .stepIn
    default: break
    }
    let isWrong = text.hasPrefix(":force ")
    let typed = isWrong ? text.dropFirst(7).trimmed : text
    if slot.shape.isBinary, !isWrong, typed != "\"\"" {
      return .value(Word(name: slot.path, value: Word.spelling(try LocalFile.reading(typed) { $0.path })))
    }
    var word = Word(name: "value", value: typed == "\"\"" ? "" : Word.spelling(typed))
    if let json = try? JSONValue(parsing: typed), json != "", isWrong || slot.shape.type != .scalar(.string) {
      word = Word(name: "value", isExact: isWrong || json.string != nil, value: json.terminalSafe)
    } else if typed.count > 2, typed.first == typed.last, typed.first == "\"" || typed.first == "'" {
      word.value = Word.spelling(Word(value: typed).literal)
    }
    let holder = Shape(fields: [Field(name: "value", type: slot.shape.type)], in: slot.shape.catalog)
    let value = try Arguments([word], as: holder, variables: Variables()).json["value"] ?? .null
    if !isWrong, value != .null || slot.isRequired,
      let fault = slot.shape.faults(in: value).first ?? slot.limits.faults(in: value).first
    {
      throw ConsoleError("\(fault.under(slot.path)). To send it anyway, put :force before it.")
    }
    isForced = isForced || isWrong
    let isFirstItem = slot.shape.element != nil && !word.isExact && !word.value.isEmpty && !word.value.hasPrefix("[")
    word.name = isFirstItem ? slot.inner("0") : slot.path.isEmpty ? nil : slot.path
    return .value(word)
  }

  private func line(prompt: String, for slot: Slot?) throws -> String {
    let text =
      if let slot, NamedSecrets.isSecret(name: slot.path), !slot.shape.isComposite {
        try editor.readHidden(prompt: prompt)
      } else {
        try editor.read(prompt: prompt) { [completer] typed in
          var completion = Completion(typed, among: slot.map { completer.values(for: $0.path, $0.shape, typed) } ?? [])
          completion.separator = ""
          return completion
        }
      }
    guard let text else { throw Stop.interrupted }
    return text
  }
}
