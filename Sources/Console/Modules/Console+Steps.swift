import Basics

// The commands that modules are written with. They work at the prompt too.
extension Console {
  func seconds(_ word: Word) throws(ConsoleError) -> Duration {
    guard let seconds = try word.json(scope.variables).flatMap({ Double($0.plainText) }),
      (0.001...1e6).contains(seconds)
    else { throw ConsoleError("\(word.description.quoted) is not a time. Give seconds, from 0.001 to 1000000.") }
    return .seconds(seconds)
  }

  func set(_ name: Word, to value: Word) throws {
    try Variables.check(name: name.description)
    let json = try Word(value: value.description).json(scope.variables)
    guard json?.description.utf8.count ?? 0 <= Link.maxMessageSize else {
      throw ConsoleError("A variable may hold 4 MiB. Keep a part of the value.")
    }
    scope.variables.values[name.description] = json
  }

  func echo(_ words: [Word]) throws {
    let values = try words.map { try Word(value: $0.description).json(scope.variables) }
    log.add(.note, values.compactMap { $0.map(NamedSecrets.masked)?.plainText }.joined(separator: " "))
  }

  func postpone(_ line: [Word]) throws {
    guard scope.depth > 0 else {
      throw ConsoleError("':finally' belongs in a module's file. Here, send the line itself.")
    }
    let variables = scope.variables
    scope.cleanUp.append { [unowned self] in
      scope.variables = variables
      try execute(line)
    }
  }

  /// A notification that came earlier in the module counts, once.
  func wait(for name: String, having words: ArraySlice<Word>) throws {
    let known = description.notifications.map(\.name)
    var wanted: [(path: String, value: JSONValue)] = []
    for word in words {
      guard let path = word.name else { throw ConsoleError("\(word.value.quoted) has no name. Write name=value.") }
      if let value = try word.json(scope.variables) { wanted.append((path, value)) }
    }
    let event = try session.notification(until: .now + session.timeout) { method, params in
      method == name && wanted.allSatisfy { path, value in params.member(at: path)?.matches(value) == true }
    }
    guard let event else {
      let fix = known.contains(name) ? nil : name.nearest(in: known).map { "Did you mean \($0.quoted)?" }
      let message =
        "No \(name.quoted)\(wanted.isEmpty ? "" : " with those values") came in \(session.timeout.spoken). "
        + (fix ?? "':timeout SECONDS' waits longer.")
      log.add(.warning, message)
      throw ConsoleError(message, isLogged: true)
    }
    scope.variables.values["event"] = event
  }

  func expect(_ first: Word, _ relation: String, _ second: Word) throws {
    let left = try first.json(scope.variables) ?? .null
    let right = try second.json(scope.variables) ?? .null
    let orders: [String: (Double, Double) -> Bool] = ["<": (<), "<=": (<=), ">": (>), ">=": (>=)]
    let holds: Bool
    switch (relation, orders[relation]) {
    case ("==", _): holds = left.matches(right)
    case ("!=", _): holds = !left.matches(right)
    case ("contains", _):
      holds = left.array?.contains { $0.matches(right) } ?? left.plainText.contains(right.plainText)
    case (_, let order?): holds = left.double.flatMap { left in right.double.map { order(left, $0) } } == true
    default: throw ConsoleError("\(relation.quoted) is not a comparison. Use ==, !=, <, <=, >, >= or contains.")
    }
    let isSecret = [first, second].contains { NamedSecrets.isSecret(name: $0.value) }
    let claim = isSecret ? "a secret's value" : "\(first) \(relation) \(second)"
    let found = isSecret ? "not so" : NamedSecrets.masked(left).description.excerpt(200)
    guard holds else { throw ConsoleError("Expected \(claim), and it is \(found).") }
    log.add(.success, "As expected, \(claim)")
  }
}

extension JSONValue {
  /// 1 is 1.0, and a string is the number or bool that it spells, since a line does not always tell them apart.
  fileprivate func matches(_ other: JSONValue) -> Bool {
    if case (.integer, .integer) = (self, other) { return self == other }
    if let double, let otherDouble = other.double { return double == otherDouble }
    return self == other || (string != nil && other != .null && string == other.description)
  }
}
