import Basics

/// Joins a camera's H.264 or H.265 payloads, which come in order, into frames in Annex B form.
///
/// Cameras are loose with markers and timestamps, so it goes by where the bitstream begins a frame. A marker spares the
/// wait for the next frame, until one turns out to be false.
package struct AccessUnitJoiner {
  private let syntax: NALSyntax
  private var data: [UInt8] = []
  /// Of the frame's first slice. Nil until that has come.
  private var timestamp: UInt32?
  /// How much of `data` is known to hold no slice.
  private var searched = 0
  private var lastMarked: UInt32?
  private var trustsMarkers = true

  package init(_ syntax: NALSyntax) { self.syntax = syntax }

  /// Returns false if the payload is malformed, or makes its frame too large.
  package mutating func add(_ payload: Span<UInt8>, of header: RTPHeader, take: ([UInt8], _ timestamp: UInt32) -> Void)
    -> Bool
  {
    let contents = NALContents(of: payload, in: syntax)
    if contents.firstSlice != nil || contents.hasPreamble && !contents.continuesUnit { finish(take) }
    if contents.firstSlice != nil { timestamp = header.timestamp }
    guard timestamp != nil || !contents.hasSlice else {
      // The rest of a frame: one that began before the stream was joined, or whose marker came early.
      guard header.timestamp == lastMarked else { return true }
      trustsMarkers = false
      return false
    }
    let isValid = syntax.depacketize(payload, into: &data)
    guard data.count <= FrameAssembler.maxFrame else {
      data = []
      searched = 0
      timestamp = nil
      return false
    }
    if timestamp == nil, !contents.leavesUnitOpen, findHiddenSlice() { timestamp = header.timestamp }
    if header.isMarked, trustsMarkers, timestamp != nil, !contents.leavesUnitOpen {
      lastMarked = timestamp
      finish(take)
    }
    return isValid
  }

  /// Some cameras send a whole key frame, start codes and all, as if it were one SPS.
  private mutating func findHiddenSlice() -> Bool {
    defer { searched = data.count }
    return NALSyntax.units(in: Array(data[searched...])).contains { syntax.role(of: $0).isSlice }
  }

  /// What comes ahead of a frame's slices stays for that frame.
  private mutating func finish(_ take: ([UInt8], UInt32) -> Void) {
    guard let timestamp = timestamp.take() else { return }
    take(data, timestamp)
    data.removeAll(keepingCapacity: true)
    searched = 0
  }
}
