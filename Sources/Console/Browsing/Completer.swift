import Basics

/// Finds what can come next on a line.
struct Completer {
  let description: Description
  let jobIDs: () -> [String]

  func complete(_ line: String) -> Completion {
    var words = Word.split(line)
    let last = words.last.map { line.hasSuffix($0.description) } == true ? words.removeLast() : Word(value: "")
    return complete(last, after: words[...])
  }

  func values(for path: String, _ shape: Shape, _ typed: String) -> [String] {
    if !shape.choices.isEmpty { return shape.choices }
    if path == "id", description.hasJobs { return jobIDs() }
    let looksLikePath = ["/", "./", "../", "~/"].contains(where: typed.hasPrefix)
    let isPath = (shape.element ?? shape).isBinary || PathParameters.includes(path) || looksLikePath
    return isPath ? LocalFile.paths(startingWith: typed) : []
  }

  private func complete(_ last: Word, after words: ArraySlice<Word>, isNested: Bool = false) -> Completion {
    let methods = description.methods.map(\.name)
    guard let first = words.first?.value else {
      let commands = last.value.hasPrefix(":") ? ConsoleCommand.all.map(\.name) : []
      return Completion(last.description, among: methods + commands + (isNested ? [] : ["help"]))
    }
    let rest = words.dropFirst()
    if let method = description.method(named: first) {
      return argument(last, of: description.parameters(of: method), after: rest)
    }
    switch (ConsoleCommand.named(first)?.operand, rest.first?.literal) {
    case (.line, _): return complete(last, after: rest, isNested: true)
    case (.topic, nil):
      let others = description.notifications.map(\.name) + Module.all().map(\.name) + ConsoleCommand.all.map(\.name)
      return Completion(last.description, among: methods + others)
    case (.topic, let name?):
      let fields = description.method(named: name).flatMap { description.parameters(of: $0).fields }
      return Completion(last.description, among: fields?.map(\.name) ?? [])
    case (.notification, nil): return Completion(last.description, among: description.notifications.map(\.name))
    case (.notification, let name?):
      let notification = description.notifications.first { $0.name == name }
      return argument(last, of: notification.map(description.parameters) ?? .unknown, after: rest)
    case (.module, nil):
      return value(last, among: Module.all().map(\.name) + LocalFile.paths(startingWith: last.literal))
    case (.module, let name?): return argument(last, of: (try? Module.named(name))?.shape ?? .unknown, after: rest)
    case (.file, nil): return value(last, among: LocalFile.paths(startingWith: last.literal))
    default: return Completion()
    }
  }

  private func argument(_ word: Word, of shape: Shape, after given: ArraySlice<Word>) -> Completion {
    if let name = word.name { return value(word, among: values(for: name, shape.resolve(name).shape, word.literal)) }
    let stem = word.value.lastIndex(of: ".").map { String(word.value[...$0]) } ?? ""
    let parent = shape.resolve(stem).shape
    let names = (parent.fields?.map(\.name) ?? (parent.element == nil ? [] : ["0"])).compactMap { name -> String? in
      let child = parent.child(name)
      if child.fields != nil || child.mapped != nil || child.element?.isComposite == true { return stem + name + "." }
      return child.element == nil && given.contains { $0.name == stem + name } ? nil : stem + name + "="
    }
    return Completion(word.value, among: names)
  }

  private func value(_ word: Word, among all: [String]) -> Completion {
    var completion = Completion(word.literal, among: all)
    completion.typed = word.value
    completion.spell = Word.spelling
    return completion
  }
}
