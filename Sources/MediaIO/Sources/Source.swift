import Basics

/// Where media comes from.
public struct Source: Sendable, Equatable, CustomStringConvertible, ExpressibleByStringLiteral {
  enum Location: Equatable {
    case test
    case file(String)
  }

  let location: Location

  /// Moving colour bars with a clock, and a beep on each second.
  public static let test = Source(.test)

  /// The path is only ever a name, whatever it contains.
  public static func file(_ path: String) -> Source { Source(.file(path)) }

  /// As the command line reads it: `test`, or a path.
  public init(_ text: String) { self.init(text == "test" ? .test : .file(text)) }
  public init(stringLiteral text: String) { self.init(text) }

  private init(_ location: Location) { self.location = location }

  public var description: String {
    switch location {
    case .test: "test"
    case .file(let path): path
    }
  }

  /// Blocks until the source's tracks are known.
  func open(_ options: SourceOptions, interrupter: Interrupter) throws(SourceError) -> any SourceReader {
    switch location {
    case .test: TestPattern(options)
    case .file(let path): try ContainerReader.file(at: path, options: options, interrupter: interrupter)
    }
  }
}

public enum CopyPolicy: String, Sendable, CaseIterable {
  /// Copy a track if that is safe, and no option asks for a change.
  case auto
  /// Copy any track in a codec that WebRTC carries, and never encode it.
  case always
  case never
}

/// What is asked of a source. Nil leaves a property as the source has it.
package struct SourceOptions: Sendable {
  package var size: VideoSize?
  package var frameRate: Double?
  package var videoCodec: Codec?
  package var copy = CopyPolicy.auto
  /// The name of an option that only encoding can honour, for each kind that has one.
  package var encodingOption: [MediaKind: String] = [:]
  package var kinds = Set(MediaKind.allCases)

  package init() {}

  /// For a source that can choose.
  var preferredSize: VideoSize { size ?? VideoSize(width: 640, height: 480) }
  var preferredFrameRate: Double { frameRate ?? 30 }
}
