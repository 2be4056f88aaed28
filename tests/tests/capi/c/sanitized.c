/* Catches as many faults as the argument says, in frames with local arrays. After each, a correct
 * function uses the same part of the stack. A sanitizer must have nothing to report. */

#include "cases.h"

static NOINLINE void fault_among_arrays(void *levels) {
    char first[40], second[300];
    memset(first, 1, sizeof first), memset(second, 2, sizeof second);
    __asm__ volatile("" : : "r"(first), "r"(second) : "memory");
    if (levels != NULL) fault_among_arrays((void *)((uintptr_t)levels - 1));
    touch(NULL);
}

static void fault_in_libc(void *text) { EXPECT(strlen((const char *)text) == 5); }

static NOINLINE void use_a_large_array(void) {
    char large[8192];
    memset(large, 3, sizeof large);
    __asm__ volatile("" : : "r"(large) : "memory");
}

static void *catch_many(void *count) {
    static __thread volatile uintptr_t round;
    faultpad_pad pad;
    for (round = 0; round < (uintptr_t)count; round = round + 2) {
        if (FAULTPAD_ARM(&pad) == 0) fault_among_arrays((void *)3);
        faultpad_disarm(&pad);
        use_a_large_array();
        EXPECT(faultpad_call(round % 64 ? fault_among_arrays : fault_in_libc, NULL, NULL) == SIGSEGV);
        use_a_large_array();
    }
    EXPECT(faultpad_call(call_abort, NULL, NULL) == SIGABRT);
    free(malloc(1));
    return NULL;
}

int main(int count, char **words) {
    pthread_t thread;
    EXPECT(count == 2);
    catch_many((void *)strtoul(words[1], NULL, 10));
    EXPECT(pthread_create(&thread, NULL, catch_many, (void *)100) == 0);
    return pthread_join(thread, NULL);
}
