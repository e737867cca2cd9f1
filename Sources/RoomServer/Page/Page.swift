import Basics
import ICEAgent
import PeerNet

/// The web page, which the build compiles into the program from the `Page` folder.
enum Page {
  private static let script = "text/javascript; charset=utf-8"
  private static let files: [String: (type: String, body: [UInt8])] = [
    "/": ("text/html; charset=utf-8", PackageResources.index_html),
    "/style.css": ("text/css; charset=utf-8", PackageResources.style_css),
    "/app.js": (script, PackageResources.app_js),
    "/room.js": (script, PackageResources.room_js),
    "/tile.js": (script, PackageResources.tile_js),
    "/share.js": (script, PackageResources.share_js),
    "/watch.js": (script, PackageResources.watch_js),
  ]
  private static let headers = [
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
  ]

  /// What the page needs to know before it joins: what its token allows, and which ICE servers to use.
  static func session(under grant: Grant, iceServers: [ICEServer]) -> JSONValue {
    let servers = iceServers.map { server -> JSONValue in
      guard server.kind != .stun else { return ["urls": .string(server.uri)] }
      return ["urls": .string(server.uri), "username": .string(server.user), "credential": .string(server.password)]
    }
    return [
      "room": JSONValue(grant.room), "user": JSONValue(grant.user),
      "can": .array(grant.rights.names.map(JSONValue.string)),
      "iceServers": .array(servers),
    ]
  }

  static func file(at path: String) -> HTTPResponse? {
    files[path].map { .content(type: $0.type, body: $0.body, headers: headers) }
  }
}
