/// The error codes of a Kurento Room server.
public enum RoomErrorCode: Int, Sendable, CaseIterable {
  case uncaughtException = -1
  case user = 101
  case userNotFound = 102
  case userClosed = 103
  case nameTaken = 104
  case notStreaming = 105
  case room = 201
  case roomNotFound = 202
  case roomClosed = 203
  case cannotCreateRoom = 204
  case media = 301
  case sdp = 302
  case endpoint = 303
  case webRTCEndpoint = 304
  case rtpEndpoint = 305
  case notAWebEndpoint = 306
  case mute = 307
  case transportResponse = 801
  case transportRequest = 802
  case transport = 803
  case other = 999
  case reconnection = 40007
}
