import Basics

enum Help {
  static var overview: String {
    """
    peerd puts files and cameras into WebRTC rooms, with no browser.

    Usage: peerd COMMAND [OPTIONS]

    \(Output.table(Main.commands.map { ["  " + $0.name, $0.summary] }))

    'peerd COMMAND --help' lists a command's options. To see it work, run 'peerd publish test'.

    """
  }

  static func text(for command: Command) -> String {
    let options = command.allSettings.map { setting in
      [
        "  --" + setting.name + (setting.value.map { " " + $0 } ?? ""),
        setting.help + (setting.isRepeatable ? "; repeatable" : ""),
      ]
    }
    return """
      \(command.summary).

      Usage: \(["peerd", command.name, command.operands, "[OPTIONS]"].filter { !$0.isEmpty }.joined(separator: " "))

      \(Output.table(options))

      Examples:
      \(command.examples.map { "  " + $0 }.joined(separator: "\n"))

      """
  }
}
