/* A `syscall` that faults in the suite's futex wait. Rust's own locks wait with another operation. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/futex.h>
#include <sys/syscall.h>

long syscall(long number, long a, long b, long c, long d, long e, long f) {
    long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    if (number == SYS_futex && (int)b == FUTEX_WAIT_PRIVATE) {
        /* The address tells the test whether this is a worker. */
        return *(volatile char *)(real(SYS_gettid) == real(SYS_getpid) ? 0x10L : 0x18L);
    }
    return real(number, a, b, c, d, e, f);
}
