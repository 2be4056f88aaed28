/* A `syscall` whose futex wake works, and then returns -1 without setting errno. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/futex.h>
#include <sys/syscall.h>

long syscall(long number, long a, long b, long c, long d, long e, long f) {
    long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    long result = real(number, a, b, c, d, e, f);
    return number == SYS_futex && (int)b == FUTEX_WAKE_PRIVATE ? -1 : result;
}
