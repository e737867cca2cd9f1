import Basics
import CMedia

/// How many processors this process can keep busy, given its affinity and the CPU quotas of its cgroups.
package enum ProcessorLimit {
  package static let count: Int = {
    let affinity = Int(shim_affinity_count())
    return min(affinity > 0 ? affinity : processorCount, cgroupQuota(reading: readFile) ?? .max)
  }()

  /// The lowest quota of the process's cgroup and its ancestors, rounded up to whole processors. Nil if none has one.
  static func cgroupQuota(reading read: (_ path: String) -> String?) -> Int? {
    var quotas: [Int?] = []
    // Each line is "ID:CONTROLLERS:PATH", and version 2 names no controllers (cgroups(7)).
    for line in read("/proc/self/cgroup")?.split(separator: "\n") ?? [] {
      let fields = line.split(separator: ":", maxSplits: 2, omittingEmptySubsequences: false)
      guard fields.count == 3 else { continue }
      let names = fields[2].split(separator: "/")
      for depth in 0...names.count {
        let group = names.prefix(depth).map { "/\($0)" }.joined()
        if fields[1].isEmpty {
          quotas.append(processors(in: [read("/sys/fs/cgroup\(group)/cpu.max")]))
        } else if fields[1].split(separator: ",").contains("cpu") {
          quotas.append(
            processors(in: ["quota", "period"].map { read("/sys/fs/cgroup/cpu\(group)/cpu.cfs_\($0)_us") }))
        }
      }
    }
    return quotas.compactMap { $0 }.min()
  }

  /// The texts hold a quota and then its period. A quota of "max" or -1 means no limit.
  private static func processors(in texts: [String?]) -> Int? {
    let numbers = texts.flatMap { $0?.split(whereSeparator: \.isWhitespace) ?? [] }.compactMap { Int($0) }
    guard numbers.count == 2, numbers.allSatisfy({ $0 > 0 }) else { return nil }
    return (numbers[0] - 1) / numbers[1] + 1
  }

  private static func readFile(_ path: String) -> String? {
    var text: UnsafeMutablePointer<gchar>?
    g_file_get_contents(path, &text, nil, nil)
    return takeString(text)
  }
}
