import Glibc

/// A value that threads share, and can block on until it changes.
package final class Monitor<Value>: @unchecked Sendable {  // The mutex guards `value`.
  private var value: Value
  private let mutex = UnsafeMutablePointer<pthread_mutex_t>.allocate(capacity: 1)
  private let changed = UnsafeMutablePointer<pthread_cond_t>.allocate(capacity: 1)

  package init(_ value: Value) {
    self.value = value
    var attributes = pthread_condattr_t()
    pthread_condattr_init(&attributes)
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC)
    pthread_cond_init(changed, &attributes)
    pthread_condattr_destroy(&attributes)
    pthread_mutex_init(mutex, nil)
  }

  deinit {
    pthread_cond_destroy(changed)
    pthread_mutex_destroy(mutex)
    changed.deallocate()
    mutex.deallocate()
  }

  package func read<Result>(_ body: (Value) -> Result) -> Result {
    pthread_mutex_lock(mutex)
    defer { pthread_mutex_unlock(mutex) }
    return body(value)
  }

  /// Changes the value and wakes the threads that wait on it.
  @discardableResult
  package func update<Result>(wakingAll: Bool = true, _ body: (inout Value) -> Result) -> Result {
    let result = updateQuietly(body)
    if wakingAll { pthread_cond_broadcast(changed) } else { pthread_cond_signal(changed) }
    return result
  }

  /// For a change that nobody waits for.
  package func updateQuietly<Result>(_ body: (inout Value) -> Result) -> Result {
    pthread_mutex_lock(mutex)
    defer { pthread_mutex_unlock(mutex) }
    return body(&value)
  }

  /// Blocks until `take` returns something, or returns nil at the deadline.
  package func wait<Result>(until deadline: Instant? = nil, for take: (inout Value) -> Result?) -> Result? {
    pthread_mutex_lock(mutex)
    defer { pthread_mutex_unlock(mutex) }
    while true {
      if let result = take(&value) { return result }
      guard var time = deadline?.asTimespec else {
        pthread_cond_wait(changed, mutex)
        continue
      }
      if pthread_cond_timedwait(changed, mutex, &time) != 0 { return take(&value) }
    }
  }
}
