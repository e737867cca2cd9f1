import Basics
import Interfaces
import PeerJobs

extension Supervisor {
  /// Changes a publish job on its connections. If a part of the change cannot be made, none is.
  func update(_ params: ControlAPIUpdateParams, confinedBy confinement: Confinement) async throws {
    var asked = params
    asked.videoBitrate = params.videoBitrate ?? params.bitrate
    let changes = JobSpec(.publish, options: asked.encoded()).values
    try await change(params.id, of: .publish) { job in
      // A mute or a pause reads no file, and so works whatever has happened to the job's.
      if !changes.isEmpty {
        let spec = job.spec.applying(changes)
        let wanted = try await confinement.readPublishJob(spec, named: JobSpec(.publish).applying(changes))
        try await job.change(
          to: spec, readAs: wanted, replacingSources: params.source != nil || params.audioFrom != nil)
      }
      job.controls.isPaused = params.pause ?? job.controls.isPaused
      job.controls.setMuted(params.muteAudio ?? params.mute, .audio)
      job.controls.setMuted(params.muteVideo ?? params.mute, .video)
      await job.applyControls()
      if params.interrupt == true { await job.publication?.interrupt() }
    }
  }
}

extension JobSpec {
  /// An empty text puts a setting back to its default.
  fileprivate func applying(_ changes: [String: [String]]) -> JobSpec {
    var spec = self
    for (name, texts) in changes { spec.values[name] = texts == [""] ? nil : texts }
    return spec
  }
}

extension OutgoingStream.Controls {
  /// Nil leaves it as it is.
  fileprivate mutating func setMuted(_ isMuted: Bool?, _ kind: MediaKind) {
    if isMuted == true { muted.insert(kind) }
    if isMuted == false { muted.remove(kind) }
  }
}
