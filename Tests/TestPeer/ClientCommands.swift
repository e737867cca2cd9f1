import PeerKit

/// JSON-RPC clients and Room clients, by the name in each command's `client`.
@ControlActor
final class ClientCommands {
  private var sockets: [String: JSONRPCClient] = [:]
  private var rooms: [String: RoomClient] = [:]

  func run(_ name: String, _ command: JSONValue) async throws -> JSONValue {
    let key = command.text("client")
    switch name {
    case "rpc.new": sockets[key] = try makeSocket(command)
    case "room.new": rooms[key] = try makeRoom(command)
    default:
      if let socket = sockets[key] { return try await run(name, command, on: socket) }
      if let room = rooms[key] { return try await run(name, command, on: room) }
      throw UnknownCommand()
    }
    return .null
  }

  private func makeSocket(_ command: JSONValue) throws -> JSONRPCClient {
    var configuration = JSONRPCClient.Configuration()
    configuration.timeout = command["timeout"]?.double.map { .seconds($0) } ?? configuration.timeout
    configuration.connectsOnCreation = command["connect"]?.bool ?? configuration.connectsOnCreation
    let client = try JSONRPCClient(url: command.text("url"), configuration: configuration)
    client.onNotification = { emit(["event": "notification", "method": .string($0), "params": $1 ?? .null]) }
    client.onDisconnect = { emit(["event": "disconnected", "reason": "\($0)"]) }
    client.onRequest = { method, params in
      guard method == "echo" else { throw DispatchError.unknownMethod(method, known: ["echo"]) }
      return params ?? .null
    }
    return client
  }

  private func run(_ name: String, _ command: JSONValue, on socket: JSONRPCClient) async throws -> JSONValue {
    switch name {
    case "rpc.connect": try await socket.connect()
    case "rpc.request": return try await socket.request(command.text("method"), params: command["params"])
    case "rpc.notify": try await socket.notify(command.text("method"), params: command["params"])
    default: throw UnknownCommand()
    }
    return .null
  }

  private func makeRoom(_ command: JSONValue) throws -> RoomClient {
    var configuration = RoomClient.Configuration()
    if let seconds = command["timeout"]?.double {
      (configuration.timeout, configuration.mediaTimeout) = (.seconds(seconds), .seconds(seconds))
      configuration.pingInterval = .seconds(seconds)
    }
    let client = try RoomClient(
      url: command.text("url"), room: command.text("room"), user: command.text("user"), configuration: configuration)
    Task {
      for await event in client.events {
        if case .iceCandidate(let candidate, let endpoint) = event {
          emit([
            "event": "roomCandidate", "client": command["client"] ?? .null, "endpoint": .string(endpoint),
            "ice": try JSONValue(encoding: candidate),
          ])
        } else {
          emit(["event": "room", "client": command["client"] ?? .null, "text": "\(event)"])
        }
      }
    }
    return client
  }

  private func run(_ name: String, _ command: JSONValue, on room: RoomClient) async throws -> JSONValue {
    switch name {
    case "room.join": try await room.join()
    case "room.participants": break
    case "room.publish":
      return .string(try await room.publishVideo(offer: command.text("sdp"), loopback: command["loopback"] == true))
    case "room.unpublish": try await room.unpublishVideo()
    case "room.receive":
      return .string(try await room.receiveVideo(from: command.text("user"), offer: command.text("sdp")))
    case "room.unsubscribe": try await room.unsubscribe(from: command.text("user"))
    case "room.candidate": try await room.send(command.candidate, endpoint: command.text("endpoint"))
    case "room.message": try await room.sendMessage(command.text("text"))
    case "room.custom": return try await room.customRequest(command["params"]?.object ?? [:])
    case "room.resume": try await room.resume()
    case "room.leave": await room.leave()
    case "room.closeSession": await room.closeSession()
    default: throw UnknownCommand()
    }
    return .array(room.participants.map { [.string($0.name), .bool($0.isPublishing)] })
  }
}
