import Basics

/// Bounds on a field's value. In an array or a map, those on numbers and text hold for each item.
package struct Limits: Sendable, Equatable {
  package struct Bound: Sendable, Equatable {
    package let value: Double
    package var isExclusive = false
  }

  package var minimum: Bound?
  package var maximum: Bound?
  /// In Unicode code points, as JSON Schema counts.
  package var minLength: Int?
  package var maxLength: Int?
  package var minItems: Int?
  package var maxItems: Int?

  package init() {}

  /// For help, such as "At least 1. At most 500 characters."
  package var summary: String? {
    let parts = [range, Self.span(minLength, maxLength, of: "characters"), Self.span(minItems, maxItems, of: "items")]
    let sentences = parts.compactMap { $0 }.map { $0.prefix(1).uppercased() + $0.dropFirst() + "." }
    return sentences.isEmpty ? nil : sentences.joined(separator: " ")
  }

  package func faults(in value: JSONValue, isOutermost: Bool = true) -> [JSONShapeError] {
    func expected(_ what: String?) -> [JSONShapeError] { [.invalid(path: "", expected: what ?? "")] }
    guard self != Limits() else { return [] }
    switch value {
    case .integer, .double:
      return value.double.map(admits) == true ? [] : expected(range)
    case .string(let text):
      // A number may be written in quotes.
      if let number = Double(text), !admits(number) { return expected(range) }
      guard !Self.isWithin(text.unicodeScalars.count, minLength, maxLength) else { return [] }
      return expected(Self.span(minLength, maxLength, of: "characters long"))
    case .array(let items):
      guard !isOutermost || Self.isWithin(items.count, minItems, maxItems) else {
        return expected(Self.span(minItems, maxItems, of: "items long"))
      }
      return items.enumerated().flatMap { index, item in
        faults(in: item, isOutermost: false).map { $0.under(String(index)) }
      }
    case .object(let members):
      return members.flatMap { name, item in faults(in: item, isOutermost: false).map { $0.under(name) } }
    case .null, .bool:
      return []
    }
  }

  private var range: String? {
    let lower = minimum.map { ($0.isExclusive ? "over " : "at least ") + $0.value.plain }
    let upper = maximum.map { ($0.isExclusive ? "under " : "at most ") + $0.value.plain }
    return Self.both(lower, upper)
  }

  private func admits(_ number: Double) -> Bool {
    minimum.map { $0.isExclusive ? number > $0.value : number >= $0.value } != false
      && maximum.map { $0.isExclusive ? number < $0.value : number <= $0.value } != false
  }

  private static func isWithin(_ count: Int, _ least: Int?, _ most: Int?) -> Bool {
    count >= least ?? .min && count <= most ?? .max
  }

  private static func span(_ least: Int?, _ most: Int?, of unit: String) -> String? {
    both(least.flatMap { $0 > 0 ? "at least \($0)" : nil }, most.map { "at most \($0)" }).map { $0 + " " + unit }
  }

  private static func both(_ lower: String?, _ upper: String?) -> String? {
    guard let lower, let upper else { return lower ?? upper }
    return lower + " and " + upper
  }
}
