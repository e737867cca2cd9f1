import FoundationEssentials
import Glibc

/// Nil if it is unset or empty.
package func environment(_ name: String) -> String? {
  getenv(name).map { String(cString: $0) }.flatMap { $0.isEmpty ? nil : $0 }
}

/// A relative path counts from `folder`, or else from the working directory.
package func absolutePath(_ path: String, from folder: String? = nil) -> String {
  if path.hasPrefix("/") { return path }
  let base = folder.map { absolutePath($0) } ?? FileManager.default.currentDirectoryPath
  return path == "." ? base : (base == "/" ? "" : base) + "/" + path.trimmingPrefix("./")
}

/// In columns. Nil if the descriptor is no terminal, or one that does not say.
package func terminalWidth(of descriptor: Int32) -> Int? {
  var window = winsize()
  return ioctl(descriptor, UInt(TIOCGWINSZ), &window) == 0 && window.ws_col > 1 ? Int(window.ws_col) : nil
}
