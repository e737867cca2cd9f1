import CMalloc
import Foundation
import PeerKit

/// Lets the Python tests drive PeerKit's public API: one JSON command on each line in, replies and events out.
@main
enum Main {
  static func main() async {
    let (lines, sink) = AsyncStream.makeStream(of: String.self)
    Thread.detachNewThread {
      while let line = readLine() { sink.yield(line) }
      sink.finish()
    }
    let (engine, clients) = (EngineCommands(), ClientCommands())
    let jobs = JobCommands()
    let joined = JoinCommands()
    let web = WebCommands()
    for await line in lines {
      guard let command = try? JSONValue(parsing: line), let name = command["do"]?.string else { continue }
      Task {
        do {
          let result =
            switch name.prefix(4) {
            case "peer": try await engine.run(name, command)
            case "job.": try await jobs.run(name, command)
            case "join": try await joined.run(name, command)
            case "web.": try await web.run(name, command)
            case "tour": try await tourOfTheLibrary()
            case "heap": JSONValue(heapBytesInUse())
            default: try await clients.run(name, command)
            }
          emit(["id": command["id"] ?? .null, "result": result])
        } catch {
          let code = (error as? RoomError)?.code?.rawValue ?? (error as? JSONRPCError)?.code
          emit(["id": command["id"] ?? .null, "error": .string("\(error)"), "code": JSONValue(code)])
        }
      }
    }
    _exit(0)
  }
}

private let outputLock = NSLock()

func emit(_ message: JSONValue) {
  outputLock.withLock { FileHandle.standardOutput.write(Data("\(message)\n".utf8)) }
}

struct UnknownCommand: Error {}

/// Unlike the resident size, this falls again when memory is freed.
func heapBytesInUse() -> Int { mallinfo2().uordblks + mallinfo2().hblkhd }

extension JSONValue {
  func text(_ name: String) -> String { self[name]?.string ?? "" }

  var candidate: ICECandidate {
    ICECandidate(
      candidate: text("candidate"), sdpMid: self["sdpMid"]?.string, sdpMLineIndex: self["sdpMLineIndex"]?.integer)
  }
}
