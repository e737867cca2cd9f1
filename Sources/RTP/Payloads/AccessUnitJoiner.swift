import Basics

/// Joins a camera's H.264 or H.265 payloads, which come in order, into frames in Annex B form.
///
/// Cameras are loose with markers and timestamps, so it goes by where the bitstream begins a frame. A marker spares the
/// wait for the next frame, until one turns out to be false.
package struct AccessUnitJoiner {
  package typealias Take = (_ frame: [UInt8], _ timestamp: UInt32, _ isKeyFrame: Bool) -> Void

  private let syntax: NALSyntax
  private var data: [UInt8] = []
  /// Nil until the frame's first slice has come.
  private var start: (timestamp: UInt32, isKeyFrame: Bool)?
  /// How much of `data` is known to hold no slice.
  private var searched = 0
  private var lastMarked: UInt32?
  private var trustsMarkers = true

  package init(_ syntax: NALSyntax) { self.syntax = syntax }

  /// Returns false if the payload is malformed, or makes its frame too large.
  package mutating func add(_ payload: Span<UInt8>, of header: RTPHeader, take: Take) -> Bool {
    let contents = NALContents(of: payload, in: syntax)
    if contents.firstSlice != nil || contents.hasPreamble && !contents.continuesUnit { finish(take) }
    if let slice = contents.firstSlice { start = (header.timestamp, slice == .key) }
    guard start != nil || !contents.hasSlice else {
      // The rest of a frame: one that began before the stream was joined, or whose marker came early.
      guard header.timestamp == lastMarked else { return true }
      trustsMarkers = false
      return false
    }
    let isValid = syntax.depacketize(payload, into: &data)
    guard data.count <= FrameAssembler.maxFrame else {
      data = []
      searched = 0
      start = nil
      return false
    }
    guard !contents.leavesUnitOpen else { return isValid }
    if start == nil, let slice = findHiddenSlice() { start = (header.timestamp, slice == .keySlice) }
    if header.isMarked, trustsMarkers, let start {
      lastMarked = start.timestamp
      finish(take)
    }
    return isValid
  }

  /// Some cameras send a whole key frame, start codes and all, as if it were one SPS.
  private mutating func findHiddenSlice() -> NALSyntax.Role? {
    defer { searched = data.count }
    return NALSyntax.units(in: Array(data[searched...])).map(syntax.role(of:)).first(where: \.isSlice)
  }

  /// What comes ahead of a frame's slices stays for that frame.
  private mutating func finish(_ take: Take) {
    guard let start = start.take() else { return }
    take(data, start.timestamp, start.isKeyFrame)
    data.removeAll(keepingCapacity: true)
    searched = 0
  }
}
