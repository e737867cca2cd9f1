// The library: the engine, the clients, the embedded server and the jobs, behind one import.

@_exported import Basics
@_exported import ICEAgent
@_exported import Interfaces
@_exported import MediaIO
@_exported import PeerCore
@_exported import PeerJobs
@_exported import PeerNet
@_exported import PeerRPC
@_exported import PeerRuntime
@_exported import PeerTracks
@_exported import RTP
@_exported import RoomServer
@_exported import RoomSignaling
@_exported import SDP
