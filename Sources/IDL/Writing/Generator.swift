import Basics

/// Writes Swift and Markdown for a catalog, one file of each for each interface.
package struct Generator {
  package enum Access: String, CaseIterable {
    case `public`, `package`, `internal`
  }

  package typealias File = (name: String, text: String)

  static let mark = "Written by peerd-gen"

  let catalog: Catalog
  let names: TypeNames
  let category: String?
  /// With its trailing space, or empty.
  let access: String

  package init(_ catalog: Catalog, prefix: String = "", category: String? = nil, access: Access = .public) {
    self.catalog = catalog
    self.category = category
    names = TypeNames(catalog, prefix: prefix)
    self.access = access == .internal ? "" : access.rawValue + " "
  }

  package var swiftFiles: [File] {
    catalog.interfaces.flatMap { interface -> [File] in
      let stem = names(of: interface).file
      let types = interface.typeNames.compactMap { catalog.types[$0] }
      var main = opening(for: interface)
      for type in types {
        main.gap()
        if type.cases == nil { writeStruct(type, to: &main) } else { writeEnum(type, to: &main) }
        writeConversions(from: type, to: &main)
      }
      writeClient(for: interface, to: &main)
      writeServer(for: interface, to: &main)
      writeNotifications(for: interface, to: &main)
      guard let category else { return [(stem + ".swift", main.text)] }

      var coding = opening(for: interface)
      for type in types where type.cases == nil {
        coding.gap()
        coding.block("extension \(swiftType(.named(type.name))): JSONCodable") { writeCoding(type, to: &$0) }
      }
      return [(stem + ".swift", main.text), ("\(stem)+\(category).swift", coding.text)]
    }
  }

  package var referenceFiles: [File] {
    catalog.interfaces.map { ($0.name + ".md", Reference(catalog: catalog, interface: $0).text) }
  }

  /// For each interface that has JSON-RPC methods.
  package var openRPCFiles: [File] {
    catalog.interfaces.compactMap { interface in
      OpenRPCWriter(catalog: catalog, interface: interface).text.map { (interface.name + ".openrpc.json", $0) }
    }
  }

  /// Whether a file with this text is generated, and so may be replaced.
  package static func wrote(_ text: String) -> Bool { text.prefix(64).contains(mark) }

  func names(of interface: Interface) -> (file: String, client: String, server: String, notification: String) {
    names.interfaces[interface.name] ?? ("", "", "", "")
  }

  private func opening(for interface: Interface) -> Code {
    var code = Code()
    code.line("// \(Self.mark) from \(interface.fileName.printable). Change that file, and generate again.")
    code.gap()
    code.line("import Basics")
    let signatures = interface.methods.flatMap { $0.sections.map(\.type) + [$0.response].compactMap { $0 } }
    let used = signatures + interface.typeNames.flatMap { catalog.types[$0]?.fields ?? [] }.map(\.type)
    if used.contains(where: { [.scalar(.date), .scalar(.isodate), .scalar(.binary)].contains($0.innermost) }) {
      code.line("import FoundationEssentials")
    }
    return code
  }
}
