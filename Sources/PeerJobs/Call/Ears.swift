import Basics
import MediaIO
import PeerTracks

/// Hands everyone's audio to a call's readers, each in its own format. It is decoded only while there is a reader.
struct Ears {
  struct Reader {
    let user: String?
    let format: AudioFormat
    let isMixed: Bool
    let queue: LiveQueue<Call.Audio>
    fileprivate var mixer = Mixer()
    /// By the voice's id.
    fileprivate var resamplers: [Int: Resampler] = [:]

    init(user: String?, format: AudioFormat, isMixed: Bool, queue: LiveQueue<Call.Audio>) {
      self.user = user
      self.format = format
      self.isMixed = isMixed
      self.queue = queue
    }
  }

  let voices = Voices()
  var readers: [Int: Reader] = [:]

  mutating func pass(length: Int, at now: Instant) {
    let all = voices.pull(length: length, at: now)
    for id in readers.keys { readers[id]?.pass(all, length: length, at: now) }
  }
}

extension Ears.Reader {
  fileprivate mutating func pass(_ all: [Voices.Voice], length: Int, at now: Instant) {
    let voices = all.filter { user == nil || user == $0.origin.user }
    guard !isMixed else {
      let time = voices.map(\.frame.captureTime).min() ?? now
      return pass(mixer.mix(voices.map(\.frame), length: length, captureTime: time), as: 0, user: "", stream: nil)
    }
    for voice in voices { pass(voice.frame, as: voice.id, user: voice.origin.user, stream: voice.origin.name) }
    if resamplers.count > voices.count { resamplers = resamplers.filter { id, _ in voices.contains { $0.id == id } } }
  }

  private mutating func pass(_ frame: AudioFrame, as id: Int, user: String, stream: String?) {
    let resampler = resamplers[id] ?? Resampler(from: .standard, to: format)
    resamplers[id] = resampler
    let time = frame.captureTime - resampler.delay
    let samples = resampler.convert(frame.samples[...])
    let audio = Call.Audio(user: user, stream: stream, captureTime: time, samples: samples)
    queue.add(audio, bytes: samples.count * MemoryLayout<Int16>.size)
  }
}
