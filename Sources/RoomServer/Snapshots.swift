import Basics
import PeerNet
import PeerRuntime
import PeerTracks
import RTP

/// `/ROOM/USER/snapshot.jpg`. However many ask, a publisher's video is decoded at most once in `maxAge`.
@ControlActor
final class Snapshots {
  private static let fileName = "snapshot.jpg"
  private static let maxAge = Duration.milliseconds(500)
  /// Long enough for a camera that is opened on demand.
  private static let maxWait = Duration.seconds(8)
  /// Cached frames are decoded up to one that is this near to the newest.
  private static let maxLag = Duration.milliseconds(100)

  private let hub: Hub
  private let codecs: CodecConfiguration
  private var recent: [ObjectIdentifier: Task<[UInt8], any Error>] = [:]

  init(hub: Hub, codecs: CodecConfiguration) {
    self.hub = hub
    self.codecs = codecs
  }

  /// The WHEP route that leads to the same publisher. Nil for any other path.
  static func route(of path: String) -> WHIPRoute? {
    path.hasSuffix("/" + fileName) ? WHIPRoute(path: path.dropLast(fileName.count) + "whep") : nil
  }

  func respond(at route: WHIPRoute) async -> HTTPResponse {
    do {
      let publisher = try route.publisher(in: hub)
      let id = ObjectIdentifier(publisher)
      let picture = recent[id] ?? Task { try await takeAndForget(of: publisher) }
      recent[id] = picture
      return .content(type: "image/jpeg", body: try await picture.value, headers: ["Cache-Control": "no-store"])
    } catch {
      return WHIPRefusal(error).response
    }
  }

  private func takeAndForget(of publisher: Hub.Participant) async throws -> [UInt8] {
    let viewer = Lifetime()
    defer {
      viewer.end()
      Task {
        try? await Task.sleep(for: Self.maxAge)
        recent[ObjectIdentifier(publisher)] = nil
      }
    }
    guard let video = try publisher.watch(for: viewer).lazy.compactMap(\.video).first else {
      throw WHIPRefusal(404, "\(publisher.name.quoted) publishes no video.")
    }
    guard let library = codecs.library else {
      throw WHIPRefusal(501, "This server cannot write JPEG. Give its configuration a codec library.")
    }
    let jpeg = Promise<[UInt8]>()
    let oldest = video.lastCapture.map { $0 - Self.maxLag } ?? .zero
    let input = InProcessTrack(
      video.makeView(isPinned: true), codec: video.codecs[0], label: TrackLabel(id: ""), mid: "0", codecs: codecs,
      keepsTrueTimes: true)
    _ = input.track.onDecodedFrame { decoded in
      guard case .video(let frame) = decoded, frame.captureTime >= oldest, jpeg.result == nil else { return }
      do { jpeg.succeed(try library.makeJPEG(frame)) } catch { jpeg.fail(error) }
    }
    input.start()
    viewer.onEnd {
      input.close()
      jpeg.fail(HubError.streamEnded)
    }
    guard let bytes = try await within(Self.maxWait, { try await jpeg.value }) else {
      throw WHIPRefusal(504, "No picture came in \(Self.maxWait.spoken). Check that the publisher's source is playing.")
    }
    return bytes
  }
}
