// swift-tools-version: 6.2
import PackageDescription

let strict: [SwiftSetting] = [.treatAllWarnings(as: .error)]

func library(_ name: String, _ dependencies: [Target.Dependency] = [], resources: [Resource]? = nil) -> Target {
  .target(name: name, dependencies: dependencies, resources: resources, swiftSettings: strict)
}

let page: [Resource] = ["index.html", "style.css", "app.js", "room.js", "tile.js"].map { .embedInCode("Page/\($0)") }

let package = Package(
  name: "peerd",
  products: [
    .library(name: "PeerKit", targets: ["PeerKit"]),
    .library(name: "PeerBasics", targets: ["Basics"]),
    .executable(name: "peerd", targets: ["peerd"]),
    .executable(name: "peerd-gen", targets: ["peerd-gen"]),
  ],
  targets: [
    .systemLibrary(name: "CMedia", pkgConfig: "libsoup-3.0"),
    .systemLibrary(name: "CFFmpeg"),
    library("Basics"),
    library("SDP"),
    library("RTP", ["Basics"]),
    library("IDL", ["Basics"]),
    library("Interfaces", ["Basics"]),
    library("EventLoop", ["CMedia", "Basics"]),
    library("RPC", ["EventLoop"]),
    library("ICEAgent", ["RPC", "SDP"]),
    library("PeerCore", ["ICEAgent", "RTP"]),
    library("MediaIO", ["CFFmpeg", "Basics"]),
    library("RoomSignaling", ["RPC", "Interfaces"]),
    library("RoomServer", ["PeerCore", "RPC", "Interfaces"], resources: page),
    library("Jobs", ["MediaIO", "RoomServer", "RoomSignaling"]),
    library("PeerKit", ["Jobs"]),
    .executableTarget(name: "peerd", dependencies: ["Jobs"], swiftSettings: strict),
    .executableTarget(name: "peerd-gen", dependencies: ["IDL"], swiftSettings: strict),
    .target(name: "SampleAPIs", dependencies: ["Basics"], path: "Tests/SampleAPIs", swiftSettings: strict),
    .executableTarget(
      name: "TestPeer", dependencies: ["PeerKit", "CMalloc", "SampleAPIs"], path: "Tests/TestPeer",
      packageAccess: false,
      swiftSettings: strict),
    .systemLibrary(name: "CMalloc", path: "Tests/CMalloc"),
    .testTarget(name: "UnitTests", dependencies: ["Jobs", "IDL", "SampleAPIs"], swiftSettings: strict),
  ]
)

// It links only under `--sanitize fuzzer`, which scripts/fuzz passes.
if Context.environment["PEERD_FUZZ"] != nil {
  package.targets.append(
    .executableTarget(
      name: "Fuzz", dependencies: ["Jobs", "IDL"], path: "Tests/Fuzz", exclude: ["offer.sdp"], swiftSettings: strict))
}
