import Basics

/// Tells a recorder when B-frames are shown. Players pass on only times that rise, since that is all that WebRTC takes.
///
/// A reader notes each video frame as it yields it, so this holds for the frame that the outlet is being given.
package final class FrameOrder: Sendable, Equatable {
  /// A frame that is further back shows a step of the source's clock.
  private static let maxLead = Duration.seconds(4)

  private let state = Monitor<(latestStamp: Duration?, lead: Duration?)>((nil, nil))

  package init() {}

  package static func == (left: FrameOrder, right: FrameOrder) -> Bool { left === right }

  /// How long before the last frame that was in order this one is shown. Nil if it is in order itself.
  package var lead: Duration? { state.read { $0.lead } }

  /// Returns the latest time of presentation so far.
  func note(_ frame: EncodedFrame, shownAt stamp: Duration?) -> Duration? {
    state.updateQuietly { state in
      state.lead = nil
      if let stamp, let latest = state.latestStamp, stamp < latest, latest - stamp <= Self.maxLead,
        !frame.isKeyFrame, frame.mediaCodec.bitstream.mayBeReordered(frame.data)
      {
        state.lead = latest - stamp
      } else {
        state.latestStamp = stamp
      }
      return state.latestStamp
    }
  }
}
