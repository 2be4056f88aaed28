/* The guard beside what real programs contain: fork, longjmp, coroutines and other handlers. Valid
 * C99 and C++, for glibc and musl. */

#include "cases.h"

#include <assert.h>
#include <setjmp.h>

static void fail_an_assert(void *unused) { assert(unused != NULL); }

static void a_failed_assert_is_caught_again_and_again(void) {
    EXPECT(freopen("/dev/null", "w", stderr) != NULL);
    for (int round = 0; round < 3; round++)
        EXPECT(faultpad_call(fail_an_assert, NULL, NULL) == SIGABRT);
}

/* ---- fork ---- */

static void expect_death(pid_t child, int number) {
    int status = 0;
    EXPECT(waitpid(child, &status, 0) == child && WIFSIGNALED(status) && WTERMSIG(status) == number);
}

static void run_death_tests(void *unused) {
    pid_t child = fork();
    if (child == 0) call_abort(unused);
    expect_death(child, SIGABRT);

    child = fork();
    if (child == 0) {
        EXPECT(faultpad_call(call_abort, NULL, NULL) == SIGABRT);
        touch(NULL);
    }
    expect_death(child, SIGSEGV);
}

static void a_child_dies_by_its_signal(void) {
    faultpad_pad pad;
    EXPECT_CAUGHT_BY(&pad, EXPECT(faultpad_call(run_death_tests, NULL, NULL) == 0));
}

static void abort_after_vfork(void *unused) {
    pid_t child = vfork();
    if (child == 0) syscall(SYS_tgkill, getpid(), getpid(), SIGABRT), _exit(0);
    (void)unused, expect_death(child, SIGABRT);
}

static void the_child_of_a_vfork_dies_by_its_abort(void) {
    faultpad_pad pad;
    EXPECT_CAUGHT_BY(&pad, EXPECT(faultpad_call(abort_after_vfork, NULL, NULL) == 0));
}

/* ---- longjmp ---- */

static jmp_buf assertion;
static volatile int returns_from_left_calls;

static void fail_an_assertion(void *unused) { (void)unused, longjmp(assertion, 1); }

/* Goes `levels` frames of 4 KiB down, and makes a guarded call there that never returns. */
static NOINLINE void descend(void *levels) {
    volatile char frame[4096];
    frame[0] = 1;
    if (levels != NULL) descend((void *)((uintptr_t)levels - 1));
    else faultpad_call(fail_an_assertion, NULL, NULL);
    returns_from_left_calls = returns_from_left_calls + frame[0];
}

static void descend_guarded(void *levels) {
    faultpad_call(descend, levels, NULL);
    returns_from_left_calls = 1;
}

static void descend_unguarded(void *levels) { faultpad_call_unguarded(descend, levels); }

static NOINLINE void leave(void (*way)(void *), uintptr_t levels) {
    if (setjmp(assertion) == 0) way((void *)levels);
    EXPECT(returns_from_left_calls == 0);
}

static NOINLINE void overwrite_the_stack(void) {
    volatile char frame[400 << 10];
    for (size_t at = 0; at < sizeof frame; at++) frame[at] = 0x41;
}

static void *the_next_live_pad_gets_the_fault(void *unused) {
    static void (*const ways[])(void *) = {descend, descend_guarded, descend_unguarded};
    static volatile unsigned way, levels;
    faultpad_pad pad;
    for (way = 0; way < 3; way = way + 1) {
        for (levels = 0; levels < 80; levels = levels * 4 + 1) {
            EXPECT_CAUGHT_BY(&pad, leave(ways[way], levels));
            EXPECT_CAUGHT_BY(&pad, (leave(ways[way], levels), overwrite_the_stack()));
        }
    }
    EXPECT(returns_from_left_calls == 0);
    return unused;
}

static void a_call_that_longjmp_left_gets_no_fault(void) {
    pthread_t thread;
    pthread_attr_t attributes;
    the_next_live_pad_gets_the_fault(NULL);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 20);
    EXPECT(pthread_create(&thread, &attributes, the_next_live_pad_gets_the_fault, NULL) == 0);
    EXPECT(pthread_join(thread, NULL) == 0);
}

/* As a test runner does: each call is made where an earlier one was left. */
static void fail_many_tests_and_fault(void *address) {
    for (unsigned test = 0; test < 1000; test++) {
        leave(test % 2 ? descend : descend_guarded, test % 7);
        if (test % 100 == 0) overwrite_the_stack();
        if (test % 3 == 0) EXPECT(faultpad_call(touch, NULL, NULL) == SIGSEGV);
    }
    touch(address);
}

static void any_number_of_calls_may_be_left(void) {
    faultpad_fault fault;
    EXPECT(faultpad_call(fail_many_tests_and_fault, (void *)8, &fault) == SIGSEGV);
    EXPECT(fault.address == (void *)8 && returns_from_left_calls == 0);
}

static void a_fault_with_only_left_calls_is_fatal(void) { fail_many_tests_and_fault(NULL); }

/* ---- Stacks that lie above the pad, which longjmp has not left ---- */

static void fault_in_a_handler(int number) { (void)number, touch((void *)16); }
static void send_a_signal(void *unused) { (void)unused, raise(SIGUSR1); }

static NOINLINE void call_from_far_below(void (*body)(void *)) {
    volatile char frame[8192];
    faultpad_fault fault;
    frame[0] = 1;
    EXPECT(faultpad_call(body, NULL, &fault) == SIGSEGV && fault.address == (void *)16 && frame[0]);
}

static void an_alternate_stack_in_an_outer_frame(void) {
    char array[128 << 10];
    stack_t stack;
    struct sigaction action;
    stack.ss_sp = array, stack.ss_size = sizeof array, stack.ss_flags = 0;
    memset(&action, 0, sizeof action);
    action.sa_handler = fault_in_a_handler, action.sa_flags = SA_ONSTACK;
    EXPECT(sigaltstack(&stack, NULL) == 0 && sigaction(SIGUSR1, &action, NULL) == 0);
    call_from_far_below(send_a_signal);
}

#ifdef __GLIBC__
static char coroutine_stacks[2][128 << 10];

static void run_on(int index, void (*body)(void)) {
    ucontext_t here, there;
    getcontext(&there);
    there.uc_stack.ss_sp = coroutine_stacks[index], there.uc_stack.ss_size = 128 << 10;
    there.uc_link = &here;
    makecontext(&there, body, 0);
    swapcontext(&here, &there);
}

static void fault_in_a_coroutine(void) { touch((void *)16); }
static void switch_upwards(void *unused) { (void)unused, run_on(1, fault_in_a_coroutine); }
static void guard_in_a_coroutine(void) { call_from_far_below(switch_upwards); }
static void a_coroutine_on_a_higher_stack(void) { run_on(0, guard_in_a_coroutine); }
#endif

/* ---- Other handlers ---- */

static void exit_well(int number) { _exit(number == SIGSEGV ? 0 : 1); }

static void a_replaced_handler_is_reported_and_taken_back(void) {
    EXPECT(faultpad_init() == 1);
    signal(SIGSEGV, exit_well);
    EXPECT(faultpad_available() == 0 && strstr(faultpad_detail(), "another handler has SIGSEGV;"));
    EXPECT(faultpad_init() == 1 && faultpad_available() == 1);
    signal(SIGILL, signal(SIGILL, SIG_DFL));
    EXPECT(faultpad_call(touch, NULL, NULL) == SIGSEGV);
    EXPECT(faultpad_call(illegal_instruction, NULL, NULL) == SIGILL);
    faultpad_uninstall();
    EXPECT(signal(SIGSEGV, SIG_DFL) == exit_well);
}

static void uninstalling_leaves_a_later_handler(void) {
    EXPECT(faultpad_init() == 1);
    signal(SIGSEGV, exit_well);
    faultpad_uninstall();
    faultpad_call(touch, NULL, NULL);
    _exit(1);
}

static void catch_one_and_fault(void *unused) {
    EXPECT(faultpad_call(illegal_instruction, unused, NULL) == SIGILL);
    touch(NULL);
}

static void an_unguarded_callback_leaves_its_fault_to_the_handler(void) {
    faultpad_pad pad;
    signal(SIGSEGV, exit_well);
    if (FAULTPAD_ARM(&pad) == 0) faultpad_call_unguarded(catch_one_and_fault, NULL);
    _exit(1);
}

static void pads_work_again_after_an_unguarded_callback(void) {
    faultpad_pad pad;
    EXPECT_CAUGHT_BY(&pad, faultpad_call_unguarded(do_nothing, NULL));
#ifdef __cplusplus
    EXPECT_CAUGHT_BY(&pad, try { faultpad_call_unguarded([](void *) { throw 7; }, nullptr); } catch (int) {});
#endif
}

int main(void) {
    int failures = 0;
    limit_cores_and_stack();
    CASE(a_failed_assert_is_caught_again_and_again, 0);
    CASE(a_child_dies_by_its_signal, 0);
    CASE(the_child_of_a_vfork_dies_by_its_abort, 0);
    CASE(a_call_that_longjmp_left_gets_no_fault, 0);
    CASE(any_number_of_calls_may_be_left, 0);
    CASE(a_fault_with_only_left_calls_is_fatal, SIGSEGV);
    CASE(an_alternate_stack_in_an_outer_frame, 0);
#ifdef __GLIBC__
    CASE(a_coroutine_on_a_higher_stack, 0);
#endif
    CASE(a_replaced_handler_is_reported_and_taken_back, 0);
    CASE(uninstalling_leaves_a_later_handler, 0);
    CASE(an_unguarded_callback_leaves_its_fault_to_the_handler, 0);
    CASE(pads_work_again_after_an_unguarded_callback, 0);
    return failures;
}
