import CMedia

/// The last three arguments of every asynchronous GIO function.
package struct GIOCall {
  package let cancellable: UnsafeMutablePointer<GCancellable>
  package let callback: GAsyncReadyCallback
  package let data: gpointer
}

/// Awaits an asynchronous GIO function. Cancelling the task cancels the operation.
@ControlActor
@discardableResult
package func awaitGIO<Result>(start: (GIOCall) -> Void, finish: (OpaquePointer?, GErrorSlot) -> Result) async throws
  -> Result
{
  let pending = PendingGIOCall()
  await withTaskCancellationHandler {
    await withCheckedContinuation { continuation in
      pending.continuation = continuation
      let callback: GAsyncReadyCallback = { _, result, data in
        let pending = Unmanaged<PendingGIOCall>.fromOpaque(data!).takeRetainedValue()
        pending.result = result.map { GObjectRef(sharing: UnsafeMutableRawPointer($0)) }
        pending.continuation.take()?.resume()
      }
      start(
        GIOCall(
          cancellable: pending.cancellable.pointer(), callback: callback,
          data: Unmanaged.passRetained(pending).toOpaque()))
    }
  } onCancel: {
    g_cancellable_cancel(pending.cancellable.pointer())
  }
  do {
    return try withGError { finish(pending.result?.opaque, $0) }
  } catch {
    throw error.isIO(G_IO_ERROR_CANCELLED) ? CancellationError() : error
  }
}

/// Other threads touch only the cancellable, which GLib makes safe for that.
private final class PendingGIOCall: @unchecked Sendable {
  let cancellable = GObjectRef(owning: g_cancellable_new())
  var continuation: CheckedContinuation<Void, Never>?
  var result: GObjectRef?
}
