import Basics
import IDL

extension Console {
  /// Sends the method that the first word names, and keeps its reply in `$result` or `$error`.
  func call(_ words: [Word], isForced: Bool = false, expectsError: Bool = false, isSaved: Bool = true) throws {
    let name = words[0].name == nil ? words[0].literal : words[0].description
    let isChecked = !isForced && !description.methods.isEmpty
    let method = isChecked ? try described(name, in: words) : description.method(named: name)
    let shape = method.map(description.parameters) ?? .unknown
    let isOpening = name == description.opening?.name
    if let opening = description.opening, !isOpened, !isOpening, !isForced, session.isConnected {
      throw ConsoleError("The server wants \(opening.name.quoted) first. Send that, with its arguments.")
    }
    defer { scope.hasCalled = true }
    if isOpening, isOpened, scope.depth > 0, !scope.hasCalled, !expectsError {
      return log.add(.note, "Skipped \(name), which has been sent already")
    }
    if words.count == 1, isChecked, asker != nil, shape.fields?.contains(where: \.isRequired) == true {
      return try compose(words, expectsError: expectsError)
    }

    let arguments = try Arguments(Array(words.dropFirst()), as: shape, variables: scope.variables)
    let upload = arguments.upload.map { Upload(method: name, field: $0.field, file: $0.file, terminal: terminal) }
    var json = try upload?.completing(arguments.json, as: shape) ?? arguments.json
    if options.endpoint.isSocket, description.hasJobs { json = PathParameters.madeAbsolute(in: json) }
    if isChecked, case let faults = shape.faults(in: json), !faults.isEmpty {
      refused = words
      let list = faults.prefix(5).map { "\($0). " }.joined()
      throw ConsoleError("Not sent. \(list)See 'help \(name)', or send it anyway with ':force'.")
    }
    let params = words.count == 1 && method?.body == nil ? nil : json

    let onWire = method?.onWire(params) ?? (method: name, params: params)
    let reply: Session.Reply
    if method?.kind == .clientNotification {
      try session.send(.notification(method: onWire.method, params: onWire.params))
      reply = .success(.null)
    } else {
      reply = try upload?.send(json, over: session) ?? session.request(onWire.method, onWire.params)
    }
    if isSaved, scope.depth == 0 { transcript.add(call: words, isForced: isForced, reply: reply) }
    try keep(reply, of: name, expectsError: expectsError)
    if isOpening, !expectsError { didOpen(with: params) }
  }

  /// Asks for the arguments, offering those that were given.
  func compose(_ words: [Word], expectsError: Bool = false) throws {
    guard let editor = asker else { throw ConsoleError("A form needs a terminal. Write the arguments as name=value.") }
    let method = try described(words[0].literal, in: words)
    let title = method.name + (method.description.map { ": " + $0 } ?? "")
    let shape = Upload.remainder(of: description.parameters(of: method))
    let form = try Form(
      title, for: shape, suggesting: Array(words.dropFirst()), editor: editor, in: self)
    guard try form.confirm() else { return log.add(.note, "Not sent") }
    remember(((form.isForced ? [Word(value: ":force")] : []) + [words[0]] + form.words).line)
    try call([words[0]] + form.words, isForced: form.isForced, expectsError: expectsError)
  }

  /// With no words, it sends what was last refused.
  func force(_ words: [Word], expectsError: Bool = false) throws {
    guard let words = words.isEmpty ? refused.take() : words else {
      throw ConsoleError("Nothing has been refused. Write it as: :force METHOD name=value")
    }
    try call(words, isForced: true, expectsError: expectsError)
  }

  private func described(_ name: String, in words: [Word]) throws(ConsoleError) -> Method {
    if let method = description.method(named: name) { return method }
    refused = words
    let command = ConsoleCommand.named(":" + name).map { "Did you mean '\($0.name)'?" }
    let fix = command ?? hint(for: name, among: description.methods.map(\.name), otherwise: "':methods' lists them.")
    throw ConsoleError("There is no method \(name.quoted). \(fix) ':force' sends it anyway.")
  }

  private func keep(_ reply: Session.Reply, of method: String, expectsError: Bool) throws(ConsoleError) {
    switch reply {
    case .success(let result):
      scope.variables.values["result"] = result
      scope.variables.values["error"] = nil
      if expectsError { throw ConsoleError("\(method.quoted) succeeded, and was expected to fail.") }
    case .failure(let error):
      scope.variables.values["result"] = nil
      scope.variables.values["error"] = [
        "code": JSONValue(error.code), "message": .string(error.message), "data": error.data ?? .null,
      ]
      if !expectsError { _ = try reply.result(of: method) }
    }
  }
}
