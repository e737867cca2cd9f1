import Basics
import FoundationEssentials
import Glibc

/// The cameras and microphones of this machine.
package struct DeviceList: Sendable {
  package struct Camera: Sendable {
    package var path: String
    /// Paths that stay the same after a reboot or a replug.
    package var stablePaths: [String]
    package var name: String?
    package var modes: [CameraMode] = []
    package var problem: SourceError?
  }

  package struct Microphone: Sendable {
    /// By the card's id, which does not depend on the order of plugging.
    package var source: String
    package var name: String?
    package var rates: [Int] = []
    package var channels: ClosedRange<Int>?
    package var problem: SourceError?
  }

  package let cameras: [Camera]
  package let microphones: [Microphone]

  package init() {
    cameras = Self.entries(in: "/dev").filter { $0.hasPrefix("/dev/video") }.compactMap(Self.camera)
    microphones = Self.entries(in: "/dev/snd").filter { $0.hasPrefix("/dev/snd/pcmC") && $0.hasSuffix("c") }.compactMap(
      Self.microphone)
  }

  private static func entries(in folder: String) -> [String] {
    let names = (try? FileManager.default.contentsOfDirectory(atPath: folder)) ?? []
    return names.sorted { ($0.count, $0) < ($1.count, $1) }.map { folder + "/" + $0 }
  }

  private static func camera(at path: String) -> Camera? {
    let links = (entries(in: "/dev/v4l/by-id") + entries(in: "/dev/v4l/by-path")).filter {
      (try? FileManager.default.destinationOfSymbolicLink(atPath: $0))?.split(separator: "/").last
        == path.split(separator: "/").last
    }
    do {
      let device = try VideoDevice(path: path)
      let modes = device.modes()
      return Camera(
        path: path, stablePaths: links, name: device.name, modes: modes,
        problem: modes.isEmpty ? .noUsableFormat(path: path) : nil)
    } catch {
      // A camera has further nodes, for metadata and codecs.
      return error == .notACamera(path: path) ? nil : Camera(path: path, stablePaths: links, problem: error)
    }
  }

  private static func microphone(at node: String) -> Microphone? {
    let numbers = node.split { !$0.isNumber }
    guard numbers.count == 2 else { return nil }
    func read(_ file: String) -> String? {
      try? String(contentsOfFile: "/proc/asound/card\(numbers[0])/\(file)", encoding: .utf8)
    }
    let device = "hw:CARD=\(read("id")?.trimmed ?? String(numbers[0])),DEV=\(numbers[1])"
    let name = read("pcm\(numbers[1])c/info")?.split(separator: "\n").first { $0.hasPrefix("name:") }?.dropFirst(5)
      .trimmed
    var microphone = Microphone(source: "alsa:" + device, name: name)
    do throws(SourceError) {
      // ALSA reports a card that it may not open as one that does not exist.
      guard access(node, R_OK | W_OK) == 0 else { throw .device(node, errno: errno) }
      let capabilities = try AudioDevice(device, shownAs: microphone.source).capabilities
      microphone.rates = capabilities?.rates ?? []
      microphone.channels = capabilities?.channels
    } catch {
      microphone.problem = error
    }
    return microphone
  }
}
