import Basics
import CMedia
import Glibc
import PeerNet
import PeerRuntime

/// What a request carries. Files stay on disk until they are sent, and are read again after a redirect.
struct RequestBody: Sendable {
  enum Part: Sendable {
    case bytes([UInt8])
    case file(path: String, size: Int)
  }

  let type: String
  private(set) var parts: [Part] = []

  init(type: String, bytes: [UInt8]) {
    self.type = type
    parts = [.bytes(bytes)]
  }

  init(json: JSONValue) { self.init(type: "application/json", bytes: Array(json.description.utf8)) }

  init(form arguments: WebArguments, encoding: WebServiceProxy.Encoding) throws(WebServiceError) {
    guard encoding == .multipart || arguments.hasFiles else {
      self.init(type: "application/x-www-form-urlencoded", bytes: Array(try arguments.urlEncoded().utf8))
      return
    }
    // RFC 7578.
    let boundary = randomToken(length: 40)
    self.init(type: "multipart/form-data; boundary=" + boundary, bytes: [])
    for (name, value) in arguments.pairs {
      append("--\(boundary)\r\nContent-Disposition: form-data; name=\(Self.quote(name))")
      switch value {
      case .text(let text): append("\r\n\r\n" + text)
      case .file(let path):
        let fileName = String(
          String.UnicodeScalarView(path.unicodeScalars.split(separator: "/").last ?? "".unicodeScalars[...]))
        append("; filename=\(Self.quote(fileName))\r\nContent-Type: \(Self.mediaType(of: fileName))\r\n\r\n")
        parts.append(.file(path: path, size: try Self.size(of: path)))
      }
      append("\r\n")
    }
    append("--\(boundary)--\r\n")
  }

  var length: Int {
    parts.reduce(0) { sum, part in
      switch part {
      case .bytes(let bytes): sum + bytes.count
      case .file(_, let size): sum + size
      }
    }
  }

  /// Sends exactly `length` bytes. Of a file that has grown, they are those that it had at the start.
  @ControlActor
  func write(to sink: ByteStream) async throws {
    for part in parts {
      switch part {
      case .bytes(let bytes): try await sink.write(bytes)
      case .file(let path, let size): try await Self.copy(size, bytesOf: path, to: sink)
      }
    }
  }

  @ControlActor
  private static func copy(_ size: Int, bytesOf path: String, to sink: ByteStream) async throws {
    let file = GObjectRef(owning: g_file_new_for_path(path))
    do {
      let input = GObjectRef(
        owning: try await awaitGIO {
          g_file_read_async(file.opaque, G_PRIORITY_DEFAULT, $0.cancellable, $0.callback, $0.data)
        } finish: {
          g_file_read_finish(file.opaque, $0, $1)
        }!)
      var left = size
      while left > 0 {
        let bytes = try await readBytes(from: input, upTo: min(left, 256 << 10))
        guard !bytes.isEmpty else {
          throw WebServiceError.unreadableFile(path: path, reason: "it shrank while it was sent")
        }
        left -= bytes.count
        try await sink.write(bytes)
      }
    } catch let error as GLibError {
      throw WebServiceError.unreadableFile(path: path, reason: error.cause)
    }
  }

  private mutating func append(_ text: String) { parts.append(.bytes(Array(text.utf8))) }

  /// A header cannot hold a control character at all, so those are written as browsers write a line break.
  private static func quote(_ text: String) -> String {
    let escaped = text.unicodeScalars.map { scalar in
      switch scalar {
      case "\"", "\\": "\\\(scalar)"
      case "\0"..<" ", "\u{7F}": percentEncoded(String(scalar))
      default: String(scalar)
      }
    }
    return "\"\(escaped.joined())\""
  }

  private static func mediaType(of fileName: String) -> String {
    takeString(g_content_type_guess(fileName, nil, 0, nil)).flatMap { takeString(g_content_type_get_mime_type($0)) }
      ?? "application/octet-stream"
  }

  private static func size(of path: String) throws(WebServiceError) -> Int {
    var status = stat()
    guard stat(path, &status) == 0, access(path, R_OK) == 0 else {
      throw .unreadableFile(path: path, reason: systemMessage(errno))
    }
    guard status.st_mode & S_IFMT == S_IFREG else {
      throw .unreadableFile(path: path, reason: "it is not an ordinary file")
    }
    return Int(status.st_size)
  }
}

/// The next bytes of a `GInputStream`, or none at its end.
@ControlActor
func readBytes(from input: GObjectRef, upTo count: Int) async throws -> [UInt8] {
  let bytes = try await awaitGIO {
    g_input_stream_read_bytes_async(
      input.pointer(), gsize(count), G_PRIORITY_DEFAULT, $0.cancellable, $0.callback, $0.data)
  } finish: {
    g_input_stream_read_bytes_finish(input.pointer(), $0, $1)
  }
  defer { g_bytes_unref(bytes) }
  return [UInt8](UnsafeRawBufferPointer(start: g_bytes_get_data(bytes, nil), count: Int(g_bytes_get_size(bytes))))
}
