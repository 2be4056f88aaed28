/* faultpad: catch SIGSEGV and other faults, and carry on. C99 or C++, with gcc or clang.
 *
 *     faultpad_pad pad;
 *     int sig = FAULTPAD_ARM(&pad);
 *     if (sig == 0) risky();
 *     faultpad_disarm(&pad);
 *
 * Pads are per thread and nest: the innermost on the faulting thread gets the fault. The first use
 * installs the guard. Where it is absent, a fault does what it would do with no guard.
 *
 * A fault abandons every frame between the pad and the faulting instruction, as longjmp does.
 * Nothing is undone: no destructor runs, locks stay held, and damaged memory stays damaged.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0 */

#ifndef FAULTPAD_H
#define FAULTPAD_H

#include <stddef.h>

/* The version of this header. faultpad_version() gives that of the library. */
#define FAULTPAD_VERSION_MAJOR 0
#define FAULTPAD_VERSION_MINOR 1
#define FAULTPAD_VERSION_PATCH 0
#define FAULTPAD_VERSION_STRING "0.1.0"
#define FAULTPAD_VERSION_NUMBER                                                                    \
    (FAULTPAD_VERSION_MAJOR * 10000 + FAULTPAD_VERSION_MINOR * 100 + FAULTPAD_VERSION_PATCH)

#ifndef __GNUC__
#error "faultpad.h needs gcc or clang, to be told that FAULTPAD_ARM returns twice"
#endif

/* Calls into the shared library skip the PLT where the compiler can be asked to. */
#if __has_attribute(__noplt__)
#define FAULTPAD_DIRECT __attribute__((__noplt__))
#else
#define FAULTPAD_DIRECT
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The FAULTPAD_VERSION_NUMBER that the library was built with. */
int faultpad_version(void);

/* ---- Faults ---- */

/* Why a fault was raised, as far as the platform says. Later versions may add causes. */
enum {
    FAULTPAD_CAUSE_NONE,
    FAULTPAD_CAUSE_READ,
    FAULTPAD_CAUSE_WRITE,
    FAULTPAD_CAUSE_EXECUTE,
    FAULTPAD_CAUSE_ACCESS,     /* one of those three; the platform does not say which */
    FAULTPAD_CAUSE_PROTECTION, /* a non-canonical address or a privileged instruction */
    FAULTPAD_CAUSE_MISALIGNED,
    FAULTPAD_CAUSE_UNBACKED, /* mapped, with nothing behind it, such as a truncated file */
    FAULTPAD_CAUSE_STACK_OVERFLOW,
    FAULTPAD_CAUSE_ILLEGAL_INSTRUCTION,
    FAULTPAD_CAUSE_INTEGER_DIVISION,
    FAULTPAD_CAUSE_ARITHMETIC,
    FAULTPAD_CAUSE_BREAKPOINT,
    FAULTPAD_CAUSE_ABORT
};

/* A caught fault. All zero when there was none. */
typedef struct faultpad_fault {
    int signal;      /* the platform's own number: SIGBUS is 7 on Linux and 10 on the PS4 */
    int cause;       /* a FAULTPAD_CAUSE_ value */
    int has_address; /* whether the platform gave `address`, for which null is a real answer */
    int has_pc;      /* the same for `pc` */
    void *address;   /* the memory that was touched */
    void *pc;        /* the program counter at the fault */
} faultpad_fault;

/* Room for the longest text that faultpad_describe writes. */
#define FAULTPAD_TEXT_SIZE 128

/* Writes the fault in words, such as "SIGSEGV reading 0x0 at pc 0x4010", and returns `text`. What
 * does not fit in `size` bytes with its NUL is cut. It takes no lock and allocates nothing. */
char *faultpad_describe(const faultpad_fault *fault, char *text, size_t size);

/* The same with the program counter as a module and an offset, which are the same in every run:
 * "SIGSEGV reading 0x0 at libc.so.6+0x3e4a1". The text is longer by the module's name. It takes the
 * dynamic loader's lock, so it must not run in a signal handler. */
char *faultpad_describe_located(const faultpad_fault *fault, char *text, size_t size);

/* An address as `addr2line -e PATH OFFSET` wants it. The strings stay valid for good. */
typedef struct faultpad_location {
    const char *module; /* the file name of the program or library */
    const char *path;   /* the same with its folder */
    size_t offset;      /* the address as that file numbers it */
} faultpad_location;

/* Finds the module that holds an address, such as a fault's `pc`. Returns 1, or 0 with empty strings
 * if there is none. It takes the dynamic loader's lock. */
int faultpad_locate(const void *address, faultpad_location *location);

/* ---- Guarding a function ---- */

/* Calls body(argument). Returns 0, or the signal if it faulted, and fills `fault` either way unless
 * that is NULL. A C++ exception passes through. The body may leave by longjmp: see "longjmp" in
 * docs/c.md. If the body forks, this call does not catch the child's faults. */
FAULTPAD_DIRECT int faultpad_call(void (*body)(void *), void *argument, faultpad_fault *fault);

/* Calls body(argument) with this thread's pads set aside, so that its faults go where they would go
 * with no pad armed. It is for a callback into a runtime that handles SIGSEGV itself, such as the
 * JVM. The body may arm pads of its own. */
FAULTPAD_DIRECT void faultpad_call_unguarded(void (*body)(void *), void *argument);

/* ---- Guarding a stretch of code ---- */

/* Where a thread resumes after a fault. It needs no initialising. While it is armed it stays in
 * place, unchanged, and belongs to the thread that armed it. */
typedef struct faultpad_pad {
    void *opaque[40];
} faultpad_pad;

/* Arms the pad and gives 0. After a fault it returns again, with the signal.
 *
 * The function that arms a pad disarms it before leaving in any way, after a fault too. As with
 * setjmp, a local that changes after arming must be volatile to be trusted after a fault. Arming a
 * pad that is already armed moves it here and makes it the innermost. */
#define FAULTPAD_ARM(pad) faultpad_arm_caller(pad)

/* Use FAULTPAD_ARM: a call through a pointer or a wrapper would capture the wrong frame. */
FAULTPAD_DIRECT int faultpad_arm_caller(faultpad_pad *pad) __attribute__((__returns_twice__));

/* Disarms this pad and leaves the others armed. Does nothing if it is not armed. */
FAULTPAD_DIRECT void faultpad_disarm(faultpad_pad *pad);

/* Disarms the calling thread's innermost pad, unless faultpad_call or Rust's `catch` armed it. */
void faultpad_disarm_innermost(void);

/* Gives the fault that the pad caught since it was last armed, as faultpad_call does. It may be
 * asked before or after faultpad_disarm. */
int faultpad_caught(const faultpad_pad *pad, faultpad_fault *fault);

/* ---- Switching the guard on and off ---- */

/* The signals that can be caught, as bits for faultpad_init_for. */
enum {
    FAULTPAD_CATCH_SEGV = 1,
    FAULTPAD_CATCH_BUS = 2,
    FAULTPAD_CATCH_ILL = 4,
    FAULTPAD_CATCH_FPE = 8,
    FAULTPAD_CATCH_TRAP = 16,
    FAULTPAD_CATCH_ABRT = 32,
    FAULTPAD_CATCH_ALL = 63
};

/* Installs the guard now, for all of those, and takes back any whose handler other code has replaced.
 * Returns 1 if it is on, 0 if it is absent. */
int faultpad_init(void);

/* The same for these signals alone. The others get their earlier handlers back. */
int faultpad_init_for(unsigned signals);

/* Puts the earlier handlers back, but leaves one that was installed after the guard's. Calls run
 * unguarded until the next faultpad_init. */
void faultpad_uninstall(void);

/* Whether the guard is on, and is the first to get each of its signals. Unlike faultpad_init, it
 * leaves an uninstalled guard off and takes no signal back. */
int faultpad_available(void);

/* What resolved, or why the guard is absent. The pointer stays valid for good; the text changes
 * at the first call after the guard does. */
const char *faultpad_detail(void);

/* How many calls ran unguarded although the guard was on, because the platform had no room for
 * another thread. */
size_t faultpad_unguarded_calls(void);

#ifdef __cplusplus
}
#endif

#endif
