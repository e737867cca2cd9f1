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
  ]
  private static let headers = [
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
  ]

  static func file(at path: String) -> HTTPResponse? {
    files[path].map { .content(type: $0.type, body: $0.body, headers: headers) }
  }
}
