/* Tests for every platform, in C and in C++. The section's name is the status that each must get. */

#include <faultpad_test.h>

#ifdef __cplusplus
extern "C" {
#endif
void abort(void) __attribute__((noreturn));
int usleep(unsigned microseconds);
size_t strlen(const char *text);
#ifdef __cplusplus
}
#endif

static int *volatile nowhere;
static int setups, teardowns, calls;
static int count_call(void) { return ++calls; }
static void nothing(void) {}
static void sleep_long(void) { usleep(20000000); }
static void count_setup(void) { setups++; }
static void count_teardown(void) { teardowns++; }
static void failing(void) { EXPECT_STREQ("", "fixture"); }
static void skipping(void) { SKIP("no fixture"); }
static void stop_in_helper(void) { ASSERT_EQ(1, 2); }

TEST(pass, comparisons) {
    enum colour { RED, GREEN } colour = GREEN;
    struct { unsigned bits : 3; } field = {5};
    const char *volatile text = "abc";
    EXPECT(1 < 2);
    EXPECT_EQ(3, strlen(text));
    EXPECT_EQ(GREEN, colour);
    EXPECT_EQ(5, field.bits);
    EXPECT_EQ(NULL, nowhere);
    EXPECT_NE(NULL, nothing);
    EXPECT_EQ(0.5f, 0.5);
    EXPECT_NE(1.0L, 1.0L + __LDBL_EPSILON__);
    EXPECT_NE(0x7fffffffffffffffLL, 0x7ffffffffffffffeLL);
    ASSERT_STREQ("abc", text);
    ASSERT_STREQ("abc", (const unsigned char *)text);
    ASSERT_STREQ(NULL, NULL);
    ASSERT_STRNE("abc", "abcd");
    ASSERT_STRNE("", NULL);
    ASSERT_MEMEQ("abx", text, 2);
    ASSERT_NEAR(1.0, 1.05, 0.1);
    ASSERT_NEAR(__builtin_inf(), __builtin_inf(), 0);
    ASSERT_RETURNS(30, nothing);
}

TEST(pass, arguments_are_evaluated_once) {
    calls = 0;
    EXPECT(count_call());
    EXPECT_EQ(2, count_call());
    ASSERT_NE(count_call(), 0);
    ASSERT_NEAR(4, count_call(), 0);
    EXPECT_EQ(4, calls);
}

TEST(pass, NULL) { EXPECT(EXPECT(1)); }
TEST(pass, setup, .setup = count_setup, .teardown = count_teardown, .timeout = 60) { EXPECT_EQ(teardowns + 1, setups); }
TEST(pass, aborts, .signal = SIGABRT) { abort(); }
TEST(pass, faults, .signal = SIGSEGV) { *nowhere = 1; }

static const struct { const char *name; const char *text; size_t length; } lengths[] = {
    {"empty", "", 0},
    {"two words", "a b", 3},
};
TEST_EACH(pass, length, lengths, .setup = nothing) { EXPECT_EQ(row->length, strlen(row->text)); }
TEST_EACH(fail, length, lengths) { EXPECT_EQ(9u, strlen(row->text)); }

TEST(fail, goes_on) {
    EXPECT_EQ(-1, 2 + 2);
    EXPECT_NE(7u, 7u);
    EXPECT_STREQ("a\n", NULL);
    EXPECT_STREQ("abc", "abd");
    EXPECT_MEMEQ("\1\2", "\1\3", 2);
    EXPECT_NEAR(1.0, __builtin_nan(""), 0.5);
    EXPECT(1 > 2);
}

TEST(fail, stops) {
    stop_in_helper();
    EXPECT_STREQ("", "reached");
}

TEST(fail, explained) { EXPECT_MSG(1, "no"); ASSERT_MSG(EXPECT_EQ(1, 2), "in round %d", 7); EXPECT(0); }
TEST(fail, on_purpose) { FAIL("%d is odd", 3); }
TEST(fail, setup, .setup = failing) { *nowhere = 1; }
TEST(fail, teardown, .teardown = failing) {}
TEST(fail, teardown_after_assert, .teardown = failing) { ASSERT(0); }
TEST(fail, skip_after_failure) { EXPECT(0); SKIP("too late"); }
TEST(fail, no_signal, .signal = SIGABRT) {}
TEST(fail, failure_before_signal, .signal = SIGABRT) { EXPECT(0); abort(); }
TEST(fail, does_not_block) { EXPECT_BLOCKS(30, nothing); }
TEST(fail, timeout, .timeout = 0.05) { sleep_long(); }
TEST(fail, flood) { for (int at = 0; at < 1500; at++) EXPECT_EQ(-1, at); }

TEST(skip, body) { SKIP("not today"); }
TEST(skip, setup, .setup = skipping) { *nowhere = 1; }

TEST(crash, after_failure, .teardown = failing) { EXPECT_EQ(1, 2); *nowhere = 1; }
TEST(crash, other_signal, .signal = SIGABRT) { *nowhere = 1; }
TEST(crash, in_setup, .setup = abort, .signal = SIGABRT) {}
