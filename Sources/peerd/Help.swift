import Basics
import Glibc
import PeerJobs

enum Help {
  private static let usualWidth = 80
  private static let widths = 50...110
  /// A longer term has its meaning on the next line.
  private static let maxTermWidth = 26

  static var overview: String {
    """
    peerd puts files and cameras into WebRTC rooms, with no browser.

    Usage: peerd COMMAND [OPTIONS]

    \(list(Main.commands.map { ($0.name, $0.summary) }))

    \(paragraph("'peerd COMMAND --help' lists a command's options. To see it work, run 'peerd publish test'."))

    """
  }

  static func text(for command: Command) -> String {
    let usage = ["peerd", command.name, command.operands, "[OPTIONS]"].filter { !$0.isEmpty }.joined(separator: " ")
    let options = groups(of: command).map { title, settings in
      title + ":\n" + list(settings.map { (term(for: $0), $0.help + ($0.isRepeatable ? "; repeatable" : "")) })
    }
    let examples = "Examples:\n" + command.examples.map(example).joined(separator: "\n")
    return ([paragraph(command.summary + "."), "Usage: " + usage] + options + [examples]).joined(separator: "\n\n")
      + "\n"
  }

  static func list(_ rows: [(term: String, meaning: String)]) -> String {
    let column = (rows.map(\.term.count).filter { $0 <= maxTermWidth }.max() ?? maxTermWidth) + 4
    return rows.flatMap { term, meaning -> [String] in
      var lines = meaning.wrapped(to: width - column)[...]
      let start = "  " + term
      let first = term.count > maxTermWidth ? start : start.padded(to: column) + (lines.popFirst() ?? "")
      return [first] + lines.map { "".padded(to: column) + $0 }
    }.joined(separator: "\n")
  }

  private static var width: Int {
    let columns = terminalWidth(of: STDOUT_FILENO) ?? environment("COLUMNS").flatMap { Int($0) }
    return min(max(columns ?? usualWidth, widths.lowerBound), widths.upperBound)
  }

  /// The options that matter most, then the command's own, and then those that it shares with others.
  private static func groups(of command: Command) -> [(title: String, settings: [Setting])] {
    guard !command.mainOptions.isEmpty else { return [("Options", command.allSettings)] }
    var rest = command.allSettings
    func take(_ names: [String]) -> [Setting] {
      names.compactMap { name in rest.firstIndex { $0.name == name }.map { rest.remove(at: $0) } }
    }
    let main = take(command.mainOptions)
    let shared = Setting.groups.map { (title: $0.title, settings: take($0.settings.map(\.name))) }
    let general = take([Setting.mediaThreads, Command.json, Command.verbose].map(\.name))
    return ([("Main options", main), ("More options", rest)] + shared + [("General", general)]).filter { !$0.1.isEmpty }
  }

  private static func term(for setting: Setting) -> String {
    "--" + setting.name + (setting.value.map { " " + $0 } ?? "")
  }

  private static func paragraph(_ text: String) -> String { text.wrapped(to: width).joined(separator: "\n") }

  /// Broken between options, in a way that a shell still takes.
  private static func example(_ command: String) -> String {
    let continuation = " \\"
    var lines: [String] = []
    for part in command.replacing(" --", with: "\n--").split(separator: "\n") {
      if let last = lines.last, last.count + 1 + part.count + continuation.count <= width {
        lines[lines.count - 1] += " " + part
      } else {
        lines.append((lines.isEmpty ? "  " : "    ") + part)
      }
    }
    return lines.joined(separator: continuation + "\n")
  }
}
