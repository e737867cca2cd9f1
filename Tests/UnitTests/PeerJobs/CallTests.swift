import Basics
import Foundation
import Testing

@testable import PeerJobs

@Suite struct CallTests {
  private let format = AudioFormat(rate: 24_000)
  private let tone = (0..<24_000).map { Int16(10_000 * sin(Double($0) * .pi / 24)) }

  @Test func speechInPartsSoundsAsItDoesWhole() throws {
    var (whole, parts) = (Speech(), Speech())
    _ = try whole.add(tone, in: format)
    for start in stride(from: 0, to: tone.count, by: 701) {
      _ = try parts.add(Array(tone[start...].prefix(701)), in: format)
    }
    let heard = (0..<52).flatMap { _ in whole.take(length: 960) }
    #expect(heard == (0..<52).flatMap { _ in parts.take(length: 960) })
    #expect(abs(decibels(heard.prefix(96_000)) - decibels(tone)) < 0.1 && heard.suffix(1920).allSatisfy { $0 == 0 })
  }

  @Test func anInterruptionSaysHowMuchWasPlayed() async throws {
    var speech = Speech()
    let utterances = try (0..<3).map { _ in try speech.add(tone, in: format) }
    for _ in 0..<75 { _ = speech.take(length: 960) }
    #expect((speech.interrupt() - .milliseconds(1500)).magnitude < .milliseconds(2))
    #expect(speech.take(length: 960).allSatisfy { $0 == 0 } && speech.interrupt() == .zero)
    for (utterance, seconds) in zip(utterances, [1, 0.5, 0]) {
      #expect(abs(try await utterance.played.inSeconds - seconds) < 0.002)
    }
  }

  @Test func speechBeyondTheLimitIsRefusedAndTheRestIsKept() throws {
    var speech = Speech()
    _ = try speech.add([Int16](repeating: 1000, count: Speech.maxBytes / 2), in: .standard)
    #expect(throws: LiveCallError.tooMuchSpeech) { try speech.add([0], in: format) }
    #expect(throws: LiveCallError.partialSample) { try speech.add([0], in: .standard) }
    #expect(throws: LiveCallError.badAudioFormat) { try speech.add([], in: AudioFormat(rate: 0)) }
    #expect(speech.take(length: 2) == [1000, 1000, 1000, 1000])
  }

  @Test func aSlowReaderMissesTheOldestAndIsTold() async throws {
    let queue = LiveQueue<Int>(maxWait: .milliseconds(250))
    for number in 0..<10 { queue.add(number, bytes: 1, at: at(number * 100)) }
    queue.end(.failure(LiveCallError.ended))
    let reader = LiveReader(of: queue) {}
    var read: [Int] = []
    await #expect(throws: LiveCallError.ended) { for try await number in reader { read.append(number) } }
    #expect(read == [7, 8, 9] && reader.missed == 7)
  }
}
