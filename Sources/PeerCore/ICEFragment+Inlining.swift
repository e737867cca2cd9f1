import Basics
import SDP

extension ICEFragment {
  /// The description with its candidates in it, for a far end that may take none later.
  package static func inlining(_ gathered: (candidates: [ICECandidate], isComplete: Bool), in description: String)
    -> String
  {
    var fragment = ICEFragment(reading: description)
    fragment.candidates = gathered.candidates.map(\.candidate)
    fragment.isComplete = gathered.isComplete
    return fragment.applied(to: description)
  }
}
