// Tells ThreadSanitizer about Swift's Mutex. A lock that has to wait is taken inside libswiftSynchronization, which is
// not instrumented, so every value that such a lock guards would be reported as a race. These two functions take the
// place of the library's, call them, and say what they did.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <sanitizer/tsan_interface.h>
#include <stdint.h>

#define LOCK_SLOW "$s15Synchronization12_MutexHandleV9_lockSlowyys6UInt32VF"
#define UNLOCK_SLOW "$s15Synchronization12_MutexHandleV11_unlockSlowyyF"
#define SWIFT_METHOD __attribute__((swiftcall))
#define SELF __attribute__((swift_context))

SWIFT_METHOD void lock_slow(uint32_t thread, SELF void *mutex) __asm__(LOCK_SLOW);
SWIFT_METHOD void unlock_slow(SELF void *mutex) __asm__(UNLOCK_SLOW);

static __typeof__(lock_slow) *library_lock;
static __typeof__(unlock_slow) *library_unlock;

__attribute__((constructor)) static void find_library_functions(void) {
  library_lock = dlsym(RTLD_NEXT, LOCK_SLOW);
  library_unlock = dlsym(RTLD_NEXT, UNLOCK_SLOW);
}

SWIFT_METHOD void lock_slow(uint32_t thread, SELF void *mutex) {
  library_lock(thread, mutex);
  __tsan_acquire(mutex);
}

SWIFT_METHOD void unlock_slow(SELF void *mutex) {
  __tsan_release(mutex);
  library_unlock(mutex);
}
