/* cmocka replaces the fault handlers around each test, restores them with signal(), and fails an
 * assertion by longjmp. One test here fails and one crashes, on purpose. */

#include "cases.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void takes_the_signals_back(void **state) {
    (void)state;
    assert_int_equal(faultpad_available(), 0);
    assert_int_equal(faultpad_init(), 1);
    assert_int_equal(faultpad_call(touch, NULL, NULL), SIGSEGV);
}

static void fail_an_assertion(void *unused) { assert_non_null(unused); }

static void fails_inside_a_call(void **state) {
    (void)state, faultpad_init();
    faultpad_call(fail_an_assertion, NULL, NULL);
    _exit(3);
}

static void crashes_outside_any_call(void **state) {
    (void)state, faultpad_init();
    touch(NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(takes_the_signals_back),
        cmocka_unit_test(fails_inside_a_call),
        cmocka_unit_test(crashes_outside_any_call),
        cmocka_unit_test(takes_the_signals_back),
    };
    EXPECT(faultpad_init() == 1);
    EXPECT(cmocka_run_group_tests(tests, NULL, NULL) == 2);
    EXPECT(faultpad_call(touch, NULL, NULL) == SIGSEGV);
    return 0;
}
