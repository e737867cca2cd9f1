// Forms of the library's calls that take Foundation's `URL` and `Data`.

import FoundationEssentials

extension JSONRPCClient {
  /// A client of the server at a `ws`, `wss`, `http` or `https` URL.
  public convenience init(url: URL, configuration: Configuration = Configuration()) throws(NetworkError) {
    try self.init(url: url.absoluteString, configuration: configuration)
  }
}

extension RoomClient {
  /// Checks the names and the URL. Nothing is sent until `join`.
  public convenience init(url: URL, room: String, user: String, configuration: Configuration = Configuration()) throws {
    try self.init(url: url.absoluteString, room: room, user: user, configuration: configuration)
  }
}

extension TreeClient {
  /// Checks the URL, and sends nothing.
  public convenience init(url: URL, trust: TLSTrust = .system, token: String? = nil) throws {
    try self.init(url: url.absoluteString, trust: trust, token: token)
  }
}

extension WebServiceProxy {
  /// A client of the service at that URL.
  public init(serverURL: URL) throws(NetworkError) { try self.init(serverURL: serverURL.absoluteString) }
}

extension JoinedRoom {
  /// Stays in the room while `body` runs.
  public static func join<Result>(_ url: URL, as seat: Seat = Seat(), _ body: (JoinedRoom) async throws -> Result)
    async throws -> Result
  {
    try await join(url.absoluteString, as: seat, body)
  }

  /// The names of a server's rooms.
  public static func names(at url: URL, as seat: Seat = Seat()) async throws -> [String] {
    try await names(at: url.absoluteString, as: seat)
  }
}

extension Call {
  /// Stays in the call while `body` runs.
  public static func join<Value: Sendable>(
    _ url: URL, as seat: Seat = Seat(), _ body: @escaping @Sendable (Call) async throws -> Value
  ) async throws -> Value {
    try await join(url.absoluteString, as: seat, body)
  }
}

extension Source {
  /// A file, or a stream on the network.
  public init(_ url: URL) { self = url.isFileURL ? .file(url) : Source(url.absoluteString) }

  /// A media file.
  public static func file(_ url: URL) -> Source { .file(url.path(percentEncoded: false)) }
}

extension Sink {
  /// An RTMP, SRT or RTSP server.
  public static func server(_ url: URL) -> Sink { .server(url.absoluteString) }
}

extension PublishJob {
  /// Sends the sources, one after another, to each of the servers.
  @_disfavoredOverload
  public init(sources: [Source], to destinations: [URL], seat: Seat = Seat()) {
    self.init(sources: sources, to: destinations.map(\.absoluteString), seat: seat)
  }
}

extension RecordJob {
  /// Records what is at `url` into a folder.
  public init(from url: URL, to folder: URL, seat: Seat) {
    self.init(from: url.absoluteString, to: folder.path(percentEncoded: false), seat: seat)
  }
}

extension PlayJob {
  /// Plays what is at `url` to a sink.
  public init(from url: URL, to sink: Sink, seat: Seat) { self.init(from: url.absoluteString, to: sink, seat: seat) }
}

extension EncodedFrame {
  /// A frame with those bytes.
  @_disfavoredOverload
  public init(_ codec: MediaCodec, data: Data, isKeyFrame: Bool, captureTime: Instant) {
    self.init(codec, data: [UInt8](data), isKeyFrame: isKeyFrame, captureTime: captureTime)
  }
}

extension VideoFrame {
  /// A picture in I420. Nil if the bytes do not fit the size.
  @_disfavoredOverload
  public init?(size: VideoSize, pixels: Data, captureTime: Instant) {
    self.init(size: size, pixels: [UInt8](pixels), captureTime: captureTime)
  }
}

extension DataChannel {
  /// Sends a binary message.
  @_disfavoredOverload
  public func send(_ data: Data) async throws { try await send(Message.binary([UInt8](data))) }

  /// Sends a text message.
  @_disfavoredOverload
  public func send(_ text: String) async throws { try await send(Message.text(text)) }
}

extension DataChannel.Message {
  /// Its bytes, which for text are UTF-8.
  public var data: Data {
    switch self {
    case .text(let text): Data(text.utf8)
    case .binary(let bytes): Data(bytes)
    }
  }
}
