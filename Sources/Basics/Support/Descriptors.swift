import Glibc

/// The budget of open files. GLib ends the process when it cannot get a descriptor, so callers refuse work first.
package enum Descriptors {
  /// What a descriptor is wanted for, and how many have to be free for that.
  ///
  /// New work is refused first, so that what has begun can still connect, and the daemon can still be told to stop it.
  package enum Use: Int {
    case control = 24
    case media = 48
    case signaling = 56
    case job = 64
  }

  package struct Shortage: DescribedError {
    package var description: String {
      "Nearly all \(Descriptors.limit) file descriptors are in use. "
        + "Run fewer jobs, or raise the limit: LimitNOFILE in systemd, or 'ulimit -n'."
    }
  }

  /// The kernel's default for `fs.nr_open`. A hard limit may be infinite, and a soft one may not.
  private static let maxLimit: rlim_t = 1 << 20

  /// The limit, once raised as far as this process may raise it.
  package static let limit: Int = {
    var limits = rlimit()
    getrlimit(__rlimit_resource_t(RLIMIT_NOFILE.rawValue), &limits)
    var raised = rlimit(rlim_cur: max(limits.rlim_cur, min(limits.rlim_max, maxLimit)), rlim_max: limits.rlim_max)
    let isRaised = setrlimit(__rlimit_resource_t(RLIMIT_NOFILE.rawValue), &raised) == 0
    return Int(clamping: isRaised ? raised.rlim_cur : limits.rlim_cur)
  }()

  package static var hasRoom: Bool { areFree(Use.media.rawValue) }

  /// Call it just before the descriptor is made, on the same thread.
  package static func checkRoom(for use: Use) throws(Shortage) {
    guard areFree(use.rawValue) else { throw Shortage() }
  }

  /// Opens and closes `count` descriptors, each above the last, so that it never holds more than two at once.
  private static func areFree(_ count: Int) -> Bool {
    _ = limit  // The first use raises it.
    let first = open("/dev/null", O_RDONLY | O_CLOEXEC)
    guard first >= 0 else { return errno != EMFILE && errno != ENFILE }
    defer { close(first) }
    var latest = first
    for _ in 0..<count {
      latest = fcntl(first, F_DUPFD_CLOEXEC, latest + 1)
      guard latest >= 0 else { return false }
      close(latest)
    }
    return true
  }
}
