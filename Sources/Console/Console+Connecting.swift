import Basics
import IDL

extension Console {
  /// `inputs` are the names that the module takes. Any other must be the opening request's.
  func start(with values: [Word], forModule inputs: [String]) throws {
    let last = memory.connections.last
    if options.resumes {
      guard let last else { throw ConsoleError("No connection is remembered yet. Give a URL, or leave --last out.") }
      options.endpoint = try Endpoint(last.address)
      options.spec = options.spec ?? last.spec
    }
    do { try connect() } catch let error as ConsoleError where !session.isConnected && options.endpoint.isSocket {
      guard let last, last.address != options.endpoint.description else { throw error }
      throw ConsoleError("\(error) --last goes back to \(last.address.printable).")
    }
    let opening = description.opening.map(description.parameters)?.fields?.map(\.name) ?? []
    func head(_ word: Word) -> String { String(word.name?.prefix { $0 != "." } ?? "") }
    if let stray = values.map(head).first(where: { !(opening + inputs).contains($0) }) {
      let fix = hint(for: stray, among: opening + inputs, otherwise: "Leave it out.")
      throw ConsoleError("Neither the opening request nor a module takes \(stray.quoted). \(fix)")
    }
    try open(with: values.filter { opening.contains(head($0)) }, reusing: options.resumes, isSaved: true)
  }

  /// With no address, it connects again as before.
  func reconnect(_ words: [Word]) throws {
    let address = try words.first.flatMap { $0.name == nil ? try $0.json(scope.variables)?.plainText : nil }
    let endpoint = try address.map(Endpoint.init) ?? options.endpoint
    let isElsewhere = endpoint != options.endpoint
    if isElsewhere {
      // A token is for the server that it was given for.
      options.endpoint = endpoint
      options.token = nil
      openingValues = nil
      if scope.depth == 0 { transcript = Transcript() }
      options.spec = memory.connections.last { $0.address == endpoint.description }?.spec
    }
    try connect()
    let given = Array(words.dropFirst(address == nil ? 0 : 1))
    if !isElsewhere, scope.depth == 0 { transcript.add([Word(value: ":connect")] + given) }
    try open(with: given, reusing: !isElsewhere, isSaved: isElsewhere)
  }

  func loadDescription(_ spec: String?) throws {
    let source = spec ?? options.endpoint.usualDescription ?? "describe"
    var kept = spec
    if let file = Description.builtInFiles[source.lowercased()] {
      description = try Description(builtIn: file)
    } else if source.hasPrefix("http://") || source.hasPrefix("https://") {
      description = try Description(url: source, trust: options.trust, terminal: terminal, timeout: session.timeout)
    } else if source == "rpc.discover" {
      description = try Description(described: session.result(of: source, quietly: true))
    } else if source != "describe" {
      guard LocalFile.exists(source) else {
        let names = (["describe", "rpc.discover"] + Description.builtInFiles.keys.sorted()).joined(separator: ", ")
        throw ConsoleError("There is no description \(source.quoted). Give a file, a URL, or one of: \(names).")
      }
      description = try Description(file: source)
      kept = LocalFile.absolute(source)
    } else {
      do { description = try Description(described: session.result(of: "describe", quietly: true)) } catch let error
        where spec == nil && session.isConnected && !(error is Stop)
      {
        report(error)
        description = Description()
        log.add(.warning, "There is no description, so nothing is checked. Name one with ':spec room' or ':spec FILE'.")
      }
    }
    options.spec = kept
    for warning in description.catalog.warnings { log.add(.warning, warning.description) }
  }

  /// Notes that the opening request succeeded, or that there is none.
  func didOpen(with params: JSONValue?) {
    isOpened = true
    openingValues = params?.object
    guard editor != nil else { return }
    do {
      try memory.keep(.init(address: options.endpoint.description, spec: options.spec, opening: params?.object ?? [:]))
    } catch {
      log.add(.warning, "This connection will not be remembered. \(error)")
    }
  }

  private func connect() throws {
    isOpened = false
    description = Description()
    try session.connect(to: options.endpoint, trust: options.trust, token: options.token)
    try loadDescription(options.spec)
  }

  /// Sends the opening request. A person is asked until it succeeds, and a script may send it as its first call.
  private func open(with given: [Word], reusing: Bool, isSaved: Bool) throws {
    if let method = description.opening {
      let line = try [Word(value: method.name)] + send(opening: method, given, reusing: reusing)
      if isSaved, isOpened, scope.depth == 0 { transcript.add(line) }
    } else {
      didOpen(with: nil)
    }
    if isOpened, description.hasJobs, description.opening?.name != "subscribe",
      description.method(named: "subscribe") != nil
    {
      try session.result(of: "subscribe", [:], quietly: true)
    }
  }

  /// Returns the arguments that were sent.
  private func send(opening method: Method, _ given: [Word], reusing: Bool) throws -> [Word] {
    let shape = description.parameters(of: method)
    let known = memory.connections
    let before = known.last { $0.address == options.endpoint.description } ?? (reusing ? nil : known.last)
    let remembered = (openingValues ?? before?.opening ?? [:]).map { Word(name: $0.name, json: $0.value) }.filter {
      word in
      shape.fields?.contains { $0.name == word.name } == true && !given.contains { $0.name == word.name }
    }
    var words = given + (reusing ? remembered : [])
    var isComplete = (shape.fields ?? []).filter(\.isRequired).allSatisfy { field in
      words.contains { $0.name?.prefix { $0 != "." } == field.name[...] }
    }
    guard let editor = asker else {
      if isComplete || !given.isEmpty { try call([Word(value: method.name)] + words, isSaved: false) }
      return words
    }
    while !isOpened {
      var isForced = false
      if !isComplete {
        let title = "The server wants \(method.name) first."
        let form = try Form(title, for: shape, suggesting: words + remembered, editor: editor, in: self)
        words = form.words
        isForced = form.isForced
      }
      do { try call([Word(value: method.name)] + words, isForced: isForced, isSaved: false) } catch let error
        as ConsoleError where shape.fields?.isEmpty == false
      {
        report(error)
        isComplete = false
        if !session.isConnected { try connect() }
      }
    }
    return words
  }
}
