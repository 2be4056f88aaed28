/* Crash-tolerant tests in C11 and C++20, for gcc and clang. docs/c-tests.md is the manual.
 *
 *     #include <faultpad_test.h>
 *
 *     TEST(parse, empty_text) { EXPECT_EQ(0, count("")); }
 *     TEST(parse, null_text, .signal = SIGABRT) { count(NULL); }
 *
 *     cc tests.c $(pkg-config --cflags --libs faultpad-test)
 *
 * The library brings `main`. Define FAULTPAD_TEST_NO_SHORT_NAMES to get only the names that start
 * with FAULTPAD_. A macro whose name ends with an underscore is private, as is every function. */

#ifndef FAULTPAD_TEST_H
#define FAULTPAD_TEST_H

#include <stddef.h>

#ifndef FAULTPAD_TEST_PS4
#include <signal.h>
#elif !defined SIGABRT
/* This machine's <signal.h> would clash with declarations of the console's functions. */
#define SIGILL 4
#define SIGTRAP 5
#define SIGABRT 6
#define SIGFPE 8
#define SIGBUS 10
#define SIGSEGV 11
#endif

/* TEST(section, name, options...) { body } defines the test `section/name`. In C++ the options must
 * be in this order:
 *
 *     .setup = function      runs before the body, which does not run if this fails or skips
 *     .teardown = function   runs after the body, even if that failed or crashed
 *     .timeout = seconds     runs the test on a worker thread, and fails it after this time
 *     .signal = SIGABRT      the body must raise this signal
 *     .exit_status = 3       the body must exit with this status */
#define FAULTPAD_TEST(section, ...) \
    FAULTPAD_TEST_PLAIN_(#section, #__VA_ARGS__, test_##section##__##__VA_ARGS__, )

/* TEST_EACH(section, name, array, options...) { body } defines one test for each struct in a constant
 * array. The body sees it through the pointer `row`. The id is `section/name/` and the row's `name`. */
#define FAULTPAD_TEST_EACH(section, name, ...) \
    FAULTPAD_TEST_TABLE_(#section, #name, test_##section##__##name, __VA_ARGS__, )

/* A failed EXPECT fails the test, which goes on. It gives 1 if it holds, and else 0. Each argument is
 * evaluated once. _EQ and _NE compare as == does. */
#define FAULTPAD_EXPECT(...) FAULTPAD_TEST_TRUE_(#__VA_ARGS__, (__VA_ARGS__))
#define FAULTPAD_EXPECT_EQ(wanted, ...) FAULTPAD_TEST_COMPARE_(#__VA_ARGS__, 1, (wanted), (__VA_ARGS__))
#define FAULTPAD_EXPECT_NE(unwanted, ...) FAULTPAD_TEST_COMPARE_(#__VA_ARGS__, 0, (unwanted), (__VA_ARGS__))
#define FAULTPAD_EXPECT_STREQ(wanted, ...) FAULTPAD_TEST_STRINGS_(#__VA_ARGS__, 1, (wanted), (__VA_ARGS__))
#define FAULTPAD_EXPECT_STRNE(unwanted, ...) FAULTPAD_TEST_STRINGS_(#__VA_ARGS__, 0, (unwanted), (__VA_ARGS__))
#define FAULTPAD_EXPECT_MEMEQ(wanted, seen, size) faultpad_test_memory(FAULTPAD_TEST_SITE_(#seen), wanted, seen, size)
#define FAULTPAD_EXPECT_NEAR(wanted, seen, tolerance) faultpad_test_near(FAULTPAD_TEST_SITE_(#seen), wanted, seen, tolerance)
/* EXPECT_MSG(condition, format, ...) has a message in place of the condition's text. */
#define FAULTPAD_EXPECT_MSG(condition, ...) FAULTPAD_TEST_EXPLAINED_((condition), __VA_ARGS__)
/* These call a `void function(void)` on a worker thread, which is left behind if it stays blocked. */
#define FAULTPAD_EXPECT_RETURNS(seconds, ...) faultpad_test_returns(FAULTPAD_TEST_SITE_(#__VA_ARGS__), seconds, __VA_ARGS__, 1)
#define FAULTPAD_EXPECT_BLOCKS(seconds, ...) faultpad_test_returns(FAULTPAD_TEST_SITE_(#__VA_ARGS__), seconds, __VA_ARGS__, 0)

/* A failed ASSERT also stops the test, from any depth of calls. */
#define FAULTPAD_ASSERT(...) FAULTPAD_TEST_MUST_(FAULTPAD_TEST_TRUE_(#__VA_ARGS__, (__VA_ARGS__)))
#define FAULTPAD_ASSERT_EQ(wanted, ...) FAULTPAD_TEST_MUST_(FAULTPAD_TEST_COMPARE_(#__VA_ARGS__, 1, (wanted), (__VA_ARGS__)))
#define FAULTPAD_ASSERT_NE(unwanted, ...) FAULTPAD_TEST_MUST_(FAULTPAD_TEST_COMPARE_(#__VA_ARGS__, 0, (unwanted), (__VA_ARGS__)))
#define FAULTPAD_ASSERT_STREQ(wanted, ...) FAULTPAD_TEST_MUST_(FAULTPAD_TEST_STRINGS_(#__VA_ARGS__, 1, (wanted), (__VA_ARGS__)))
#define FAULTPAD_ASSERT_STRNE(unwanted, ...) FAULTPAD_TEST_MUST_(FAULTPAD_TEST_STRINGS_(#__VA_ARGS__, 0, (unwanted), (__VA_ARGS__)))
#define FAULTPAD_ASSERT_MEMEQ(wanted, seen, size) FAULTPAD_TEST_MUST_(faultpad_test_memory(FAULTPAD_TEST_SITE_(#seen), wanted, seen, size))
#define FAULTPAD_ASSERT_NEAR(wanted, seen, tolerance) FAULTPAD_TEST_MUST_(faultpad_test_near(FAULTPAD_TEST_SITE_(#seen), wanted, seen, tolerance))
#define FAULTPAD_ASSERT_MSG(condition, ...) FAULTPAD_TEST_MUST_(FAULTPAD_TEST_EXPLAINED_((condition), __VA_ARGS__))
#define FAULTPAD_ASSERT_RETURNS(seconds, ...) FAULTPAD_TEST_MUST_(faultpad_test_returns(FAULTPAD_TEST_SITE_(#__VA_ARGS__), seconds, __VA_ARGS__, 1))
#define FAULTPAD_ASSERT_BLOCKS(seconds, ...) FAULTPAD_TEST_MUST_(faultpad_test_returns(FAULTPAD_TEST_SITE_(#__VA_ARGS__), seconds, __VA_ARGS__, 0))

/* FAIL(format, ...) stops the test as a failure, and SKIP(reason) as a skip. */
#define FAULTPAD_FAIL(...) (faultpad_test_failf(FAULTPAD_TEST_PLACE_, __VA_ARGS__), FAULTPAD_TEST_STOP_())
#define FAULTPAD_SKIP(reason) (faultpad_test_skip(reason), FAULTPAD_TEST_STOP_())

#ifndef FAULTPAD_TEST_NO_SHORT_NAMES
#define TEST FAULTPAD_TEST
#define TEST_EACH FAULTPAD_TEST_EACH
#define EXPECT FAULTPAD_EXPECT
#define EXPECT_EQ FAULTPAD_EXPECT_EQ
#define EXPECT_NE FAULTPAD_EXPECT_NE
#define EXPECT_STREQ FAULTPAD_EXPECT_STREQ
#define EXPECT_STRNE FAULTPAD_EXPECT_STRNE
#define EXPECT_MEMEQ FAULTPAD_EXPECT_MEMEQ
#define EXPECT_NEAR FAULTPAD_EXPECT_NEAR
#define EXPECT_MSG FAULTPAD_EXPECT_MSG
#define EXPECT_RETURNS FAULTPAD_EXPECT_RETURNS
#define EXPECT_BLOCKS FAULTPAD_EXPECT_BLOCKS
#define ASSERT FAULTPAD_ASSERT
#define ASSERT_EQ FAULTPAD_ASSERT_EQ
#define ASSERT_NE FAULTPAD_ASSERT_NE
#define ASSERT_STREQ FAULTPAD_ASSERT_STREQ
#define ASSERT_STRNE FAULTPAD_ASSERT_STRNE
#define ASSERT_MEMEQ FAULTPAD_ASSERT_MEMEQ
#define ASSERT_NEAR FAULTPAD_ASSERT_NEAR
#define ASSERT_MSG FAULTPAD_ASSERT_MSG
#define ASSERT_RETURNS FAULTPAD_ASSERT_RETURNS
#define ASSERT_BLOCKS FAULTPAD_ASSERT_BLOCKS
#define FAIL FAULTPAD_FAIL
#define SKIP FAULTPAD_SKIP
#endif

/* ---- The rest is private. ---- */

#define FAULTPAD_TEST_NO_EXIT_ (-__INT_MAX__ - 1)

#ifdef __cplusplus
#define FAULTPAD_TEST_DEFAULT_(value) = value
extern "C" {
#else
#define FAULTPAD_TEST_DEFAULT_(value)
#endif

struct faultpad_test {
    const char *section;
    const char *name; /* It ends at the first comma. */
    const char *file;
    const char *header; /* This file's path, which leads to the installed command. */
    int line;
    void (*body)(void);
    void (*call)(void (*)(void)); /* In C++, calls each function and catches its exceptions. */
    size_t row_count;
    const char *(*row_name)(size_t); /* Null, unless it is a table. */
    void (*setup)(void) FAULTPAD_TEST_DEFAULT_(nullptr);
    void (*teardown)(void) FAULTPAD_TEST_DEFAULT_(nullptr);
    double timeout FAULTPAD_TEST_DEFAULT_(0);
    int signal FAULTPAD_TEST_DEFAULT_(0);
    int exit_status FAULTPAD_TEST_DEFAULT_(FAULTPAD_TEST_NO_EXIT_);
};

int faultpad_test_signed(const char *site, int wants_equal, long long wanted, long long seen);
int faultpad_test_unsigned_int(const char *site, int wants_equal, unsigned wanted, unsigned seen);
int faultpad_test_unsigned(const char *site, int wants_equal, unsigned long long wanted, unsigned long long seen);
int faultpad_test_double(const char *site, int wants_equal, double wanted, double seen);
int faultpad_test_rounded(const char *site, int wants_equal, int is_equal, double wanted, double seen);
int faultpad_test_strings(const char *site, int wants_equal, const char *wanted, const char *seen);
int faultpad_test_texts(const char *site, int wants_equal, const char *wanted, size_t wanted_size, const char *seen, size_t seen_size);
int faultpad_test_memory(const char *site, const void *wanted, const void *seen, size_t size);
int faultpad_test_near(const char *site, double wanted, double seen, double tolerance);
int faultpad_test_returns(const char *site, double seconds, void (*function)(void), int should_return);
int faultpad_test_fail(const char *site, const char *problem);
void faultpad_test_skip(const char *reason);
size_t faultpad_test_row(void);
__attribute__((__noreturn__)) void faultpad_test_stop(void);
/* Without the attribute, gcc warns that it may read memory that is not initialised. */
#if __GNUC__ >= 11
__attribute__((__access__(__none__, 3), __access__(__none__, 4)))
#endif
int faultpad_test_pointer(const char *site, int wants_equal, const volatile void *wanted, const volatile void *seen);

#ifdef __cplusplus
}
#endif

__attribute__((__unused__)) static const char faultpad_test_header[] = __FILE__;

__attribute__((__unused__, __format__(__printf__, 2, 3)))
static inline void faultpad_test_failf(const char *site, const char *format, ...) {
    char problem[512];
    __builtin_va_list arguments;
    problem[0] = 0;
    __builtin_va_start(arguments, format);
    __builtin_vsnprintf(problem, sizeof problem, format, arguments);
    __builtin_va_end(arguments);
    /* Under an emulator, vsnprintf may be a stub that writes nothing. */
    faultpad_test_fail(site, problem[0] ? problem : format);
}

/* As a call, the result of an EXPECT may go unused with no warning. */
__attribute__((__unused__, __always_inline__)) static inline int faultpad_test_result(int holds) { return holds; }

#define FAULTPAD_TEST_QUOTE_(text) #text
#define FAULTPAD_TEST_NUMBER_(macro) FAULTPAD_TEST_QUOTE_(macro)
#define FAULTPAD_TEST_PLACE_ __FILE__ ":" FAULTPAD_TEST_NUMBER_(__LINE__)
#define FAULTPAD_TEST_SITE_(text) FAULTPAD_TEST_PLACE_ ": " text
#define FAULTPAD_TEST_TRUE_(text, condition) \
    faultpad_test_result(condition ? 1 : (faultpad_test_fail(FAULTPAD_TEST_SITE_(text), "wanted true, saw false"), 0))
#define FAULTPAD_TEST_EXPLAINED_(condition, ...) \
    faultpad_test_result(condition ? 1 : (faultpad_test_failf(FAULTPAD_TEST_PLACE_, __VA_ARGS__), 0))
#define FAULTPAD_TEST_STRINGS_(text, wants_equal, wanted, seen) \
    faultpad_test_strings(FAULTPAD_TEST_SITE_(text), wants_equal, FAULTPAD_TEST_CHARS_(wanted), FAULTPAD_TEST_CHARS_(seen))
#define FAULTPAD_TEST_MUST_(holds) (holds ? (void)0 : FAULTPAD_TEST_STOP_())

#ifdef __cplusplus
#include "faultpad_test_cxx.h"
#else

__attribute__((__unused__))
static inline int faultpad_test_long_double(const char *site, int wants_equal, long double wanted, long double seen) {
    return faultpad_test_rounded(site, wants_equal, wanted <= seen && wanted >= seen, (double)wanted, (double)seen);
}

/* `?:` gives its two sides the type in which == would compare them. */
#define FAULTPAD_TEST_COMPARE_(text, wants_equal, wanted, seen)                                  \
    (__extension__ _Generic(1 ? wanted : seen,                                                   \
        int: faultpad_test_signed, long: faultpad_test_signed, long long: faultpad_test_signed,  \
        unsigned: faultpad_test_unsigned_int,                                                    \
        unsigned long: faultpad_test_unsigned, unsigned long long: faultpad_test_unsigned,       \
        float: faultpad_test_double, double: faultpad_test_double,                               \
        long double: faultpad_test_long_double,                                                  \
        default: faultpad_test_pointer)(FAULTPAD_TEST_SITE_(text), wants_equal, wanted, seen))

/* Many libraries keep text as unsigned char. A plain cast would let any other type through too. */
#define FAULTPAD_TEST_CHARS_(text) \
    _Generic(text, unsigned char *: (const char *)text, const unsigned char *: (const char *)text, default: text)

#define FAULTPAD_TEST_STOP_ faultpad_test_stop
#define FAULTPAD_TEST_CALL_ NULL
#define FAULTPAD_TEST_NULL_ NULL
/* C has no default members, and an .exit_status of 0 must differ from none. So the option overrides. */
#define FAULTPAD_TEST_DEFAULTS_ .exit_status = FAULTPAD_TEST_NO_EXIT_,
#define FAULTPAD_TEST_ALLOW_OVERRIDE_ _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Woverride-init\"")
#define FAULTPAD_TEST_END_OVERRIDE_ _Pragma("GCC diagnostic pop")

#endif

/* With --gc-sections, lld drops a section that is reached only through its bounds. */
#if __has_attribute(__retain__) && defined __clang__
#define FAULTPAD_TEST_KEEP_ __used__, __retain__
#else
#define FAULTPAD_TEST_KEEP_ __used__
#endif

/* The section holds pointers, because a compiler may put padding between larger objects. */
#define FAULTPAD_TEST_REGISTER_(section_, name_, function, body_, count, name_of, ...)                     \
    FAULTPAD_TEST_ALLOW_OVERRIDE_                                                                          \
    static const struct faultpad_test faultpad_##function = {                                              \
        .section = section_, .name = name_, .file = __FILE__, .header = faultpad_test_header,              \
        .line = __LINE__, .body = body_, .call = FAULTPAD_TEST_CALL_, .row_count = count,                  \
        .row_name = name_of, FAULTPAD_TEST_DEFAULTS_ __VA_ARGS__};                                         \
    FAULTPAD_TEST_END_OVERRIDE_                                                                            \
    static const struct faultpad_test *faultpad_entry_##function                                           \
        __attribute__((FAULTPAD_TEST_KEEP_, __section__("faultpad_tests"))) = &faultpad_##function;

#define FAULTPAD_TEST_PLAIN_(section, name, function, ...)                                           \
    static void function(void);                                                                      \
    FAULTPAD_TEST_REGISTER_(section, name, function, function, 0, FAULTPAD_TEST_NULL_, __VA_ARGS__)  \
    static void function(void)

#define FAULTPAD_TEST_TABLE_(section, name_, function, rows, ...)                                     \
    static void function(__typeof__(&(rows)[0]) row);                                                 \
    static void faultpad_body_##function(void) { function(&(rows)[faultpad_test_row()]); }            \
    static const char *faultpad_name_##function(size_t faultpad_at) { return (rows)[faultpad_at].name; } \
    FAULTPAD_TEST_REGISTER_(section, name_, function, faultpad_body_##function,                       \
        sizeof(rows) / sizeof((rows)[0]), faultpad_name_##function, __VA_ARGS__)                      \
    static void function(__attribute__((__unused__)) __typeof__(&(rows)[0]) row)

#endif
