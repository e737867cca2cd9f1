import Basics
import Daemon
import Foundation
import Interfaces
import Testing

@Suite struct ConfigTests {
  private func read(_ text: String) throws(ConfigError) -> Config {
    try Config(parsing: Array(text.utf8), path: "/etc/peerd/peerd.yaml")
  }

  private func faults(_ text: String) -> [ConfigFault] {
    do { _ = try read(text) } catch { return error.faults }
    return []
  }

  @Test func everyErrorIsReportedOnItsLine() {
    let found = faults(
      """
      metrix: 9464
      upload-limit: lots
      publish:
        door:
          source: test
          to: example.org
          user: front_door
          fps: fast
          vidoe-bitrate: 1M
          loop: maybe
          room: [a, b]
          token: ${env:NOT_SET_ANYWHERE}
          fps: 30
      record:
        door:
          from: ws://localhost/room
          channels: 3
      """)
    let expected = [
      (1, "Did you mean 'metrics'?"), (2, "'lots'"), (6, "example.org"), (8, "'fast'"),
      (9, "Did you mean 'video-bitrate'?"), (10, "true or false"), (11, "one value"), (12, "NOT_SET_ANYWHERE"),
      (13, "also on line 8"), (15, "Another job"), (15, "no 'out'"), (17, "1 or 2"),
    ]
    #expect(found.map(\.line) == expected.map(\.0))
    for (fault, (_, words)) in zip(found, expected) { #expect(fault.message.contains(words)) }
  }

  @Test(arguments: [
    ("serve:\n\tmain:\n", 2, "a tab"), ("serve:\n  a:\n    token:\u{A0}x\n    ports: 1\n", 3, "no-break"),
    ("serve:\n  a:\n    token: !x y\n", 3, "quotes"),
    ("serve:\n  a:\n    token: *x\n", 3, "quotes"), ("serve:\n  a:\n    token: #x\n", 3, "no value"),
    ("serve:\n  a:\n    token: “x”\n", 3, "curly"), ("serve:\n  a:\n    token: 'x\n\n", 3, "YAML"),
    ("serve: {a: }\n---\nserve: {b: }\n", 2, "second document"), ("publish:\n  source: test\n", 2, "name such as"),
    ("publish:\n  - source: test\n", 2, "no dash"), (String(repeating: "[", count: 100_000), 1, "levels"),
    ("serve:\n  job-1:\n", 2, "cannot be named"),
  ])
  func slipsAreExplained(text: String, line: Int, words: String) {
    #expect(faults(text).map { $0.line == line && $0.message.contains(words) } == [true], "\(faults(text))")
  }

  @Test func aliasesCannotMultiplyWithoutBound() {
    let levels = (1...12).map {
      "x-\($0): &a\($0) [" + Array(repeating: "*a\($0 - 1)", count: 9).joined(separator: ",") + "]"
    }
    #expect(faults((["x-0: &a0 a"] + levels).joined(separator: "\n")).first?.message.contains("values") == true)
  }

  @Test func valuesAreReadAsPeopleWriteThem() throws {
    let secret = FileManager.default.temporaryDirectory.appending(path: "secret \(UUID())")
    try Data("\u{FEFF}p@ss/word\r\n".utf8).write(to: secret)
    defer { try? FileManager.default.removeItem(at: secret) }
    let lines = [
      "\u{FEFF}x-all: &all {room: no, user: '007', loop: off}", "Publish:", "  door:", "    <<: *all", "    LOOP: Yes",
      "    videoBitrate: 1M", "    token: a$${b", "    source:", "      - my clip.mp4",
      "      - rtsp://ana:${file:\(secret.path)}@camera/main",
    ]
    let config = try read(lines.joined(separator: "\r\n"))
    #expect(
      config.jobs.map(\.spec.values) == [
        [
          "room": ["no"], "user": ["007"], "loop": ["true"], "video-bitrate": ["1M"], "token": ["a${b"],
          "source": ["/etc/peerd/my clip.mp4", "rtsp://ana:p%40ss%2Fword@camera/main"],
        ]
      ])
    #expect(config.maskedJobs[0]["options"]?["source"] == ["/etc/peerd/my clip.mp4", "rtsp://camera/main"])
    #expect(Secrets.mask("It is p@ss/word.") == "It is ***.")
  }

  @Test func flagsConfigAndRequestsHaveTheSameOptions() throws {
    let text = try String(contentsOf: repositoryRoot.appending(path: "config/peerd.yaml"), encoding: .utf8)
    func key(_ name: String) -> String { name.lowercased().filter { $0.isLetter || $0.isNumber } }
    for kind in JobKind.allCases {
      #expect(
        ControlDescription.fields(of: kind.rawValue)?.map { key($0.name) }.sorted()
          == kind.settings.map { key($0.name) }.sorted())
    }
    for setting in Config.settings + JobKind.allCases.flatMap(\.settings) {
      #expect(text.contains(" \(setting.name):") || text.contains("#\(setting.name):"), "\(setting.name)")
    }
  }

  @Test func anUnknownSchemeIsNamed() {
    let found = faults("publish:\n  door:\n    source: rtps://example.org/door\n")
    #expect(found.map(\.line) == [3])
    #expect(found.first?.message.contains("'rtps' is an unknown scheme") == true)
  }

  @Test func aJobCannotSetWhatIsTheDaemons() {
    let found = faults("publish:\n  door:\n    source: test\n    media-threads: 2\n")
    #expect(found.map(\.line) == [4])
    #expect(found.first?.message.contains("top level") == true)
  }

  @Test func furtherStreamsAreResolvedAndMaskedLikeTheSource() throws {
    let also = #"[rear=rear.mp4, "gate=rtsp://ana:hunter2@example.org/1", "roof=exec:camera --key hunter2"]"#
    let config = try read("publish:\n  door:\n    source: test\n    also: \(also)\n")
    #expect(config.jobs.first?.spec.values["also"]?.last == "roof=exec:camera --key hunter2")
    #expect(
      config.maskedJobs.first?["options"]?["also"]
        == ["rear=/etc/peerd/rear.mp4", "gate=rtsp://example.org/1", "roof=exec:camera"])
  }

  @Test(arguments: [("peerd.yaml", 0), ("edge-camera.yaml", 1), ("room-recorder.yaml", 1), ("camera-site.yaml", 4)])
  func shippedFilesAreInOrder(name: String, jobs: Int) throws {
    #expect(try Config(contentsOf: repositoryRoot.appending(path: "config/" + name).path).jobs.count == jobs)
  }
}
