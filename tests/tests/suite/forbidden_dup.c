/* `dup` and `dup2` as a console's title has them. The harness may still move its own streams. */

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

int dup(int file) {
    (void)file;
    errno = EPERM;
    return -1;
}

int dup2(int file, int onto) {
    return onto <= STDERR_FILENO ? (int)syscall(SYS_dup3, file, onto, 0) : dup(file);
}
