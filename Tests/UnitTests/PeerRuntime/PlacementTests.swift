import Testing

@testable import PeerRuntime

@Suite struct PlacementTests {
  /// The residents of each loop, after these have joined their home loops' rooms.
  private func place(homes: [Int?], busyShares: [Double]) -> [Int] {
    var loads = busyShares.map { Placement.Load(busyShare: $0) }
    for home in homes { loads[Placement.choose(among: loads, home: home)].residents += 1 }
    return loads.map(\.residents)
  }

  @Test func aSmallRoomStaysTogetherAndACrowdSpreads() {
    #expect(place(homes: Array(repeating: 2, count: 20), busyShares: [0, 0, 0, 0]) == [0, 0, 20, 0])
    #expect(place(homes: Array(repeating: 2, count: 1000), busyShares: [0, 0, 0, 0]) == [242, 242, 274, 242])
    #expect(place(homes: Array(repeating: nil, count: 8), busyShares: [0, 0, 0, 0]) == [2, 2, 2, 2])
  }

  @Test func aBusyLoopGetsMoreOnlyIfAllAreBusy() {
    #expect(place(homes: [0, 0, 0, nil], busyShares: [0.8, 0.1, 0.2]) == [0, 2, 2])
    #expect(place(homes: [0, 0, 0, 0], busyShares: [0.8, 0.9]) == [2, 2])
  }

  @Test func aPlaceIsFreedWithItsHolder() {
    let loop = MediaLoop(manualFrom: at(0))
    withExtendedLifetime(Placement(on: loop)) { #expect(loop.meter.load.residents == 1) }
    #expect(loop.meter.load.residents == 0)
  }
}
