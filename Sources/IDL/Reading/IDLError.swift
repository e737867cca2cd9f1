import Basics

/// A fault in a description, in the form that editors jump to.
package struct IDLError: Error, Sendable, Equatable, CustomStringConvertible {
  package let path: String
  /// Nil only if the file could not be read at all.
  package var place: Place?
  /// The cause, then the fix.
  package let message: String
  package var isWarning = false

  package struct Place: Sendable, Equatable {
    package let line: Int
    package let column: Int
  }

  package var location: String { path.printable + (place.map { ":\($0.line):\($0.column)" } ?? "") }
  package var description: String { "\(location): \(isWarning ? "warning" : "error"): \(message)" }
}

/// "Did you mean …?" if something is close, and else the other fix.
func suggestion(for typed: String, among choices: [String], otherwise fix: String) -> String {
  typed.nearest(in: choices).map { "Did you mean \($0.quoted)?" } ?? fix
}
