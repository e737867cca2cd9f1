import Glibc

/// The budget of open files. GLib ends the process when it cannot get a descriptor, so callers refuse work first.
package enum Descriptors {
  /// The limit, once raised as far as this process may raise it.
  package static let limit: Int = {
    var limits = rlimit()
    getrlimit(__rlimit_resource_t(RLIMIT_NOFILE.rawValue), &limits)
    var raised = rlimit(rlim_cur: max(limits.rlim_cur, min(limits.rlim_max, 1 << 20)), rlim_max: limits.rlim_max)
    let isRaised = setrlimit(__rlimit_resource_t(RLIMIT_NOFILE.rawValue), &raised) == 0
    return Int(clamping: isRaised ? raised.rlim_cur : limits.rlim_cur)
  }()

  /// Whether a safe number of descriptors is free, judged by asking for one near the top of the range.
  ///
  /// The kernel hands out the lowest free number, so a high one means that all below it are taken.
  package static var hasRoom: Bool {
    let threshold = limit - 48
    let probe = open("/dev/null", O_RDONLY | O_CLOEXEC)
    defer { if probe >= 0 { close(probe) } }
    return probe >= 0 ? probe < threshold : errno != EMFILE && errno != ENFILE
  }
}
