/// What Tab can make of the end of a line.
struct Completion {
  /// The text before the cursor that a choice replaces.
  var typed = ""
  var choices: [String] = []
  /// How a choice is written on the line.
  var spell: (String) -> String = { $0 }
  var separator = " "

  /// The one choice, or as much as all of them share.
  var replacement: String? {
    guard let first = choices.first else { return nil }
    let shared = choices.reduce(first) { String(zip($0, $1).prefix { $0 == $1 }.map(\.0)) }
    let goesOn = choices.count > 1 || first.last.map("/=.".contains) == true
    return shared.isEmpty ? typed : spell(shared) + (goesOn ? "" : separator)
  }

  /// Paths are listed without their folder.
  var labels: [String] {
    choices.map { choice in choice.dropLast().lastIndex(of: "/").map { String(choice[$0...].dropFirst()) } ?? choice }
  }
}

extension Completion {
  init(_ typed: String, among all: [String]) {
    self.init(typed: typed, choices: Set(all.filter { $0.hasPrefix(typed) && $0 == $0.printable }).sorted())
  }
}
