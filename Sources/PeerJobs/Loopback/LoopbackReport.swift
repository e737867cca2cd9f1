import Basics
import MediaIO
import PeerCore
import RTP

/// What a loopback run measured, and the verdict.
package struct LoopbackReport: Sendable {
  package enum Stage: String, Sendable {
    case source, signaling, ice, dtls, video, audio, sync, assert

    init?(blamedFor error: any Error) {
      switch error as? ConnectionError {
      case .noNetwork, .portsInUse, .noPath, .pathLost: self = .ice
      case .handshakeTimedOut, .handshakeFailed, .wrongFingerprint, .noSRTPProfile: self = .dtls
      default:
        guard error is SourceError else { return nil }
        self = .source
      }
    }
  }

  package struct Video: Sendable {
    package var codec: MediaCodec?
    package var size: VideoSize?
    package var framesSent: Int
    package var framesDropped: Int
    package var framesDecoded: Int
    package var framesLostAtStart: Int
    package var framesUnreadable: Int
    package var framesOutOfOrder: Int
    package var delays: Samples
    package var psnr: Samples
    package var longestFreeze: Duration
  }

  package struct Audio: Sendable {
    package var sent: Duration
    package var back: AudioFlow
    package var beepsSent: Int
    package var beepsHeard: Int

    package var continuity: Double { sent > .zero ? back.heard(of: sent) / sent : 0 }
  }

  private static let leastShare = 0.95
  private static let minPSNR = 20.0
  private static let maxOffset = 200.0

  package let source: String
  package var failure: (stage: Stage, reason: String)?
  package var connectTime: Duration?
  package var srtpProfile: String?
  package var route: Route?
  /// Whether it failed only because the server gives no stream back, as many WHIP servers do not.
  var isOneWay = false
  var isKurento = false
  var elapsed = Duration.zero
  package internal(set) var outcomes: [Assertion.Outcome] = []
  package private(set) var firstFrameTime: Duration?
  package private(set) var video: Video?
  package private(set) var audio: Audio?
  /// In milliseconds, by which the audio trails the frame.
  package private(set) var offset: Double?

  init(source: String) { self.source = source }

  mutating func record(
    _ readings: Meter.Readings, statistics: MediaStatistics, leadInFrames: Int, kinds: Set<MediaKind>,
    framesDropped: Int, start: Instant
  ) {
    firstFrameTime = readings.firstFrame.map { $0 - start }
    route = statistics.route
    // On a path that drops large packets, frames come back once the encoder has backed off. That is not excused.
    let excusesStart = isKurento && statistics.videoLimitedBy != .network
    if kinds.contains(.video) {
      video = Video(
        codec: statistics.outbound[.video]?.mediaCodec, size: readings.size,
        framesSent: (statistics.outbound[.video]?.framesSent ?? 0) - leadInFrames,
        framesDropped: framesDropped, framesDecoded: readings.framesDecoded,
        framesLostAtStart: excusesStart ? readings.framesLostAtStart : 0, framesUnreadable: readings.framesUnreadable,
        framesOutOfOrder: readings.framesOutOfOrder, delays: readings.delays, psnr: readings.psnr,
        longestFreeze: readings.longestFreeze)
    }
    if kinds.contains(.audio) {
      audio = Audio(
        sent: readings.audioSent, back: readings.audioBack, beepsSent: readings.beepsSent,
        beepsHeard: readings.beepsHeard)
    }
    if let audio = readings.shifts[.audio]?.percentile(50), let frame = readings.shifts[.video]?.percentile(50) {
      offset = audio - frame
    }
  }

  mutating func judge() {
    if let reason = video.flatMap(complaint) {
      failure = (.video, reason)
    } else if let reason = audio.flatMap(complaint) {
      failure = (.audio, reason)
    } else if let offset, abs(offset) > Self.maxOffset {
      failure = (
        .sync,
        "The sound is \(abs(offset).fixed(0)) ms \(offset > 0 ? "behind" : "ahead of") the picture. Check the server's sender reports."
      )
    }
  }

  // A server that re-encodes keeps the last frame and a few packets of audio in its buffers, which is allowed for.

  private func complaint(about video: Video) -> String? {
    guard video.framesSent > 0 else {
      return "No picture was sent. Check that the source has one, and that the server takes its codec."
    }
    let due = video.framesSent - video.framesLostAtStart - 1
    if video.framesDecoded == 0 || Double(video.framesDecoded) < Self.leastShare * Double(due) {
      let isAudioFine = audio.map { complaint(about: $0) == nil } == true
      return "\(video.framesDecoded) of \(video.framesSent) frames came back. "
        + (isAudioFine ? "The sound, in smaller packets, did: check" : "Check the path for loss, and")
        + " that it carries UDP packets of 1232 bytes."
    }
    if video.framesOutOfOrder > 0 {
      return "\(video.framesOutOfOrder) frames came back out of order. Check the server."
    }
    guard let quality = video.psnr.mean, quality < Self.minPSNR else { return nil }
    return
      "The picture came back at \(quality.fixed(1)) dB, under \(Self.minPSNR.plain). Raise \(option("video-bitrate", swift: "Encoding.videoBitrate")), or check the server."
  }

  private func complaint(about audio: Audio) -> String? {
    let needed = (audio.sent - .milliseconds(200)) * Self.leastShare
    if audio.back.duration == .zero || audio.back.duration < needed {
      return "\(audio.back.duration.spoken) of \(audio.sent.spoken) of sound came back. Check the path for loss."
    }
    if audio.back.heard(of: audio.sent) < needed {
      return "The sound came back, but stalled for up to \(audio.back.longestGap.spoken) on the way. "
        + "Check the load on the path, the server and this machine."
    }
    guard Double(audio.beepsHeard) < 0.8 * Double(audio.beepsSent - 1) else { return nil }
    return
      "\(audio.beepsHeard) of \(audio.beepsSent) beeps were heard. Check that the server does not mute or mix the sound."
  }
}
