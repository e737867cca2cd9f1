import Basics
import IDL

extension Module {
  static var audioCapture: Module {
    let inputs: [Field] = [
      .input("from", required: true, help: "The server, such as ws://127.0.0.1:8443/room."),
      .input("participant", required: true, help: "Whose sound to save."),
      .input("rate", .int32, default: 16000, help: "Samples in a second, from 8000 to 192000."),
      .input("width", .int32, default: 16, help: "Bits in a sample: 8, 16, 24 or 32."),
      .input("channels", .int32, default: 1, help: "1 or 2."),
      .input("seconds", .double, default: 10, help: "The length. Ctrl-C ends it early, and keeps the file."),
      .input("out", default: ".", help: "The folder, in which the daemon has to be able to write."),
    ]
    return Module(
      name: "audio-capture", summary: "Save a participant's sound as WAV, with a chosen rate, width and length",
      inputs: inputs + Field.seat, body: captureAudio)
  }

  private static func captureAudio(in console: Console) throws {
    let length = try console.seconds(Word(value: "$seconds"))
    let format = #"wav=true sampleRate=$rate sampleWidth=$width channels=$channels"#
    let job = try DaemonJob(
      startedBy: "record from=$from only=$participant out=$out \(format) \(seatArguments)", in: console)
    let deadline = Instant.now + console.session.timeout
    while try job.notification("fileOpened", within: .milliseconds(500)) == nil {
      _ = try job.statistics()
      guard .now < deadline else {
        throw ConsoleError(
          "No sound came from that participant in \(console.session.timeout.spoken). Check the name and the room, and "
            + "that the participant is publishing.")
      }
    }
    let start = Instant.now
    var closed: JSONValue?
    do {
      defer { console.screen.setStatus(nil) }
      // A little more than is wanted, since the cut comes afterwards.
      while closed == nil, case let left = start + length + .milliseconds(500) - .now, left > .zero {
        console.screen.setStatus("Recording  \(min(.now - start, length).clockText) / \(length.clockText)")
        closed = try job.notification("fileClosed", within: min(left, .seconds(1)))
      }
    } catch Stop.interrupted {}

    try job.stop()
    guard let file = try closed ?? job.notification("fileClosed", within: console.session.timeout) else {
      throw ConsoleError("The daemon did not finish the file. Check its log.")
    }
    let path = file["path"]?.string ?? ""
    var seconds = file["seconds"]?.double ?? 0
    do {
      try trimWave(at: path, to: length)
      seconds = min(seconds, length.inSeconds)
    } catch {
      console.log.add(.warning, "The file was not cut to its length. \(error)")
    }
    let summary = "\(seconds.fixed(1)) s in \(path)"
    guard closed == nil || seconds >= length.inSeconds else {
      throw ConsoleError("The participant's sound ended early. There are \(summary).")
    }
    console.log.add(.note, "Saved \(summary)")
  }
}
