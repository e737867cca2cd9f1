/// Something that the console could not do: the cause, then the fix.
struct ConsoleError: Error, CustomStringConvertible {
  let description: String
  /// The log has a line for it already.
  var isLogged = false

  init(_ description: String, isLogged: Bool = false) {
    self.description = description
    self.isLogged = isLogged
  }
}

enum Stop: Error, CustomStringConvertible {
  /// Ctrl-C, which ends what is under way.
  case interrupted
  /// A signal, `:quit`, or the loss of the terminal, which end the console.
  case ended

  var description: String { "It was stopped before its end." }
}

/// "Did you mean …?" if something is close, and else the other fix.
func hint(for typed: String, among choices: [String], otherwise fix: String) -> String {
  typed.nearest(in: choices).map { "Did you mean \($0.quoted)?" } ?? fix
}
