import Basics
import Glibc

package enum ControlSocket {
  private static let systemPath = "/run/peerd/control.sock"

  /// Where a daemon listens unless it is told.
  package static var defaultPath: String {
    environment("PEERD_SOCKET") ?? environment("XDG_RUNTIME_DIR").map { $0 + "/peerd/control.sock" }
      ?? systemPath
  }

  /// Where a client looks unless it is told: the system's daemon stands in if the user has none.
  package static var defaultPathForClients: String {
    let isAbsent = environment("PEERD_SOCKET") == nil && access(defaultPath, F_OK) != 0
    return isAbsent && access(Files.folder(of: systemPath), F_OK) == 0 ? systemPath : defaultPath
  }

  /// Listens at `path`, for this user alone. It replaces a socket that nothing listens on.
  static func listen(at path: String) throws(DaemonError) -> Int32 {
    guard let address = UnixAddress(path) else {
      throw DaemonError(.invalidParams, "\(path.quoted) cannot be used (\(UnixAddress.rule)). Name another --socket.")
    }
    let type = Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue | SOCK_NONBLOCK.rawValue)
    let probe = socket(AF_UNIX, type, 0)
    defer { close(probe) }
    guard try Files.lock(path + ".lock"), !address.call(connect, on: probe), errno != EAGAIN else {
      throw DaemonError(.failed, "A daemon is already running at \(path.quoted). Stop it, or name another --socket.")
    }
    var status = stat()
    guard lstat(path, &status) != 0 || status.st_mode & S_IFMT == S_IFSOCK else {
      throw DaemonError(.failed, "\(path.quoted) is there and is not a socket. Move it, or name another --socket.")
    }
    unlink(path)
    // Nobody can connect before `listen`, so the mode is set in time.
    let descriptor = socket(AF_UNIX, type, 0)
    guard address.call(bind, on: descriptor), chmod(path, 0o600) == 0, Glibc.listen(descriptor, 256) == 0 else {
      throw DaemonError(path: path, cannotBe: "listened on", errno: errno)
    }
    return descriptor
  }
}
