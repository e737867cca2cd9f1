import Basics
import Daemon
import PeerJobs

// Both are made from the commands' own declarations, so neither can fall behind.

extension Command {
  static let completion = Command(
    name: "completion", operands: "bash|zsh", summary: "Print the script for a shell's tab completion", settings: [],
    examples: ["source <(peerd completion bash)"]
  ) { settings, _ in
    guard [["bash"], ["zsh"]].contains(settings.operands) else {
      throw UsageError.required("A shell, 'bash' or 'zsh',")
    }
    return {
      Output.line((settings.operands == ["zsh"] ? "autoload -U bashcompinit && bashcompinit\n" : "") + completionScript)
    }
  }

  static let manual = Command(
    name: "manual", operands: "", summary: "Print the man page", settings: [], examples: ["peerd manual | man -l -"]
  ) { settings, _ in
    try settings.refuseOperands()
    return { Output.line(manPage) }
  }

  private static var completionScript: String {
    func words(_ key: String, _ words: [String]) -> String { "    \(key)) words='\(words.joined(separator: " "))' ;;" }
    let flags = Main.commands.map { words("\($0.name):-*", $0.allSettings.map { "--" + $0.name } + ["--help"]) }
    let parameters = ControlDescription.methods.map { method in
      words("ctl:*:\(method):*", ControlDescription.fields(of: method)?.map { $0.name + "=" } ?? [])
    }
    return """
      _peerd() {
        local words= typed=${COMP_WORDS[COMP_CWORD]} method=
        [[ $typed == = || ${COMP_WORDS[COMP_CWORD - 1]} == = ]] && return
        ((COMP_CWORD > 2)) && method=${COMP_WORDS[2]}
        case "$( ((COMP_CWORD > 1)) && echo "${COMP_WORDS[1]}"):$typed:$method:" in
      \(words(":*", Main.commands.map(\.name) + ["--help", "--version"]))
      \((flags + parameters).joined(separator: "\n"))
      \(words("ctl:*::", ControlDescription.methods))
      \(words("events:*", ControlDescription.notifications))
      \(words("config:*::", ["check"]))
        esac
        COMPREPLY=($(compgen -W "$words" -- "$typed"))
        [[ ${COMPREPLY[0]} == *= ]] && compopt -o nospace 2>/dev/null
        return 0
      }
      complete -o default -F _peerd peerd
      """
  }

  private static var manPage: String {
    func text(_ text: String) -> String { "\\&" + text.map { ["\\": "\\e", "-": "\\-"][$0] ?? String($0) }.joined() }
    let commands = Main.commands.map { command in
      let options = command.settings.map { ".TP\n\(text("--\($0.name) \($0.value ?? "")".trimmed))\n\(text($0.help))" }
      let lines = [".SS \(text("peerd \(command.name) \(command.operands)".trimmed))", text(command.summary + ".")]
      return (lines + options + [".PP", ".nf"] + command.examples.map(text) + [".fi"]).joined(separator: "\n")
    }
    return """
      .TH PEERD 1 "" "peerd \(Main.version)"
      .SH NAME
      peerd \\- put files and cameras into WebRTC rooms, and record them
      .SH SYNOPSIS
      peerd COMMAND [OPTIONS]
      .SH DESCRIPTION
      \(text("Every command takes --help, --json and --verbose. Results go to standard output, and logs to standard error."))
      .SH COMMANDS
      \(commands.joined(separator: "\n"))
      .SH EXIT STATUS
      0 when done, 1 on a failure, and 2 for wrong usage or config.
      .SH FILES
      The system's daemon reads /etc/peerd/peerd.yaml. The whole manual is in /usr/share/doc/peerd.
      """
  }
}
