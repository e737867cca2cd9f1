import Basics
import IDL
import Interfaces
import PeerNet
import PeerRPC

/// The JSON-RPC methods of an interface description and its imports.
struct Description {
  private static let maxFile = 4 << 20

  private(set) var catalog = Catalog()
  /// What a client can send.
  private(set) var methods: [Method] = []
  private(set) var notifications: [Method] = []

  /// No description, so nothing is checked.
  init() {}

  private init(_ path: String, open: OpenDescription) throws {
    catalog = try Self.read(path, open: open)
    let all = catalog.interfaces.reversed().flatMap(\.methods)
    methods = all.filter { $0.kind == .request || $0.kind == .clientNotification }
    notifications = all.filter { $0.kind == .serverNotification }
    guard !methods.isEmpty else {
      throw ConsoleError(
        "\(path.quoted) has no JSON-RPC methods. Give a description that has some, such as \"rpc\" entries.")
    }
  }

  private static func read(_ path: String, open: OpenDescription) throws -> Catalog {
    let file = Result { try open(path) }
    switch (try? file.get()).map({ DescriptionFormat(of: $0.bytes) }) ?? .native {
    case .native: return try Catalog(reading: [path]) { $0 == path ? try file.get() : try open($0) }
    case .openRPC(let document): return try Catalog(openRPC: document, path: path)
    case .kurentoModule(let document): return Catalog(kurentoModule: document, path: path)
    case .xml(let text): return try Catalog(smartDeviceLink: XMLElement(parsing: text, path: path), path: path)
    case .unknown(let resembles):
      throw ConsoleError(
        "\(path.quoted) is in an unknown format\(resembles.map { ", which looks like " + $0 } ?? ""). Give peerd's IDL with its "
          + "\"iface\" list, OpenRPC, SmartDeviceLink's XML, or a .kmd.json of Kurento's.")
    }
  }

  /// `room` for RoomAPI.json, and so on.
  static var builtInFiles: [String: String] {
    let files = Descriptions.all.keys.filter { $0.hasSuffix("API.json") }
    return Dictionary(uniqueKeysWithValues: files.map { ($0.dropLast("API.json".count).lowercased(), $0) })
  }

  init(builtIn file: String) throws { try self.init(file, open: Self.openBuiltIn) }

  /// From the result of `describe` or `rpc.discover`, which may import built-in descriptions.
  init(described document: JSONValue) throws {
    try self.init("describe") { $0 == "describe" ? ($0, Array(document.description.utf8)) : try Self.openBuiltIn($0) }
  }

  init(file path: String) throws {
    try self.init(path) { path in
      let file = try LocalFile(path)
      return (file.identity, try file.contents(atMost: Self.maxFile))
    }
  }

  /// Its imports come from the same server, with the same query.
  init(url text: String, trust: TLSTrust, terminal: Terminal, timeout: Duration) throws {
    guard let root = WebURL(text) else {
      throw NetworkError.malformedURL(withoutSecrets(text), example: "https://example.org/Fleet.json")
    }
    let origin = "\(root.scheme)://\(root.authority)"
    let withLogin = root.scheme + "://" + text.drop { $0 != ":" }.dropFirst(3).prefix { !"/?#".contains($0) }
    try self.init(root.description) { name in
      let address = withLogin + name.trimmingPrefix(origin).replacing(" ", with: "%20")
      var proxy = try WebServiceProxy(serverURL: address + (root.query.map { "?" + $0 } ?? ""))
      proxy.trust = trust
      proxy.largestResponse = Self.maxFile
      let bytes = try terminal.finish(within: timeout) { [proxy] in try await proxy.invoke(.get) { Array($0.content) } }
      guard let bytes else { throw ConsoleError("no answer came in \(timeout.spoken)") }
      return (WebURL(address)?.description ?? name, bytes)
    }
  }

  private static func openBuiltIn(_ file: String) throws -> (identity: String, bytes: [UInt8]) {
    guard let text = Descriptions.all[file] else { throw ConsoleError("it is not built in") }
    return (file, Array(text.utf8))
  }

  var opening: Method? { catalog.interfaces.last?.opening.flatMap(method) }
  var summary: String? { catalog.interfaces.last?.description }

  /// Whether it is that of peerd's daemon.
  var hasJobs: Bool { ["publish", "list", "stop"].allSatisfy { method(named: $0) != nil } }

  func method(named name: String) -> Method? { methods.first { $0.name == name } }
}
