// swift-tools-version: 6.2
import PackageDescription

// The repository that this example is in. In a package of your own, write its URL.
let folders = Context.packageDirectory.split(separator: "/").dropLast(2)

let package = Package(
  name: "PublishFile",
  dependencies: [.package(url: "file:///" + folders.joined(separator: "/"), branch: "main")],
  targets: [
    .executableTarget(
      name: "PublishFile", dependencies: [.product(name: "PeerKit", package: String(folders.last ?? "peerd"))],
      path: "Sources", swiftSettings: [.treatAllWarnings(as: .error)])
  ]
)
