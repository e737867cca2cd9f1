import Basics
import IDL

struct Failure: Error, CustomStringConvertible {
  let description: String

  init(_ description: String) { self.description = description }
}

struct Options {
  static let help = """
    peerd-gen writes Swift types, clients and servers from interface descriptions.

    Usage: peerd-gen [OPTIONS] IDL...

      -o, --output FOLDER  Where the Swift files go (default: gen-swift)
      --prefix P           Start the name of every type with P
      --category C         Put the coding members into NAME+C.swift
      --access LEVEL       public, package or internal (default: public)
      --reference FOLDER   Also write a Markdown reference there
      --openrpc FOLDER     Also write the JSON-RPC methods there, as OpenRPC
      --embed NAME         Also write an enum NAME that holds the descriptions' text

    Examples:
      peerd-gen -o Sources/App Places.json
      peerd-gen --prefix GP --category Coding --reference docs Places.json Billing.json

    """
  private static let names = ["--output", "--prefix", "--category", "--access", "--reference", "--openrpc", "--embed"]

  private(set) var paths: [String] = []
  private(set) var access = Generator.Access.public
  private var values: [String: String] = [:]

  var output: String { values["--output"] ?? "gen-swift" }
  var prefix: String { values["--prefix"] ?? "" }
  var category: String? { values["--category"] }
  var reference: String? { values["--reference"] }
  var openRPC: String? { values["--openrpc"] }
  var embedding: String? { values["--embed"] }

  init(_ arguments: [String]) throws(Failure) {
    var rest = arguments[...]
    while let argument = rest.popFirst(), argument != "--" {
      guard argument.hasPrefix("-") else {
        paths.append(argument)
        continue
      }
      let typed = String(argument.prefix { $0 != "=" })
      let name = typed == "-o" ? "--output" : typed
      guard Self.names.contains(name) else {
        let fix = name.nearest(in: Self.names).map { "Did you mean '\($0)'?" } ?? "See --help."
        throw Failure("There is no option \(name.quoted). \(fix)")
      }
      let value = typed == argument ? rest.popFirst() : String(argument.dropFirst(typed.count + 1))
      guard let value, !value.isEmpty, !value.hasPrefix("--") else {
        throw Failure("\(typed) needs a value. See --help.")
      }
      guard values.updateValue(value, forKey: name) == nil else { throw Failure("\(typed) is given twice. Keep one.") }
    }
    paths += rest
    try check()
  }

  private mutating func check() throws(Failure) {
    guard !paths.isEmpty else { throw Failure("No description is named. Give at least one IDL file, or see --help.") }
    for name in ["--prefix", "--category", "--embed"] {
      guard let value = values[name] else { continue }
      guard value.first?.isLetter == true, value.allSatisfy({ $0.isASCII && ($0.isLetter || $0.isNumber || $0 == "_") })
      else { throw Failure("\(name) cannot be \(value.quoted). Give letters and digits, and start with a letter.") }
    }
    guard let text = values["--access"] else { return }
    guard let level = Generator.Access(rawValue: text.lowercased()) else {
      throw Failure("--access cannot be \(text.quoted). Give public, package or internal.")
    }
    access = level
  }
}
