extension String {
  /// Runs of letters and digits. A word in capitals is lowered if the whole name is, as in `MAX_SIZE`.
  private var words: [String] {
    let words = unicodeScalars.split { scalar in
      switch scalar.properties.generalCategory {
      case .lowercaseLetter, .uppercaseLetter, .otherLetter: false
      default: !("0"..."9").contains(scalar)
      }
    }.map { String(String.UnicodeScalarView($0)) }
    return words.count > 1 && !contains(where: \.isLowercase) ? words.map { $0.lowercased() } : words
  }

  var upperCamel: String { words.map { $0.prefix(1).uppercased() + $0.dropFirst() }.joined() }

  /// Leading capitals are lowered together, so that `URLPath` is `urlPath`.
  var lowerCamel: String {
    let name = upperCamel
    var capitals = name.prefix(while: \.isUppercase)
    if capitals.count > 1, name[capitals.endIndex...].first?.isLowercase == true { capitals = capitals.dropLast() }
    return capitals.lowercased() + name[capitals.endIndex...]
  }

  /// The name itself if it is free, and else with the first number that makes it so.
  func unique(where isTaken: (String) -> Bool) -> String {
    var name = self
    var number = 1
    while isTaken(name) {
      number += 1
      name = self + String(number)
    }
    return name
  }
}
