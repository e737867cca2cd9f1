import Basics

/// What was done at the prompt, as the lines of a module that does it again.
struct Transcript {
  private struct Step {
    var words: [Word]
    /// The ids that the server made up, which will differ the next time.
    var ids: [(member: String, text: String)] = []
  }

  private static let largest = 4 << 20

  private var steps: [Step] = []
  private var size = 0

  mutating func add(_ words: [Word]) { add(Step(words: words)) }

  mutating func add(call words: [Word], isForced: Bool, reply: Session.Reply) {
    let line = (isForced ? [Word(value: ":force")] : []) + words
    switch reply {
    case .success(let result):
      let ids = (result.object ?? [:]).filter { name, value in
        (name == "id" || name == "value" || name.hasSuffix("Id")) && (value.string ?? value.integer?.description) != nil
          && !words.contains { $0.literal == value.plainText }
      }
      add(Step(words: line, ids: ids.map { ($0.name, $0.value.plainText.excerpt(200)) }))
    case .failure(let error):
      add([Word(value: ":fails")] + line)
      add(Word.split(":expect $error.code == \(error.code)"))
    }
  }

  /// An id that came from a result becomes a variable, and a secret becomes an input.
  func lines(summary: String) throws(ConsoleError) -> [String] {
    guard !steps.isEmpty else { throw ConsoleError("Nothing has been sent yet. Send some requests, and save then.") }
    guard size <= Self.largest else { throw ConsoleError("More was sent than a module can hold. Start a new console.") }
    var inputs = [String]()
    var groups = [[String]]()
    var origins: [String: (step: Int, member: String)] = [:]
    func input(for word: Word) -> String {
      let stem = word.name?.filter { $0.isASCII && $0.isLetter } ?? ""
      let name = (stem.isEmpty ? "secret" : stem) + (inputs.contains(stem) || stem.isEmpty ? "\(inputs.count + 1)" : "")
      inputs.append(name)
      return "$" + name
    }
    for (index, step) in steps.enumerated() {
      var words = step.words.map { word -> Word in
        if word.holdsSecret { return Word(name: word.name, value: input(for: word)) }
        guard let name = word.name, name.lowercased().hasSuffix("id"), let origin = origins[word.literal] else {
          return word
        }
        let variable = "id\(origin.step + 1)" + origin.member.filter(\.isLetter).trimmingPrefix("id")
        let line = ":set \(variable) $result.\(origin.member)"
        if !groups[origin.step].contains(line) { groups[origin.step].append(line) }
        return Word(name: name, value: "$" + variable)
      }
      if words.count > 2, Word.holdSecret(words) { words[2] = Word(value: input(for: words[2])) }
      groups.append([words.line])
      for (member, text) in step.ids { origins[text] = (index, member) }
    }
    return ["# " + summary.printable] + inputs.map { ":input \($0) required=true" } + groups.flatMap { $0 }
  }

  private mutating func add(_ step: Step) {
    size += step.words.line.utf8.count + 1
    if size <= Self.largest { steps.append(step) }
  }
}
