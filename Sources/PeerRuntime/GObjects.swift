import Basics
import CMedia

/// Owns one reference to a GObject. Bind it to a name before taking a pointer: a temporary is freed at once.
package final class GObjectRef {
  package let raw: UnsafeMutableRawPointer

  /// Takes over the reference that a constructor or a `finish` function returned.
  package init(owning object: UnsafeMutableRawPointer) { raw = object }
  package convenience init(owning object: OpaquePointer) { self.init(owning: UnsafeMutableRawPointer(object)) }
  package convenience init(sharing object: UnsafeMutableRawPointer) { self.init(owning: g_object_ref(object)) }

  deinit { g_object_unref(raw) }

  package var opaque: OpaquePointer { OpaquePointer(raw) }

  /// The object as whichever of its C types a function takes.
  package func pointer<Instance>() -> UnsafeMutablePointer<Instance> { raw.assumingMemoryBound(to: Instance.self) }
}

/// Refers to a GObject without keeping it alive.
package final class WeakGObjectRef {
  private let reference = UnsafeMutablePointer<GWeakRef>.allocate(capacity: 1)

  package init(_ object: UnsafeMutableRawPointer) { g_weak_ref_init(reference, object) }

  deinit {
    g_weak_ref_clear(reference)
    reference.deallocate()
  }

  package var object: GObjectRef? { g_weak_ref_get(reference).map { GObjectRef(owning: $0) } }
}

/// Connects a C function to a signal. It receives `owner` as its last argument, and keeps it alive while connected.
@discardableResult
package func connectSignal<Handler>(
  _ name: String, of object: UnsafeMutableRawPointer, owner: AnyObject, _ handler: Handler
)
  -> gulong
{
  g_signal_connect_data(
    object, name, unsafeBitCast(handler, to: GCallback.self), Unmanaged.passRetained(owner).toOpaque(),
    { owner, _ in Unmanaged<AnyObject>.fromOpaque(owner!).release() }, GConnectFlags(rawValue: 0))
}

/// The Swift object behind a callback's user data.
package func callbackOwner<Owner: AnyObject>(_ data: gpointer?, as _: Owner.Type = Owner.self) -> Owner {
  Unmanaged<Owner>.fromOpaque(data!).takeUnretainedValue()
}

/// Copies a string that GLib allocated, and frees it.
package func takeString(_ text: UnsafeMutablePointer<gchar>?) -> String? {
  defer { g_free(text) }
  return text.map { String(cString: $0) }
}

package struct GLibError: DescribedError {
  package let domain: GQuark
  package let code: Int32
  package let description: String

  /// The message without what was being tried, which GLib puts before a colon.
  package var cause: String { description.split(separator: ": ").last.map(String.init) ?? description }

  package func isIO(_ kind: GIOErrorEnum) -> Bool { domain == g_io_error_quark() && code == kind.rawValue }
}

package typealias GErrorSlot = UnsafeMutablePointer<UnsafeMutablePointer<GError>?>

/// Makes a call that takes a `GError **`.
@discardableResult
package func withGError<Result>(_ call: (GErrorSlot) -> Result) throws(GLibError) -> Result {
  var error: UnsafeMutablePointer<GError>?
  let result = call(&error)
  guard let error else { return result }
  defer { g_error_free(error) }
  throw GLibError(
    domain: error.pointee.domain, code: error.pointee.code, description: String(cString: error.pointee.message))
}

/// A closure that GLib calls on the control thread.
private final class ControlCallback: Sendable {
  let body: @ControlActor () -> Void

  init(_ body: @escaping @ControlActor () -> Void) { self.body = body }

  func call() { ControlActor.assumeIsolated(body) }
}

/// Connects to a signal that has no arguments, of an object that lives on the control thread.
package func onSignal(_ name: String, of object: UnsafeMutableRawPointer, _ body: @escaping @ControlActor () -> Void) {
  let handler: @convention(c) (gpointer?, gpointer?) -> Void = { callbackOwner($1, as: ControlCallback.self).call() }
  connectSignal(name, of: object, owner: ControlCallback(body), handler)
}

/// Calls `body` once on the control thread, unless it is let go before then.
package final class ControlTimer {
  private let source: UnsafeMutablePointer<GSource>

  /// Call it on the control thread.
  package init(after wait: Duration, _ body: @escaping @ControlActor () -> Void) {
    source = g_timeout_source_new(guint(wait.inMilliseconds))
    g_source_set_callback(
      source,
      { data in
        callbackOwner(data, as: ControlCallback.self).call()
        return 0
      }, Unmanaged.passRetained(ControlCallback(body)).toOpaque(),
      { Unmanaged<ControlCallback>.fromOpaque($0!).release() })
    g_source_attach(source, g_main_context_get_thread_default())
  }

  deinit {
    g_source_destroy(source)
    g_source_unref(source)
  }
}

/// Calls `body` once on the control thread, when the socket has input, has ended or has timed out.
@ControlActor
package func whenReadable(_ socket: UnsafeMutablePointer<GSocket>, _ body: @escaping @ControlActor () -> Void) {
  let source = g_socket_create_source(socket, G_IO_IN, nil)
  let onReady: GSocketSourceFunc = { _, _, data in
    callbackOwner(data, as: ControlCallback.self).call()
    return 0
  }
  g_source_set_callback(
    source, unsafeBitCast(onReady, to: GSourceFunc.self), Unmanaged.passRetained(ControlCallback(body)).toOpaque(),
    { Unmanaged<ControlCallback>.fromOpaque($0!).release() })
  g_source_attach(source, g_main_context_get_thread_default())
  g_source_unref(source)
}

/// Runs `body` soon after an object is freed. That can happen on any thread, since GIO has workers of its own.
package func whenFinalized(_ object: UnsafeMutableRawPointer, _ body: @escaping @ControlActor () -> Void) {
  g_object_weak_ref(
    object.assumingMemoryBound(to: GObject.self),
    { data, _ in
      let callback = Unmanaged<ControlCallback>.fromOpaque(data!).takeRetainedValue()
      Task { await callback.body() }
    },
    Unmanaged.passRetained(ControlCallback(body)).toOpaque())
}
