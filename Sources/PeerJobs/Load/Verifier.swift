import Basics
import Synchronization

/// Checks what one subscriber decodes against the marks that were sent, if there are any.
final class Verifier: Sendable {
  struct Findings {
    var frames = 0
    var unreadable = 0
    var outOfOrder = 0
    var psnr: (sum: Double, count: Int) = (0, 0)
    var audio = Duration.zero
    var beeps = 0
    var lastBeep: Instant?
    var maxBeepGap = Duration.zero

    var quality: Double? { psnr.count > 0 ? psnr.sum / Double(psnr.count) : nil }
  }

  private static let minPSNR = 20.0
  /// What may still be in a decoder.
  private static let slack = 15
  /// There is a beep in each second, and loss may take a few.
  private static let maxAllowedBeepGap = Duration.seconds(4)

  private let marks: LoadMedia?
  private let state = Mutex<(findings: Findings, last: Instant?, finder: AudioMarkFinder)>(
    (Findings(), nil, AudioMarkFinder()))

  init(media: LoadMedia?) { marks = media?.isMarked == true ? media : nil }

  var findings: Findings { state.withLock { $0.findings } }

  /// Returns the capture time of a marked frame that is new.
  func check(_ frame: DecodedFrame) -> Instant? {
    switch frame {
    case .video(let frame): return check(frame)
    case .audio(let audio):
      state.withLock { state in
        state.findings.audio += audio.duration
        guard marks != nil, !state.finder.onsets(in: audio).isEmpty else { return }
        let now = Instant.now
        state.findings.beeps += 1
        state.findings.maxBeepGap = max(state.findings.maxBeepGap, now - (state.findings.lastBeep ?? now))
        state.findings.lastBeep = now
      }
      return nil
    }
  }

  /// `frames` arrived whole, between `start` and `end`.
  func complaint(frames: Int, from start: Instant, until end: Instant) -> String? {
    let found = findings
    if frames > Self.slack, found.frames < (frames - Self.slack) * 9 / 10 + 1 {
      return "Over a tenth of the frames that came did not decode. Check that the server forwards them whole."
    }
    if found.unreadable * 10 > found.frames {
      return "The pictures lack the publisher's marks. Check that the server sends this stream, and leaves it whole."
    }
    if found.outOfOrder > 0 { return "Pictures came out of order. Check the server." }
    if let quality = found.quality, quality < Self.minPSNR {
      return
        "The pictures differ from those sent, at under \(Self.minPSNR.plain) dB. Check the bitrate and the server."
    }
    let silence = max(found.maxBeepGap, end - (found.lastBeep ?? start))
    guard marks?.kinds.contains(.audio) == true, silence > Self.maxAllowedBeepGap else { return nil }
    let when = found.beeps == 0 ? "" : " for over \(Self.maxAllowedBeepGap.spoken)"
    return "None of the publisher's beeps was heard\(when). Check that the server does not drop, mute or mix the sound."
  }

  private func check(_ frame: VideoFrame) -> Instant? {
    let original = marks.flatMap { marks in VideoMark.read(from: frame).flatMap(marks.original) }
    let quality = original?.frame.map { psnr(of: frame, against: $0) }
    return state.withLock { state in
      state.findings.frames += 1
      if marks != nil, original == nil { state.findings.unreadable += 1 }
      guard let time = original?.captureTime, time != state.last else { return nil }
      if let last = state.last, time < last { state.findings.outOfOrder += 1 }
      if let quality { state.findings.psnr = (state.findings.psnr.sum + quality, state.findings.psnr.count + 1) }
      state.last = time
      return time
    }
  }
}
