import Basics

extension TreeCandidate {
  /// Kurento needs a mid and an index.
  package init(_ ice: ICECandidate, treeId: String, sinkId: String?) {
    self.init(
      treeId: treeId, sinkId: sinkId, candidate: ice.candidate, sdpMid: ice.sdpMid ?? "",
      sdpMLineIndex: Int32(clamping: ice.sdpMLineIndex ?? 0))
  }

  package var ice: ICECandidate {
    ICECandidate(candidate: candidate, sdpMid: sdpMid, sdpMLineIndex: sdpMLineIndex.map(Int.init))
  }
}
