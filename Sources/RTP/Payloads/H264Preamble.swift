import Basics
import FoundationEssentials

/// Holds the units that come ahead of an H.264 picture's slices, and remembers the parameter sets among them.
///
/// A sender may give its parameter sets a timestamp or a marker of their own, send them once, or only name them in its
/// description (RFC 6184 §8.4). Whoever starts at a key frame needs them in it, so they are put there.
struct H264Preamble {
  /// What a payload with a slice turns out to need.
  struct Picture {
    /// To be sent ahead of the payload, in Annex B form.
    var units: [UInt8] = []
    /// Whether `units` end with the payload's own, and so replace it.
    var includesPayload = false
    var startsKeyFrame = false
    /// It would start a key frame, if the parameter sets were known.
    var lacksParameterSets = false
  }

  enum Outcome {
    case held
    /// More came ahead of a picture than is held.
    case overflowed
    case ready(Picture)
  }

  private static let maxHeldBytes = 1 << 20
  /// For each of the two kinds. The oldest sets make way.
  private static let maxParameterSets = 32
  private static let maxParameterSetBytes = 4096

  private var sequenceSets: [[UInt8]] = []
  private var pictureSets: [[UInt8]] = []
  private var held: [UInt8] = []
  /// Where in `held` a unit begins whose last fragment has not come.
  private var openUnit: Int?

  /// `described` is the value of `sprop-parameter-sets`: units in Base64, with commas between them.
  init(described: String?) {
    let units = (described ?? "").split(separator: ",").compactMap { text in
      Data(base64Encoded: text + String(repeating: "=", count: -text.utf8.count & 3))
    }
    remember(H264.units(in: units.flatMap { H264.startCode + $0 }))
  }

  mutating func add(_ payload: Span<UInt8>) -> Outcome {
    let contents = H264Payload.contents(of: payload)
    if !(contents.continuesUnit && contents.hasPreamble) { discardOpenUnit() }
    if contents.hasPreamble {
      // The rest of a unit is useless without its start.
      guard openUnit != nil || !contents.continuesUnit else { return .held }
      openUnit = contents.leavesUnitOpen ? openUnit ?? held.count : nil
      _ = H264Payload.depacketize(payload, into: &held)
    }
    guard held.count <= Self.maxHeldBytes else {
      held = []
      openUnit = nil
      return .overflowed
    }
    guard contents.hasSlice || !contents.hasPreamble else { return .held }
    guard contents.hasSlice, !held.isEmpty || contents.firstSlice == .idr else { return .ready(Picture()) }
    var picture = release(before: contents.firstSlice)
    picture.includesPayload = contents.hasPreamble
    return .ready(picture)
  }

  /// Call it after a loss.
  mutating func discardOpenUnit() {
    if let start = openUnit.take() { held.removeSubrange(start...) }
  }

  private mutating func release(before slice: H264Payload.FirstSlice?) -> Picture {
    var units = H264.units(in: held)
    held = []
    remember(units)
    // Streams with open groups or a rolling refresh have few IDR pictures, and repeat their SPS where one can start.
    let hasSequenceSet = units.contains { H264.type(of: $0) == H264.sequenceParameters }
    let isRecoveryPoint = slice == .intra || (slice != nil && units.contains(where: H264.announcesRecoveryPoint))
    let isEntryPoint = slice == .idr || (hasSequenceSet && isRecoveryPoint)

    var picture = Picture()
    picture.lacksParameterSets = isEntryPoint && (sequenceSets.isEmpty || pictureSets.isEmpty)
    picture.startsKeyFrame = isEntryPoint && !picture.lacksParameterSets
    // Receivers take an SPS for the start of a key frame, so no other picture gets one.
    units.removeAll { H264.type(of: $0) == H264.sequenceParameters }
    if picture.startsKeyFrame {
      units.removeAll { H264.type(of: $0) == H264.pictureParameters }
      picture.units = (sequenceSets + pictureSets).flatMap { H264.startCode + $0 }
    }
    picture.units += units.flatMap { H264.startCode + $0 }
    return picture
  }

  /// Sets that come with an SPS replace the earlier ones. A PPS that comes alone is added to them.
  private mutating func remember(_ units: [ArraySlice<UInt8>]) {
    func sets(ofType type: UInt8, after earlier: [[UInt8]] = []) -> [[UInt8]] {
      var sets = earlier
      for unit in units where H264.type(of: unit) == type && unit.count <= Self.maxParameterSetBytes {
        sets.removeAll { $0.elementsEqual(unit) }
        sets.append(Array(unit))
        while sets.count > Self.maxParameterSets || sets.reduce(0, { $0 + $1.count }) > Self.maxParameterSetBytes {
          sets.removeFirst()
        }
      }
      return sets
    }
    let newSequenceSets = sets(ofType: H264.sequenceParameters)
    let newPictureSets = sets(ofType: H264.pictureParameters, after: newSequenceSets.isEmpty ? pictureSets : [])
    if !newSequenceSets.isEmpty { sequenceSets = newSequenceSets }
    if !newPictureSets.isEmpty { pictureSets = newPictureSets }
  }
}
