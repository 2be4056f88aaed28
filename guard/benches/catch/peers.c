/* The two contenders that only C can write, because they return twice. */

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdlib.h>

typedef unsigned char body_fn(const unsigned char *address);

static void handle_sigsegv(void (*handler)(int, siginfo_t *, void *), int flags) {
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};
    if (sigaction(SIGSEGV, &action, NULL) != 0) abort();
}

/* The classic guard: sigsetjmp saves the mask, and a table finds the thread's buffer. */

enum { SLOTS = 16 };

static struct slot {
    _Atomic(pthread_t) thread;
    volatile sig_atomic_t armed;
    sigjmp_buf buffer;
} slots[SLOTS];

static struct slot *own_slot(void) {
    pthread_t self = pthread_self();
    for (struct slot *slot = slots; slot < slots + SLOTS; slot++) {
        pthread_t owner = atomic_load(&slot->thread);
        if (owner == self) return slot;
        if (!owner && atomic_compare_exchange_strong(&slot->thread, &owner, self)) return slot;
    }
    abort();
}

static void classic_handler(int signal, siginfo_t *info, void *context) {
    (void)info, (void)context;
    struct slot *slot = own_slot();
    if (!slot->armed) abort();
    siglongjmp(slot->buffer, signal);
}

void classic_install(void) { handle_sigsegv(classic_handler, SA_ONSTACK); }

int classic_catch(body_fn *body, const unsigned char *address) {
    struct slot *volatile slot = own_slot();
    if (sigsetjmp(slot->buffer, 1)) {
        slot->armed = 0;
        return 1;
    }
    slot->armed = 1;
    body(address);
    slot->armed = 0;
    return 0;
}

/* The bare round trip: a handler that looks at nothing and jumps straight out. */

static _Thread_local sigjmp_buf bare_buffer __attribute__((tls_model("initial-exec")));

static void bare_handler(int signal, siginfo_t *info, void *context) {
    (void)signal, (void)info, (void)context;
    siglongjmp(bare_buffer, 1);
}

void bare_install(void) { handle_sigsegv(bare_handler, SA_ONSTACK | SA_NODEFER); }

int bare_catch(body_fn *body, const unsigned char *address) {
    if (sigsetjmp(bare_buffer, 0)) return 1;
    body(address);
    return 0;
}
