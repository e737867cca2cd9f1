import Foundation
import Testing

/// SwiftPM lets a target import whatever happens to be built, so the table in docs/internals/architecture.md is enforced here.
@Suite struct LayeringTests {
  private static let system: Set<String> = ["Glibc", "Synchronization", "FoundationEssentials"]

  /// Each row is: | `Target` | job | `Import`, `Import` |
  private static func documentedImports() throws -> [String: [String]] {
    let text = try String(contentsOf: repositoryRoot.appending(path: "docs/internals/architecture.md"), encoding: .utf8)
    let rows = text.split(separator: "\n").filter { $0.hasPrefix("| `") }.map { $0.split(separator: "|") }
    return Dictionary(
      rows.map { row in (String(row[0].split(separator: "`")[1]), row[2].matches(of: /`(\w+)`/).map { String($0.1) }) }
    ) { $1 }
  }

  /// By their paths under Sources.
  private static func sourceFiles() throws -> [(path: String, lines: [Substring])] {
    let sources = repositoryRoot.appending(path: "Sources")
    let paths = try FileManager.default.subpathsOfDirectory(atPath: sources.path).filter { $0.hasSuffix(".swift") }
    #expect(paths.count > 50)
    return try paths.map { path in
      (
        path,
        try Data(contentsOf: sources.appending(path: path)).split(separator: UInt8(ascii: "\n")).map {
          Substring(decoding: $0, as: UTF8.self)
        }
      )
    }
  }

  /// The lines that have a flag in a string. A declaration that decodes settings is the command line's, and may.
  private static func linesWithFlags(in lines: [Substring]) -> [Substring] {
    // Docker's flag, and the separator of a multipart body.
    let notOurs = ["--pids-limit", "--\\(boundary)"]
    return lines.indices.filter { lines[$0].utf8.count { $0 == UInt8(ascii: "-") } >= 2 }.compactMap { index in
      let code = notOurs.reduce(String(lines[index])) { $0.replacing($1, with: "") }
      guard code.contains(/^[^\/]*".*--([a-z]|\\\()/) else { return nil }
      let start = lines[...index].lastIndex { $0.contains(/^ {0,2}([\w@()]+ )*(func |init\b|var |let )/) } ?? index
      return lines[start...index].contains { $0.contains(/Settings|UsageError/) } ? nil : lines[index]
    }
  }

  /// A program that uses the library has no flags. `option(_:swift:)` names an option for both.
  @Test func theLibrarySpellsNoFlag() throws {
    let commandLine = [
      "peerd/", "peerd-gen/", "Console/", "Daemon/", "Interfaces/Generated/", "PeerJobs/Settings/", "PeerJobs/Load/",
      "PeerJobs/Loopback/", "PeerJobs/Doctor/", "PeerJobs/Verdicts/",
    ]
    for (file, lines) in try Self.sourceFiles() where !commandLine.contains(where: file.hasPrefix) {
      #expect(Self.linesWithFlags(in: lines) == [], "in \(file)")
    }
  }

  @Test func aFlagIsFoundInAMessageAndNotInADecoderOrAComment() {
    let lines: [Substring] = [
      "  init(_ settings: Settings) throws {", #"    throw .conflict("--to", "--listen")"#, "  }",
      #"  /// As "--insecure" does."#, "  var description: String {", #"    "Pass --ca-file.""#,
      #"      + "Or set --\(name).""#,
    ]
    #expect(Self.linesWithFlags(in: lines) == Array(lines.suffix(2)))
  }

  @Test func targetsImportOnlyWhatTheArchitectureAllows() throws {
    let table = try Self.documentedImports()
    func allowed(_ target: String) -> Set<String> {
      table[target, default: []].reduce([]) { $0.union(allowed($1)).union([$1]) }
    }
    for (file, lines) in try Self.sourceFiles() {
      let target = String(file.prefix { $0 != "/" })
      let imports = lines.filter { $0.hasPrefix("import ") || $0.hasPrefix("@_exported") }.map {
        String($0.split(separator: " ").last!)
      }
      #expect(
        table[target] != nil && Set(imports).isSubset(of: allowed(target).union(Self.system)),
        "\(file) imports \(imports)")
    }
  }
}
