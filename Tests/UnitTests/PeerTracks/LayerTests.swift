import Basics
import Synchronization
import Testing

@testable import PeerTracks
@testable import RTP

@Suite struct LayerSelectorTests {
  let simulcast = [(720, 1_500_000), (360, 500_000), (180, 150_000)].map {
    Layer.Figures(size: VideoSize(width: $0 * 16 / 9, height: $0), bitrate: $1)
  }

  /// The choices in turn, and the millisecond of each, when the limit is as `limit` says.
  private func moves(
    _ selector: LayerSelector = LayerSelector(), among layers: [Layer.Figures]? = nil, for milliseconds: Int = 4000,
    limit: (_ millisecond: Int, LayerSelector.Choice) -> Int?
  ) -> [(at: Int, choice: LayerSelector.Choice)] {
    var (selector, moves) = (selector, [(at: Int, choice: LayerSelector.Choice)]())
    let layers = layers ?? simulcast
    for time in stride(from: 0, to: milliseconds, by: 100) {
      selector.limit = limit(time, selector.choice)
      selector.update(layers: layers, ranked: Array(layers.indices), isLeading: false, at: at(100_000 + time))
      if selector.choice != moves.last?.choice { moves.append((time, selector.choice)) }
    }
    return moves
  }

  @Test(arguments: [(nil, 0), (2_000_000, 0), (900_000, 1), (250_000, 2), (50_000, 2)] as [(Int?, Int)])
  func theBestLayerThatFitsIsChosen(limit: Int?, layer: Int) {
    #expect(moves { _, _ in limit }.map(\.choice) == [.layer(layer)])
  }

  @Test(
    arguments: [(2000, .layer(0)), (400, .layer(1)), (100, .layer(2)), (0, .none)] as [(Int, LayerSelector.Choice)])
  func aTileGetsNoMoreThanItShows(height: Int, choice: LayerSelector.Choice) {
    var selector = LayerSelector()
    selector.maxHeight = height
    #expect(moves(selector) { _, _ in nil }.map(\.choice) == [choice])
  }

  @Test func aBriefDipIsRiddenOutAndAFallIsFollowedAtOnce() {
    #expect(moves { time, _ in (1000..<2000).contains(time) ? 1_200_000 : nil }.count == 1)
    #expect(moves { time, _ in time < 1000 ? nil : 600_000 }.map(\.at) == [0, 1000])
  }

  @Test func aLinkThatFailsEachMoveUpIsTriedEverMoreRarely() {
    let tries = moves(for: 40_000) { _, choice in choice == .layer(0) ? 800_000 : 2_000_000 }
    #expect((5...7).contains(tries.count { $0.choice == .layer(0) } - 1), "\(tries)")
  }

  @Test func oneLayerHasARenditionBelowItButNotForARecorder() {
    #expect(moves(among: [simulcast[0]]) { _, _ in 300_000 }.map(\.choice) == [.rendition])
    var recorder = LayerSelector()
    recorder.isPinned = true
    #expect(moves(recorder, among: [simulcast[0]]) { _, _ in 300_000 }.map(\.choice) == [.layer(0)])
  }
}

@Suite final class LayerSwitchTests: Sendable {
  private let inputs = Mutex<[@Sendable (PacketBatch) -> Void]>([])
  private let delivered = Mutex<[(layer: UInt8, packet: PacketBatch.Packet)]>([])

  private func addLayer(to output: LayerSwitch) {
    output.change { deliver in
      inputs.withLock { $0.append(deliver) }
      return Subscription(cancel: {})
    }
  }

  /// Each layer has timestamps of its own.
  private func send(layer: UInt8, frame: Int, isKey: Bool = false, isLast: Bool = true) {
    let timestamp = UInt32(layer) * 1_000_000 + UInt32(frame) * 3600
    var batch = PacketBatch(
      codec: .h264, clock: ClockReference(timestamp: timestamp, time: at(40 * frame), rate: 90_000))
    batch.append([layer].span, timestamp: timestamp, isMarked: isLast, startsKeyFrame: isKey)
    inputs.withLock { $0[Int(layer)] }(batch)
  }

  @Test func theOldLayerFinishesItsFrameAndTimeRunsOn() {
    let output = LayerSwitch { batch in
      self.delivered.withLock { $0 += batch.packets.map { (batch.bytes[$0.range.lowerBound], $0) } }
    }
    addLayer(to: output)
    send(layer: 0, frame: 0, isKey: true)
    addLayer(to: output)
    send(layer: 1, frame: 1)
    send(layer: 0, frame: 1, isLast: false)
    send(layer: 1, frame: 2, isKey: true)
    send(layer: 0, frame: 1)
    send(layer: 0, frame: 2)
    send(layer: 1, frame: 3)

    let packets = delivered.withLock { $0 }
    #expect(packets.map(\.layer) == [0, 0, 0, 1, 1])
    #expect(packets.map { $0.packet.timestamp &- packets[0].packet.timestamp } == [0, 3600, 3600, 7200, 10_800])
    #expect(packets.allSatisfy { $0.packet.lostBefore == 0 } && !output.isSwitching)
  }
}
