/* A comment names the finding that a tool must make on that line. */
#include <faultpad_test.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static volatile int eight = 8, sink;
static char *volatile block;

TEST(clean, first) { free(malloc(8)); }
TEST(bad, write) {
    block = malloc((size_t)eight);
    block[eight] = 1; /* bad/write heap-buffer-overflow */
    free(block);
}
TEST(clean, on_a_worker, .timeout = 60) { free(malloc(8)); }
TEST(bad, leak) {
    block = malloc(24); /* bad/leak memory leak */
    block = NULL;
}
TEST(clean, after_a_leak) { free(malloc(8)); }
TEST(stops, before_it_frees) {
    char *kept = malloc(8);
    ASSERT(!kept);
    free(kept);
}
TEST(clean, after_a_failure) { free(malloc(8)); }
TEST(undefined, sum) { sink = INT_MAX + eight; } /* undefined/sum signed integer overflow */
TEST(clean, last) { free(malloc(8)); }
