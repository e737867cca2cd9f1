import Basics

package enum LiveCallError: DescribedError, Equatable {
  case badAudioFormat
  case badVideoFormat
  case partialSample
  case tooMuchSpeech
  case tooManyReaders
  case cannotSpeak
  case cannotHear
  case noRoom
  case ended

  package var description: String {
    switch self {
    case .badAudioFormat: "Audio has a rate of 8000 to 192000 Hz, and 1 or 2 channels. Give such a format."
    case .badVideoFormat: "Video has sides of 16 to 4096 pixels, and 0.1 to 240 frames a second. Give such a format."
    case .partialSample: "The audio ends in the middle of a sample. Give the same number of samples for each channel."
    case .tooMuchSpeech:
      "At most \(Speech.maxBytes >> 20) MiB of speech can wait, in \(Speech.maxBursts) parts. Let some be played first."
    case .tooManyReaders: "A call has at most \(Call.maxReaders) readers. Stop one."
    case .cannotSpeak: "This call only listens. Join with an address to publish to."
    case .cannotHear: "This call's address takes one stream and brings none back. Join with an address to listen to."
    case .noRoom: "This call is not in a room now. Wait until it has reconnected, or join an address that has users."
    case .ended: "The call has ended. Join again."
    }
  }
}
