/* The checks of the example many_checks, for cmocka, or with -DUSE_CHECK for Check. */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static size_t length(size_t row) {
    const char *volatile text = row % 100 == 99 ? NULL : "four";
    return strlen(text);
}

static size_t rows(void) { return strtoul(getenv("CHECKS"), NULL, 10); }

#ifdef USE_CHECK
#include <check.h>

START_TEST(one) { ck_assert_uint_eq(length(_i), 4); }
END_TEST

int main(void) {
    Suite *suite = suite_create("many");
    TCase *tests = tcase_create("strlen");
    tcase_add_loop_test(tests, one, 0, rows());
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_FORK);
    srunner_run_all(runner, CK_VERBOSE);
    return (size_t)srunner_ntests_failed(runner) == rows() / 100;
}
#else
#include <cmocka.h>

static void one(void **row) { assert_int_equal(length((uintptr_t)*row), 4); }

int main(void) {
    size_t count = rows();
    struct CMUnitTest *tests = calloc(count, sizeof *tests);
    for (size_t row = 0; row < count; row++)
        tests[row] = (struct CMUnitTest){"strlen", one, NULL, NULL, (void *)row};
    return (size_t)_cmocka_run_group_tests("many", tests, count, NULL, NULL) == count / 100;
}
#endif
