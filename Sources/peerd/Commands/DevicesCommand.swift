import Basics
import MediaIO

extension Command {
  static let devices = Command(
    name: "devices", operands: "", summary: "List cameras and microphones, with their modes and stable names",
    settings: [],
    examples: ["peerd devices"]
  ) { settings, output in
    try settings.refuseOperands()
    return {
      let list = DeviceList()
      let sections = [
        list.cameras.isEmpty
          ? ["No camera was found. Check that one is plugged in, and that a container has /dev/video*."]
          : list.cameras.flatMap(\.lines),
        list.microphones.isEmpty
          ? ["No microphone was found. Check that one is plugged in, and that a container has /dev/snd."]
          : list.microphones.flatMap(\.lines),
      ]
      output.result(
        json: ["cameras": .array(list.cameras.map(\.json)), "microphones": .array(list.microphones.map(\.json))],
        text: sections.map { $0.map(\.printable).joined(separator: "\n") }.joined(separator: "\n\n"))
    }
  }
}

extension DeviceList.Camera {
  fileprivate var json: JSONValue {
    let modes = modes.map { mode -> JSONValue in
      [
        "format": .string(mode.format.rawValue), "width": JSONValue(mode.size.width),
        "height": JSONValue(mode.size.height), "fps": JSONValue(mode.frameRate, places: 2),
      ]
    }
    return [
      "source": .string(path), "stableSources": .array(stablePaths.map(JSONValue.string)), "name": JSONValue(name),
      "modes": .array(modes),
      "problem": JSONValue(problem?.description),
    ]
  }

  fileprivate var lines: [String] {
    var rows: [(label: String, rates: [String])] = []
    for mode in modes {
      let label = "\(mode.format.rawValue) \(mode.size)"
      if rows.last?.label != label { rows.append((label, [])) }
      rows[rows.count - 1].rates.append(mode.frameRate.rounded(places: 2).plain)
    }
    let details =
      stablePaths.map { "also " + $0 }
      + rows.map { "\($0.label.padded(to: 15)) \($0.rates.joined(separator: ", ")) fps" }
    return ["Camera \(path)" + (name.map { ": " + $0 } ?? "")]
      + (details + (problem.map { ["\($0)"] } ?? [])).map { "  " + $0 }
  }
}

extension DeviceList.Microphone {
  fileprivate var json: JSONValue {
    [
      "source": .string(source), "name": JSONValue(name), "rates": .array(rates.map { JSONValue($0) }),
      "minChannels": JSONValue(channels?.lowerBound), "maxChannels": JSONValue(channels?.upperBound),
      "problem": JSONValue(problem?.description),
    ]
  }

  fileprivate var lines: [String] {
    let modes = channels.map {
      "\(rates.map(String.init).joined(separator: ", ")) Hz; \($0.lowerBound) to \($0.upperBound) channels"
    }
    return ["Microphone \(source)" + (name.map { ": " + $0 } ?? ""), "  " + (problem?.description ?? modes ?? "")]
  }
}
