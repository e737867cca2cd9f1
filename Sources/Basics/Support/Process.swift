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
