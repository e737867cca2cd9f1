import Basics
import PeerRPC
import PeerRuntime

/// Carries the generated clients' calls to Kurento, which would run a resent request again.
struct RoomCalls: CallTransport {
  let rpc: JSONRPCClient
  let timeout: Duration
  /// Sees the result before any later message is handled.
  let read: @ControlActor (JSONValue) throws -> Void

  @ControlActor
  func send(_ call: RemoteCall) async throws -> JSONValue {
    do {
      return try await rpc.request(call.method, params: call.body, timeout: timeout, retries: 0) {
        try read($0)
        return $0
      }
    } catch let error as JSONRPCError {
      throw RoomError.refused(method: call.method, error)
    }
  }
}
