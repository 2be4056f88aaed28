/* What the C tests share: faults, expectations, and running a case in a process of its own. */

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <faultpad.h>

#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define MAYBE_UNUSED __attribute__((unused))
#define NOINLINE __attribute__((noinline))
#define EXPECT(truth)                                                                              \
    ((truth) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #truth), _exit(1)))

/* Arms a pad, runs `between`, and then makes a fault that no earlier one can be taken for. */
#define EXPECT_CAUGHT_BY(pad, between)                                                             \
    do {                                                                                           \
        faultpad_fault seen;                                                                       \
        if (FAULTPAD_ARM(pad) == 0) {                                                              \
            between;                                                                               \
            touch((void *)__LINE__);                                                               \
        }                                                                                          \
        EXPECT(faultpad_caught(pad, &seen) == SIGSEGV && seen.address == (void *)__LINE__);        \
        faultpad_disarm(pad);                                                                      \
    } while (0)

/* Arms a pad that must get no fault. */
#define ARM_IDLE(pad) EXPECT(FAULTPAD_ARM(pad) == 0)

static MAYBE_UNUSED NOINLINE void touch(void *address) {
    char *volatile hidden = (char *)address;
    *(volatile char *)hidden = 1;
}

static MAYBE_UNUSED void do_nothing(void *unused) { (void)unused; }
static MAYBE_UNUSED void call_abort(void *unused) { (void)unused, abort(); }

static MAYBE_UNUSED void illegal_instruction(void *unused) {
    (void)unused;
#ifdef __x86_64__
    __asm__ volatile("ud2");
#else
    __asm__ volatile("udf 0");
#endif
}

static MAYBE_UNUSED int fails(const char *name, void (*body)(void), int fatal_signal) {
    int status = -1;
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        body();
        _exit(0);
    }
    waitpid(child, &status, 0);
    if (fatal_signal ? WIFSIGNALED(status) && WTERMSIG(status) == fatal_signal : status == 0) return 0;
    fprintf(stderr, "%s: wait status %#x\n", name, status);
    return 1;
}

#define CASE(body, fatal_signal) failures += fails(#body, body, fatal_signal)

static MAYBE_UNUSED void limit_cores_and_stack(void) {
    const struct rlimit no_core = {0, 0}, stack = {8 << 20, 8 << 20};
    setrlimit(RLIMIT_CORE, &no_core);
    setrlimit(RLIMIT_STACK, &stack);
}
