import Synchronization

/// How a message names an option. The library names the Swift property, and a program can have its own spelling used.
package enum OptionName {
  fileprivate static let spelling = Mutex<(@Sendable (_ name: String) -> String)?>(nil)

  /// Call it once, before anything can fail.
  package static func spell(as spelling: @escaping @Sendable (_ name: String) -> String) {
    Self.spelling.withLock { $0 = spelling }
  }
}

/// `name` is the option's in the config, and `swift` is what a user of the library sets.
package func option(_ name: String, swift: String) -> String { OptionName.spelling.withLock { $0 }?(name) ?? swift }
