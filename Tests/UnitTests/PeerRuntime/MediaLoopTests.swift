import Basics
import Testing

@testable import PeerRuntime

@Suite struct MediaLoopTests {
  @Test func timersFireInOrderAtTheirOwnTimesAndATaskRunsOnceInATurn() {
    let loop = MediaLoop(manualFrom: at(0))
    var fired: [Instant] = []
    var turns = 0
    let task = EndOfTurnTask { turns += 1 }
    let timers = [30, 10, 20, 10, 50, 40].map { time in
      let timer = LoopTimer(on: loop) {
        fired.append(loop.now)
        loop.schedule(task)
      }
      timer.set(to: at(time))
      return timer
    }
    timers[2].cancel()
    timers[4].set(to: at(5))
    loop.turn(until: at(35))
    #expect(fired == [5, 10, 10, 30].map(at) && turns == 3 && loop.now == at(35))
    for timer in timers { timer.cancel() }
  }

  @Test func theThreadCountHasARangeAndIsFixedByTheFirstUse() throws {
    let count = MediaLoop.pool.count
    #expect(throws: MediaThreadsError.outOfRange(0)) { try MediaLoop.useThreads(0) }
    #expect(throws: MediaThreadsError.outOfRange(65)) { try MediaLoop.useThreads(65) }
    #expect(throws: MediaThreadsError.alreadyFixed(count)) { try MediaLoop.useThreads(count % 64 + 1) }
    try MediaLoop.useThreads(count)
  }

  @Test func theLowestQuotaOfACgroupAndItsAncestorsCounts() {
    func quota(_ cgroups: String, _ files: [String: String]) -> Int? {
      ProcessorLimit.cgroupQuota {
        $0 == "/proc/self/cgroup" ? cgroups : files[String($0.trimmingPrefix("/sys/fs/cgroup/"))]
      }
    }
    #expect(quota("0::/a/b\n", ["a/b/cpu.max": "max 100000\n"]) == nil)
    #expect(quota("0::/a/b\n", ["a/b/cpu.max": "800000 100000\n", "a/cpu.max": "250000 100000\n"]) == 3)
    #expect(quota("0::/\n", ["cpu.max": "5000 100000\n"]) == 1)
    let period = ["cpu/cpu.cfs_period_us": "100000\n"]
    #expect(quota("2:cpu,cpuacct:/docker/x\n", period.merging(["cpu/cpu.cfs_quota_us": "200000\n"]) { $1 }) == 2)
    #expect(quota("2:cpu:/\n", period.merging(["cpu/cpu.cfs_quota_us": "-1\n"]) { $1 }) == nil)
  }
}
