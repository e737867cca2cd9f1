// swift-tools-version: 6.2
import Glibc
import PackageDescription

/// What each target imports itself.
let imports: [String: [String]] = [
  "RTP": ["Basics"],
  "IDL": ["Basics"],
  "Interfaces": ["Basics"],
  "PeerRuntime": ["CMedia", "Basics"],
  "PeerNet": ["PeerRuntime"],
  "PeerRPC": ["PeerNet"],
  "ICEAgent": ["PeerNet", "SDP"],
  "PeerTracks": ["PeerRuntime", "RTP"],
  "PeerCore": ["ICEAgent", "PeerTracks"],
  "MediaIO": ["CFFmpeg", "CText", "RTP"],
  "RoomSignaling": ["PeerCore", "PeerRPC", "Interfaces"],
  "RoomServer": ["PeerCore", "PeerRPC", "Interfaces"],
  "PeerJobs": ["MediaIO", "RoomServer", "RoomSignaling"],
  "PeerKit": ["PeerJobs"],
  "Daemon": ["CSystem", "PeerJobs", "IDL"],
  "Console": ["CEdit", "CExpat", "PeerRPC", "IDL", "Interfaces"],
  "peerd": ["Daemon", "Console"],
  "peerd-gen": ["IDL"],
]

/// An incremental build renews a target only when a dependency that it lists changes, so each lists the indirect ones too.
func using(_ names: [String]) -> [Target.Dependency] {
  func closure(_ name: String) -> [String] { [name] + imports[name, default: []].flatMap(closure) }
  return Set(names.flatMap(closure)).sorted().map { .target(name: $0) }
}

/// For code that each packet passes, and that calls nothing which could call it back. Debug builds still check it.
let perPacket: [SwiftSetting] = [.unsafeFlags(["-enforce-exclusivity=unchecked"], .when(configuration: .release))]

func library(_ name: String, resources: [Resource]? = nil, settings: [SwiftSetting] = []) -> Target {
  .target(
    name: name, dependencies: using(imports[name, default: []]), resources: resources, swiftSettings: settings)
}

func program(_ name: String, resources: [Resource]? = nil) -> Target {
  .executableTarget(name: name, dependencies: using(imports[name, default: []]), resources: resources)
}

/// These libraries' own pkg-config files hold `-pthread`, of which SwiftPM warns in each package that depends on this one.
/// So where they are in the system's own place, a file that names only their folders stands in.
func headers(of library: String, in folder: String) -> String {
  let own = Context.packageDirectory + "/Sources/headers.pc"
  let isUsual = Context.environment["PKG_CONFIG_PATH"] == nil && access("/usr/include/\(folder)", F_OK) == 0
  // SwiftPM takes a space to separate two names.
  return isUsual && !own.contains(" ") ? own : library
}

let page: [Resource] = ["index.html", "style.css", "app.js", "room.js", "tile.js", "share.js", "watch.js"].map {
  .embedInCode("Page/\($0)")
}

let package = Package(
  name: "peerd",
  products: [
    .library(name: "PeerKit", targets: ["PeerKit"]),
    .library(name: "PeerBasics", targets: ["Basics"]),
    .executable(name: "peerd", targets: ["peerd"]),
    .executable(name: "peerd-gen", targets: ["peerd-gen"]),
  ],
  targets: [
    .systemLibrary(name: "CMedia", pkgConfig: headers(of: "libsoup-3.0", in: "libsoup-3.0")),
    .systemLibrary(name: "CFFmpeg"),
    .systemLibrary(name: "CText", pkgConfig: headers(of: "pangocairo", in: "pango-1.0")),
    .systemLibrary(name: "CSystem"),
    .systemLibrary(name: "CEdit"),
    .systemLibrary(name: "CExpat"),
    library("Basics"),
    library("SDP"),
    library("RTP", settings: perPacket),
    library("IDL"),
    library("Interfaces"),
    library("PeerRuntime"),
    library("PeerNet"),
    library("PeerRPC"),
    library("ICEAgent"),
    library("PeerTracks"),
    library("PeerCore"),
    library("MediaIO"),
    library("RoomSignaling"),
    library("RoomServer", resources: page),
    library("PeerJobs"),
    library("PeerKit"),
    library("Daemon"),
    library("Console"),
    program("peerd", resources: [.embedInCode("VERSION")]),
    program("peerd-gen"),
    .target(name: "SampleAPIs", dependencies: ["Basics"], path: "Tests/SampleAPIs"),
    .executableTarget(
      name: "TestPeer", dependencies: using(["PeerKit", "CMalloc", "SampleAPIs"]), path: "Tests/TestPeer",
      packageAccess: false),
    .executableTarget(
      name: "ReleasedProgram", dependencies: using(["PeerKit"]), path: "Tests/Released/Program", packageAccess: false,
      swiftSettings: [.unsafeFlags(["-Onone"])]),
    .systemLibrary(name: "CMalloc", path: "Tests/CMalloc"),
    .testTarget(name: "UnitTests", dependencies: using(["Daemon", "Console", "SampleAPIs"])),
  ]
)

// It links only under `--sanitize fuzzer`, which scripts/fuzz passes.
if Context.environment["PEERD_FUZZ"] != nil {
  package.targets.append(
    .executableTarget(
      name: "Fuzz", dependencies: using(["Daemon", "Console"]), path: "Tests/Fuzz",
      exclude: ["offer.sdp", "lines.txt", "camera.txt", "list.m3u", "kurento.txt", "janus.txt"]))
}
