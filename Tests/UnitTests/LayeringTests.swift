import Foundation
import Testing

/// SwiftPM lets a target import whatever happens to be built, so the table in docs/architecture.md is enforced here.
@Suite struct LayeringTests {
  private static let system: Set<String> = ["Glibc", "Synchronization", "FoundationEssentials"]

  /// Each row is: | `Target` | job | `Import`, `Import` |
  private static func documentedImports() throws -> [String: [String]] {
    let text = try String(contentsOf: repositoryRoot.appending(path: "docs/architecture.md"), encoding: .utf8)
    let rows = text.split(separator: "\n").filter { $0.hasPrefix("| `") }.map { $0.split(separator: "|") }
    return Dictionary(
      rows.map { row in (String(row[0].split(separator: "`")[1]), row[2].matches(of: /`(\w+)`/).map { String($0.1) }) }
    ) { $1 }
  }

  @Test func targetsImportOnlyWhatTheArchitectureAllows() throws {
    let table = try Self.documentedImports()
    func allowed(_ target: String) -> Set<String> {
      table[target, default: []].reduce([]) { $0.union(allowed($1)).union([$1]) }
    }
    let sources = repositoryRoot.appending(path: "Sources")
    let files = try FileManager.default.subpathsOfDirectory(atPath: sources.path).filter { $0.hasSuffix(".swift") }
    #expect(files.count > 50)
    for file in files {
      let target = String(file.prefix { $0 != "/" })
      let lines = try String(contentsOf: sources.appending(path: file), encoding: .utf8).split(separator: "\n")
      let imports = lines.filter { $0.hasPrefix("import ") || $0.hasPrefix("@_exported") }.map {
        String($0.split(separator: " ").last!)
      }
      #expect(
        table[target] != nil && Set(imports).isSubset(of: allowed(target).union(Self.system)),
        "\(file) imports \(imports)")
    }
  }
}
