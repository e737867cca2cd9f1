// Written by peerd-gen. Change the descriptions, and generate again.
// swift-format-ignore-file

package enum Descriptions {
  /// The text of each description, by the name of its file.
  package static let all: [String: String] = [
    "SessionAPI.json": #"""
      {
        "description": "The session layer of Kurento's JSON-RPC dialect, which lies under each of its services. The server adds `sessionId` to every result that is an object.",
        "iface": [
          {
            "rpc": "ping",
            "description": "Shows that the client is there. After the first one, the server ends a session that misses three in a row.",
            "params": {
              "interval": {"@type": "int64", "default": 20000, "description": "Milliseconds between pings. Only the first ping's counts."}
            },
            "result": {"value": {"@type": "string", "description": "Always `pong`."}}
          },
          {
            "rpc": "connect",
            "description": "Opens a session, or moves one to this socket within 10 s of losing its last. Error 40007 means that it has ended.",
            "params": {"sessionId": {"@type": "string", "description": "The session to resume."}},
            "result": {"value": {"@type": "string", "description": "`OK`, or `reconnection successful`."}}
          },
          {
            "rpc": "closeSession",
            "description": "Ends the session ahead of any queued request. The server answers `bye` and closes the socket.",
            "result": "raw"
          }
        ]
      }
      """#,
    "RoomAPI.json": #"""
      {
        "description": "Kurento Room: JSON-RPC over a WebSocket, with one user in one room on each socket.",
        "iface": [
          {"import": "SessionAPI.json"},
          {
            "struct": "RoomStream",
            "typedef": {"id": {"@type": "string", "required": true, "description": "Always `webcam`."}}
          },
          {
            "struct": "RoomMember",
            "typedef": {
              "id": {"@type": "string", "required": true, "description": "The user's name."},
              "streams": {"@type": ["RoomStream"], "default": [], "description": "Empty unless the user is publishing."}
            }
          },
          {
            "struct": "RoomCandidate",
            "description": "An ICE candidate, in either direction.",
            "typedef": {
              "endpointName": {"@type": "string", "required": true, "description": "The publisher's name: your own when publishing."},
              "candidate": {"@type": "string", "required": true, "description": "Starts with `candidate:`."},
              "sdpMid": {"@type": "string", "description": "Kurento needs it."},
              "sdpMLineIndex": {"@type": "int32", "description": "Kurento needs it, and routes the candidate by it."}
            }
          },
          {
            "struct": "RoomUser",
            "typedef": {"name": {"@type": "string", "required": true}}
          },
          {
            "enum": "RoomErrorCode",
            "description": "The error codes of a Kurento Room server.",
            "public": true,
            "values": {
              "uncaughtException": -1,
              "user": 101,
              "userNotFound": 102,
              "userClosed": 103,
              "nameTaken": 104,
              "notStreaming": 105,
              "room": 201,
              "roomNotFound": 202,
              "roomClosed": 203,
              "cannotCreateRoom": 204,
              "media": 301,
              "sdp": 302,
              "endpoint": 303,
              "webRTCEndpoint": 304,
              "rtpEndpoint": 305,
              "notAWebEndpoint": 306,
              "mute": 307,
              "transportResponse": 801,
              "transportRequest": 802,
              "transport": 803,
              "other": 999,
              "reconnection": 40007
            }
          },
          {
            "rpc": "joinRoom",
            "description": "Enters a room, which is made if need be. It comes before every other method.",
            "params": {
              "user": {"@type": "string", "required": true, "description": "Kurento cannot show a user whose name has an underscore."},
              "room": {"@type": "string", "required": true},
              "dataChannels": {"@type": "bool", "default": false, "description": "Whether this user's publication may carry data channels."}
            },
            "result": {
              "value": {"@type": ["RoomMember"], "required": true, "description": "Everyone else in the room."},
              "sessionId": {"@type": "string", "description": "For `connect`."}
            }
          },
          {
            "rpc": "publishVideo",
            "description": "Starts this user's stream.",
            "params": {
              "sdpOffer": {"@type": "string", "required": true},
              "doLoopback": {"@type": "bool", "default": false, "description": "Whether the media comes back on the same connection."}
            },
            "result": {"sdpAnswer": {"@type": "string", "required": true}}
          },
          {"rpc": "unpublishVideo", "description": "Ends this user's stream."},
          {
            "rpc": "receiveVideoFrom",
            "description": "Subscribes to another user's stream.",
            "params": {
              "sender": {"@type": "string", "required": true, "description": "The user's name, then `_webcam`."},
              "sdpOffer": {"@type": "string", "required": true}
            },
            "result": {"sdpAnswer": {"@type": "string", "required": true}}
          },
          {
            "rpc": "unsubscribeFromVideo",
            "description": "Ends a subscription.",
            "params": {"sender": {"@type": "string", "required": true, "description": "The user's name, then `_webcam`."}},
            "result": {"sdpAnswer": {"@type": "string", "description": "Empty or absent. Kurento's iOS client reads one."}}
          },
          {
            "rpc": "onIceCandidate",
            "description": "Gives the server a candidate. At Kurento, one that comes before its offer makes that offer fail.",
            "params": "RoomCandidate"
          },
          {
            "rpc": "sendMessage",
            "description": "Sends text to everyone in the room.",
            "params": {
              "userMessage": {"@type": "string", "required": true, "description": "Your own name."},
              "roomMessage": {"@type": "string", "required": true, "description": "Your own room."},
              "message": {"@type": "string", "required": true}
            }
          },
          {
            "rpc": "customRequest",
            "description": "For a server that extends Room. The stock one refuses it.",
            "params": "raw",
            "result": "raw"
          },
          {"rpc": "leaveRoom", "description": "Leaves the room. The server closes the socket after its reply."},
          {
            "notification": "participantJoined",
            "params": {"id": {"@type": "string", "required": true, "description": "The user's name."}}
          },
          {"notification": "participantLeft", "params": "RoomUser"},
          {"notification": "participantPublished", "params": "RoomMember"},
          {
            "notification": "participantUnpublished",
            "description": "The server has ended your subscription to that user already.",
            "params": "RoomUser"
          },
          {"notification": "participantEvicted", "description": "You have been removed from the room."},
          {
            "notification": "iceCandidate",
            "description": "One of the server's candidates. Kurento can send it before the answer.",
            "params": "RoomCandidate"
          },
          {
            "notification": "sendMessage",
            "description": "Someone's message. The sender gets it too.",
            "params": {
              "room": "string",
              "user": {"@type": "string", "required": true},
              "message": {"@type": "string", "required": true}
            }
          },
          {"notification": "roomClosed", "params": {"room": "string"}},
          {"notification": "mediaError", "description": "The media server failed.", "params": {"error": "string"}}
        ]
      }
      """#,
    "RoomDirectory.json": #"""
      {
        "description": "What a Room server tells over HTTP, beside its WebSocket.",
        "iface": [
          {"get": "getAllRooms", "description": "The names of the open rooms.", "endpoint": "getAllRooms", "response": ["string"]}
        ]
      }
      """#,
  ]
}
