import Basics
import MediaIO
import PeerTracks
import RTP
import Synchronization
import Testing

@Suite struct LiveTimeTests {
  @Test func clocksThatDriftOrLieAreHeldToRealTimeForEightHours() {
    var (clock, framer, random) = (LiveClock(), AudioFramer(), SeededRandom(seed: 8))
    var (pictures, sent, worstPicture, worstSound) = (0, 0, 0.0, 0.0)
    let (chunk, hours) = (AudioFrame.silence(length: 24_000, captureTime: .zero), 8 * 3600)
    let start = at(0).nanoseconds
    for index in 1...2 * hours {
      // The sound card runs 200 ppm fast. The camera stamps 25 fps and delivers 21.
      let now = Instant(nanoseconds: start + Int64(Double(index) * 5e8 / 1.0002))
      while case let taken = Instant(nanoseconds: start + Int64(pictures) * 1_000_000_000 / 21), taken < now {
        let arrival = Instant(nanoseconds: taken.nanoseconds + Int64(random.next() >> 42))
        let time = clock.time(of: Instant(nanoseconds: Int64(pictures) * 40_000_000), kind: .video, arrivedAt: arrival)
        worstPicture = max(worstPicture, abs(Double(time.nanoseconds - taken.nanoseconds)) / 1e6)
        pictures += 1
      }
      var sound = chunk
      sound.captureTime =
        clock.time(of: .zero + .milliseconds(500 * index), kind: .audio, arrivedAt: now) - chunk.duration
      sent += framer.add(sound).count
      worstSound = max(worstSound, abs(Double(sent) * 20 - (now - at(0)).inMilliseconds))
    }
    #expect(worstPicture + worstSound < 80, "The offset stays small, and the sound's length equals the time elapsed")
  }

  @Test func jitterIsSmoothedAndARestartAtZeroCarriesOn() {
    var clock = LiveClock()
    let times = (0..<200).map {
      clock.time(
        of: .zero + .milliseconds(40 * ($0 % 100)), kind: .video, arrivedAt: at(40 * $0 + [0, 90, 50, 10, 25][$0 % 5]))
    }
    #expect(times == (0..<200).map { at(40 * $0) })
  }

  @Test func picturesThatTakeLongerThanTheSoundAreDatedBack() {
    var clock = LiveClock()
    var offset = Duration.zero
    for tick in 0..<250 {
      let sound = clock.time(of: .zero + .milliseconds(20 * tick + 120), kind: .audio, arrivedAt: at(20 * tick + 120))
      offset =
        clock.time(of: .zero + .milliseconds(20 * tick), kind: .video, arrivedAt: at(20 * tick + 120))
        + .milliseconds(120) - sound
    }
    #expect(offset == .zero)
  }

  @Test func aBeepAfterSparsePacketsAndAStallMeetsItsPicture() {
    let call = SimulatedCall()
    call.send(vp8Frame(0, isKey: true))
    for index in 0..<5 {
      call.send(opusFrame(index, time: at(400 * index)))
      call.run(until: at(400 * index + 400))
    }
    call.path = { $0.rtp == nil ? nil : .milliseconds(10) }
    call.run(until: at(7000))
    call.send(opusFrame(5, time: at(1620)))  // As if no time had passed.
    call.send(vp8Frame(1, time: at(7000)))
    call.run(until: at(7100))
    #expect(
      call.frames[.audio]!.map { Int(($0.frame.captureTime - at(10)).ticks(rate: 1000)) } == [
        0, 400, 800, 1200, 1600, 7000,
      ])
    #expect(
      (call.frames[.video]!.last!.frame.captureTime - call.frames[.audio]!.last!.frame.captureTime).magnitude
        < .milliseconds(5))
  }
}
