// The library: the engine, the clients, the embedded server and the jobs, behind one import.

@_exported import Basics
@_exported import EventLoop
@_exported import ICEAgent
@_exported import Interfaces
@_exported import Jobs
@_exported import MediaIO
@_exported import PeerCore
@_exported import RPC
@_exported import RTP
@_exported import RoomServer
@_exported import RoomSignaling
@_exported import SDP
