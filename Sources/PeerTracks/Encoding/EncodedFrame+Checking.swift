import Basics

extension EncodedFrame {
  /// A connection holds no more than this for one track.
  static let maxSize = 4 << 20

  /// A frame of the user's, if a receiver can use it. A key frame that was not marked as one is marked.
  func checked() throws(TrackError) -> EncodedFrame {
    guard !data.isEmpty else { throw refusal("it is empty", fix: "Leave out frames that the encoder skipped") }
    guard data.count <= Self.maxSize else {
      throw refusal("its \(data.count) bytes are over the limit of \(Self.maxSize)", fix: "Lower the bitrate")
    }
    var frame = self
    frame.packetsLostBefore = 0
    frame.isKeyFrame = mediaCodec.bitstream.isKeyFrame(data)
    if mediaCodec.kind == .audio { try checkAudio() } else { try checkVideo(isReallyKeyFrame: frame.isKeyFrame) }
    return frame
  }

  private func checkAudio() throws(TrackError) {
    guard audioDuration != nil else {
      throw refusal("it is malformed", fix: "Pass one packet as the encoder made it, with no container")
    }
    guard !audioPackets.isEmpty else {
      throw refusal("its \(data.count) bytes do not fit in a packet", fix: "Use shorter frames or a lower bitrate")
    }
  }

  private func checkVideo(isReallyKeyFrame: Bool) throws(TrackError) {
    let bitstream = mediaCodec.bitstream
    if let syntax = mediaCodec.nalSyntax { try checkUnits(in: syntax) }
    guard isReallyKeyFrame || !isKeyFrame else {
      throw refusal("it is marked as a key frame, and is not one", fix: "Check its codec and isKeyFrame")
    }
    guard !bitstream.mayBeReordered(data) else {
      throw refusal("it is a B-frame, which WebRTC receivers do not expect", fix: "Turn B-frames off in the encoder")
    }
    if isReallyKeyFrame, let size = bitstream.size(ofKeyFrame: data), !size.isUsable {
      throw refusal("its size is \(size)", fix: "Use sides of 1 to \(VideoSize.maxSide) pixels")
    }
  }

  private func checkUnits(in syntax: NALSyntax) throws(TrackError) {
    guard data.starts(with: NALSyntax.startCode) || data.starts(with: NALSyntax.startCode.dropFirst()) else {
      throw refusal("it does not begin with a start code", fix: "Convert it to Annex B form")
    }
    let roles = NALSyntax.units(in: data).map(syntax.role)
    guard roles.contains(where: \.isSlice) else {
      throw refusal("it has no slice", fix: "Put parameter sets at the front of the key frame that follows them")
    }
    let hasParameterSets = (0..<syntax.parameterSetKinds).allSatisfy { roles.contains(.parameterSet(rank: $0)) }
    guard hasParameterSets || !roles.contains(.keySlice) else {
      throw refusal(
        "it is a key frame that lacks a parameter set", fix: "Have the encoder repeat them in each key frame")
    }
  }

  private func refusal(_ cause: String, fix: String) -> TrackError {
    TrackError("The \(mediaCodec.name) frame cannot be sent: \(cause). \(fix).")
  }
}
