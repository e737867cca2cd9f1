import Basics
import FoundationEssentials

/// Holds the NAL units that come ahead of a frame's slices, and remembers the parameter sets among them.
///
/// A sender may give its parameter sets a timestamp or a marker of their own, send them once, or only name them in its
/// description (RFC 6184 §8.4). Whoever starts at a key frame needs them in it, so they are put there.
struct NALPreamble {
  private static let maxHeldBytes = 1 << 20
  /// For each kind. The oldest sets make way.
  private static let maxParameterSets = 32
  private static let maxParameterSetBytes = 4096

  /// Whether the last frame that would have been a key frame came before its parameter sets were known.
  private(set) var lacksParameterSets = false
  private let syntax: NALSyntax
  /// By rank.
  private var parameterSets: [[[UInt8]]]
  private var held: [UInt8] = []
  /// Where in `held` a unit begins whose last fragment has not come.
  private var openUnit: Int?

  /// `described` holds units in Base64, with commas between them.
  init(_ syntax: NALSyntax, described: String?) {
    self.syntax = syntax
    parameterSets = Array(repeating: [], count: syntax.parameterSetKinds)
    let units = (described ?? "").split(separator: ",").compactMap { text in
      Data(base64Encoded: text + String(repeating: "=", count: -text.utf8.count & 3))
    }
    remember(NALSyntax.units(in: units.flatMap { NALSyntax.startCode + $0 }))
  }

  private var pictureSetRank: Int { parameterSets.count - 1 }

  mutating func add(_ payload: Span<UInt8>) -> Payloader.Verdict {
    let contents = NALContents(of: payload, in: syntax)
    if !(contents.continuesUnit && contents.hasPreamble) { discardOpenUnit() }
    if contents.hasPreamble {
      // The rest of a unit is useless without its start.
      guard openUnit != nil || !contents.continuesUnit else { return .held }
      openUnit = contents.leavesUnitOpen ? openUnit ?? held.count : nil
      _ = syntax.depacketize(payload, into: &held)
    }
    guard held.count <= Self.maxHeldBytes else {
      held = []
      openUnit = nil
      return .damaged
    }
    guard contents.hasSlice || !contents.hasPreamble else { return .held }
    guard contents.hasSlice, !held.isEmpty || contents.firstSlice == .key else { return .pass(startsKeyFrame: false) }
    return release(before: contents)
  }

  /// Call it after a loss.
  mutating func discardOpenUnit() {
    if let start = openUnit.take() { held.removeSubrange(start...) }
  }

  private mutating func release(before contents: NALContents) -> Payloader.Verdict {
    var units = NALSyntax.units(in: held)
    held = []
    remember(units)
    let isEntryPoint = contents.firstSlice == .key || isRecoveryPoint(contents.firstSlice, after: units)
    if isEntryPoint { lacksParameterSets = parameterSets.contains(where: \.isEmpty) }
    let startsKeyFrame = isEntryPoint && !lacksParameterSets

    // A key frame gets all the sets. Receivers take an SPS for the start of one, so other frames keep only a PPS.
    units.removeAll { unit in
      guard case .parameterSet(let rank) = syntax.role(of: unit) else { return false }
      return startsKeyFrame || rank != pictureSetRank
    }
    var data = startsKeyFrame ? parameterSets.joined().flatMap { NALSyntax.startCode + $0 } : []
    data += units.flatMap { NALSyntax.startCode + $0 }
    return .insert(data: data, includesPayload: contents.hasPreamble, startsKeyFrame: startsKeyFrame)
  }

  /// H.264 with open groups or a rolling refresh has few IDR frames, and repeats its SPS where a decoder can start.
  private func isRecoveryPoint(_ slice: NALContents.FirstSlice?, after units: [ArraySlice<UInt8>]) -> Bool {
    guard syntax == .h264, let slice, units.contains(where: { H264.type(of: $0) == H264.sequenceParameters }) else {
      return false
    }
    return slice == .intra || units.contains(where: H264.announcesRecoveryPoint)
  }

  /// Sets that come with an SPS replace the earlier ones. A PPS that comes alone is added to them.
  private mutating func remember(_ units: [ArraySlice<UInt8>]) {
    let hasSequenceSet = units.contains { syntax.role(of: $0) == .parameterSet(rank: pictureSetRank - 1) }
    for rank in parameterSets.indices {
      var sets = rank == pictureSetRank && !hasSequenceSet ? parameterSets[rank] : []
      for unit in units where syntax.role(of: unit) == .parameterSet(rank: rank) {
        guard unit.count <= Self.maxParameterSetBytes else { continue }
        sets.removeAll { $0.elementsEqual(unit) }
        sets.append(Array(unit))
        while sets.count > Self.maxParameterSets || sets.reduce(0, { $0 + $1.count }) > Self.maxParameterSetBytes {
          sets.removeFirst()
        }
      }
      if !sets.isEmpty { parameterSets[rank] = sets }
    }
  }
}
