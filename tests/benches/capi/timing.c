/* Each figure is the best of many short rounds, taken in turn so that all meet the same machine. */

#define _GNU_SOURCE
#include <faultpad.h>

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define NOINLINE __attribute__((noinline, aligned(64)))

static void store(void *address) { *(volatile char *)address = 1; }
static void (*volatile body)(void *) = store;

static NOINLINE int bare(void *address) {
    body(address);
    return 0;
}

static NOINLINE int call(void *address) {
    faultpad_fault fault;
    return faultpad_call(body, address, &fault);
}

static NOINLINE int arm(void *address) {
    faultpad_pad pad;
    int sig = FAULTPAD_ARM(&pad);
    if (sig == 0) body(address);
    faultpad_disarm(&pad);
    return sig;
}

/* The classic guard: sigsetjmp that saves the mask, and a small table of threads. */
static struct slot {
    pthread_t thread;
    sigjmp_buf *volatile buffer;
} slots[16];

static struct slot *own_slot(void) {
    for (struct slot *slot = slots; slot < slots + 16; slot++)
        if (pthread_equal(slot->thread, pthread_self())) return slot;
    abort();
}

static void classic_handler(int number) { siglongjmp(*own_slot()->buffer, number); }

static NOINLINE int classic(void *address) {
    sigjmp_buf buffer;
    own_slot()->buffer = &buffer;
    int sig = sigsetjmp(buffer, 1);
    if (sig == 0) body(address);
    own_slot()->buffer = NULL;
    return sig;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static void keep_best(double *best, int (*guard)(void *), void *address, int calls) {
    const int expected = address == NULL ? SIGSEGV : 0;
    const double start = now();
    for (int index = 0; index < calls; index++)
        if (guard(address) != expected) abort();
    const double each = (now() - start) / calls;
    if (*best == 0 || each < *best) *best = each;
}

enum { BARE, CLASSIC, CALL, ARM, ROWS };

static struct {
    const char *name;
    int (*guard)(void *);
    double clean, faulting;
} rows[ROWS] = {
    {"bare call", bare, 0, 0},
    {"sigsetjmp(..., 1)", classic, 0, 0},
    {"faultpad_call", call, 0, 0},
    {"FAULTPAD_ARM", arm, 0, 0},
};

static void time_row(int row) {
    char target;
    if (row == CLASSIC) {
        faultpad_uninstall();
        signal(SIGSEGV, classic_handler);
    } else {
        faultpad_init();
    }
    keep_best(&rows[row].clean, rows[row].guard, &target, row == CLASSIC ? 4000 : 50000);
    if (row != BARE) keep_best(&rows[row].faulting, rows[row].guard, NULL, 200);
}

int main(void) {
    slots[0].thread = pthread_self();
    for (int round = 0; round < 300; round++)
        for (int row = 0; row < ROWS; row++) time_row(row);

    printf("  %-18s %9s %14s %9s %14s\n", "", "clean ns", "times faster", "fault ns", "times faster");
    for (int row = 0; row < ROWS; row++) {
        const double clean = rows[row].clean, faulting = rows[row].faulting;
        printf("  %-18s %9.2f %14.1f", rows[row].name, clean, rows[CLASSIC].clean / clean);
        if (row != BARE) printf(" %9.0f %14.2f", faulting, rows[CLASSIC].faulting / faulting);
        if (row >= CALL) printf("   goal of 20: %s", rows[CLASSIC].clean >= 20 * clean ? "met" : "MISSED");
        printf("\n");
    }
    return 0;
}
