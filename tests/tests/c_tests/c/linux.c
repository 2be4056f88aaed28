/* Tests that need processes and threads. The section's name is the status that each must get. */

#define _POSIX_C_SOURCE 200809L
#define FAULTPAD_TEST_NO_SHORT_NAMES
#include <faultpad_test.h>

#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TEST, EXPECT, ASSERT, SKIP, FAIL };

static void *assert_on_thread(void *argument) {
    FAULTPAD_ASSERT(argument);
    abort();
}

static void block(void) { pause(); }

FAULTPAD_TEST(pass, exits, .exit_status = 3) { exit(3); }
FAULTPAD_TEST(pass, exits_with_zero, .exit_status = 0, .timeout = 60) { _exit(0); }
FAULTPAD_TEST(pass, terminated, .signal = SIGTERM) { raise(SIGTERM); }
FAULTPAD_TEST(pass, blocks) { FAULTPAD_EXPECT_BLOCKS(0.01, block); }

FAULTPAD_TEST(pass, large_frame_with_timeout, .timeout = 60) {
    volatile char frame[1 << 20];
    for (size_t at = sizeof frame; at > 0; at -= 4096) frame[at - 1] = 1;
}

FAULTPAD_TEST(fail, other_status, .exit_status = 3) { exit(4); }
FAULTPAD_TEST(fail, no_exit, .exit_status = 0) {}
FAULTPAD_TEST(fail, failure_before_exit, .exit_status = 0) { FAULTPAD_EXPECT_EQ(5, 6); exit(0); }
FAULTPAD_TEST(fail, assert_before_exit, .exit_status = 1) { FAULTPAD_ASSERT(0); }
FAULTPAD_TEST(crash, before_exit, .exit_status = 1) { abort(); }

FAULTPAD_TEST(fail, on_own_thread) {
    pthread_t thread;
    pthread_create(&thread, NULL, assert_on_thread, NULL);
    pthread_join(thread, NULL);
}

FAULTPAD_TEST(fail, in_own_child) {
    pid_t child = fork();
    FAULTPAD_ASSERT(child != 0);
    waitpid(child, NULL, 0);
}
