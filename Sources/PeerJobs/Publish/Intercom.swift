import Basics
import MediaIO

/// The speaker of a publish job, which plays everyone else.
struct Intercom: Sendable {
  let hearing: Hearing
  private let voices = Voices()
  private let speaker: Speaker
  private let waits: Bool
  private let seat: Seat

  /// Nil for a job that has no speaker.
  init?(_ job: PublishJob) throws {
    guard let device = job.speaker else { return nil }
    let destination = job.destinations.first
    if let destination, job.speakerFrom == nil, try ServerAddress(destination, as: job.seat).namesOneStream {
      let name = option("speaker-from", swift: "PublishJob.speakerFrom")
      throw UsageError.required("\(name), which a speaker needs where the destination is not a room,")
    }
    hearing = try Hearing([.audio], as: job.seat, beside: destination, from: job.speakerFrom)
    speaker = Speaker(device: device, echoCanceller: job.echoCanceller)
    waits = job.waits
    seat = job.seat
  }

  var json: JSONValue { ["audio": voices.statistics.json, "underruns": JSONValue(speaker.underruns)] }

  /// Returns only by throwing. A speaker that has worked is opened again after a failure.
  func play() async throws {
    let watching = hearing.streams.watch(voices.add)
    defer { watching.cancel() }
    let ends: [@Sendable () async throws -> Void] = [
      { try await hearing.followSecondAddress() },
      { try await recovering(waits: waits, clock: seat.clock) { try await speaker.play(whenOpen: $0, voices.mix) } },
    ]
    try await race(ends)
  }
}
