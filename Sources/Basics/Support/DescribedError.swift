import FoundationEssentials

/// An error whose `description` names the cause and the fix. Its `localizedDescription` is the same text.
public protocol DescribedError: LocalizedError, CustomStringConvertible {}

extension DescribedError {
  /// The description, in English.
  public var errorDescription: String? { description }
}
