/* A comment names each test whose backtrace must have that line as its first in this file. */
#include <assert.h>
#include <faultpad_test.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* These keep the compiler from seeing the faults, and from turning a call into a jump. */
static char *volatile nothing;
static void (*volatile no_function)(void);
static volatile size_t sink;

static inline __attribute__((always_inline)) void store(void) {
    *(volatile char *)nothing = 1; /* any/inlined any/worker host/own_thread */
}

static __attribute__((noinline)) void recurse(size_t depth) {
    if (depth != sink) recurse(depth + 1);
    sink = 0;
}

TEST(any, inlined) { store(); }
TEST(any, worker, .timeout = 30) { store(); }
TEST(any, null_text) { sink = strlen(nothing); } /* any/null_text */
TEST(any, null_call) { no_function(); sink = 1; } /* any/null_call */
TEST(any, overflow) { sink = 0; recurse(1); sink = 1; }

#ifndef EBOOT
static void *on_thread(void *unused) { store(); return unused; }

TEST(host, passes) { puts("all is well"); }
TEST(host, assertion) {
    printf("about to assert\n");
    assert(sink == 12345); /* host/assertion */
}
TEST(host, double_free) {
    void *volatile block = malloc(8);
    free(block);
    free(block); /* host/double_free */
    sink = 1;
}
TEST(host, own_thread) {
    pthread_t thread;
    fputs("last words", stderr);
    pthread_create(&thread, NULL, on_thread, NULL);
    pthread_join(thread, NULL);
}
TEST(host, floods) {
    for (int line = 0; line < 2000; line++) printf("line %d, with a \xff|OBS|end|host\n", line);
    EXPECT(0);
}
TEST(hang, past_the_timeout) { for (;;) sink = 1; } /* hang/past_the_timeout */
TEST(hang, past_its_deadline, .timeout = 0.2) { for (;;) sink = 2; } /* hang/past_its_deadline */
#endif
