/* The C interface against real faults. Valid C99 and C++. Each case runs in a process of its own. */

#include "cases.h"

#include <fenv.h>

static NOINLINE void recurse(void *levels) {
    volatile char frame[512];
    frame[0] = 1;
    if (levels != NULL) recurse((void *)((uintptr_t)levels - 1));
    frame[1] = frame[0];
}

static void call_gives_the_fault_or_zero(void) {
    faultpad_fault fault;
    char target = 0;
    EXPECT(faultpad_call(touch, (void *)24, &fault) == SIGSEGV);
    EXPECT(fault.signal == SIGSEGV && fault.has_address && fault.address == (void *)24);
    EXPECT(fault.has_pc && (uintptr_t)fault.pc - (uintptr_t)touch < 128);
#ifdef __x86_64__
    EXPECT(fault.cause == FAULTPAD_CAUSE_WRITE);
#else /* qemu-user does not say which way the access went */
    EXPECT(fault.cause == FAULTPAD_CAUSE_WRITE || fault.cause == FAULTPAD_CAUSE_ACCESS);
#endif
    EXPECT(faultpad_call(touch, &target, &fault) == 0 && target == 1);
    EXPECT(fault.signal == 0 && fault.cause == FAULTPAD_CAUSE_NONE && !fault.has_pc);
    EXPECT(faultpad_call(touch, NULL, NULL) == SIGSEGV);
}

static void each_kind_of_fault_has_its_signal_and_cause(void) {
    faultpad_fault fault;
    void *unbacked = mmap(NULL, 1, PROT_WRITE, MAP_SHARED, fileno(tmpfile()), 0);
    EXPECT(faultpad_call(NULL, NULL, &fault) == SIGSEGV && fault.cause == FAULTPAD_CAUSE_EXECUTE);
    EXPECT(faultpad_call(touch, unbacked, &fault) == SIGBUS);
    EXPECT(fault.cause == FAULTPAD_CAUSE_UNBACKED);
    EXPECT(faultpad_call(illegal_instruction, NULL, &fault) == SIGILL && !fault.has_address);
    EXPECT(fault.cause == FAULTPAD_CAUSE_ILLEGAL_INSTRUCTION);
    EXPECT(faultpad_call(call_abort, NULL, &fault) == SIGABRT);
    EXPECT(fault.cause == FAULTPAD_CAUSE_ABORT);
    for (int round = 0; round < 2; round++) {
        EXPECT(faultpad_call(recurse, (void *)1000000, &fault) == SIGSEGV);
        EXPECT(fault.cause == FAULTPAD_CAUSE_STACK_OVERFLOW);
    }
}

static void a_fault_is_put_in_words_that_fit(void) {
    faultpad_fault fault = {SIGSEGV, FAULTPAD_CAUSE_READ, 1, 1, NULL, (void *)0x4010};
    char text[FAULTPAD_TEXT_SIZE];
    EXPECT(!strcmp(faultpad_describe(&fault, text, sizeof text), "SIGSEGV reading 0x0 at pc 0x4010"));
    memset(text, '#', sizeof text);
    EXPECT(faultpad_describe(&fault, text, 0)[0] == '#');
    EXPECT(!strcmp(faultpad_describe(&fault, text, 5), "SIGS") && text[5] == '#');
    fault.address = fault.pc = (void *)-1;
    for (fault.cause = FAULTPAD_CAUSE_READ; fault.cause <= FAULTPAD_CAUSE_ABORT; fault.cause++)
        EXPECT(strstr(faultpad_describe(&fault, text, sizeof text), "at pc 0xffffffffffffffff"));
    EXPECT(strstr(faultpad_describe(&fault, text, sizeof text), "not a fault"));
    EXPECT(!strcmp(faultpad_describe(NULL, text, sizeof text), "no fault"));
}

static void arm_returns_again_with_the_signal(void) {
    faultpad_pad pad;
    faultpad_fault fault;
    volatile int returns = 0;
    int sig = FAULTPAD_ARM(&pad);
    returns = returns + 1;
    if (sig == 0) {
        EXPECT(faultpad_caught(&pad, &fault) == 0 && fault.signal == 0);
        touch((void *)40);
    }
    faultpad_disarm(&pad);
    EXPECT(sig == SIGSEGV && returns == 2);
    EXPECT(faultpad_caught(&pad, &fault) == SIGSEGV && fault.address == (void *)40);
}

static volatile long seeds[6] = {2, 3, 5, 7, 11, 13};

/* Were the compiler not told of the second return, `late` could take the stack slot of `kept`. */
static NOINLINE long sum_across_a_fault(long a, long b, long c, long d, double kept) {
    faultpad_pad pad;
    if (FAULTPAD_ARM(&pad) == 0) {
        double late = (double)seeds[0];
        long e = seeds[1], f = seeds[2], g = seeds[3], h = seeds[4], i = seeds[5];
        fesetround(FE_UPWARD);
        touch(NULL);
        faultpad_disarm(&pad);
        return e * f * g * h * i * (long)late;
    }
    faultpad_disarm(&pad);
    return a + b + c + d + (long)kept;
}

static void the_caller_keeps_its_values_and_rounding(void) {
    long a = seeds[4], b = seeds[5];
    fesetround(FE_DOWNWARD);
    EXPECT(sum_across_a_fault(seeds[0], seeds[1], seeds[2], seeds[3], (double)seeds[5]) == 30);
    EXPECT(a * b == 143 && fegetround() == FE_DOWNWARD);
}

static NOINLINE void catch_one_and_disarm_twice(void *unused) {
    faultpad_pad pad;
    (void)unused;
    EXPECT_CAUGHT_BY(&pad, (void)0);
    faultpad_disarm(&pad);
    faultpad_disarm(NULL);
}

static void disarming_leaves_the_outer_pad(void) {
    faultpad_pad outer;
    EXPECT_CAUGHT_BY(&outer, catch_one_and_disarm_twice(NULL));
    EXPECT_CAUGHT_BY(&outer, EXPECT(faultpad_call(catch_one_and_disarm_twice, NULL, NULL) == 0));
    EXPECT_CAUGHT_BY(&outer, EXPECT(faultpad_call(touch, NULL, NULL) == SIGSEGV));
}

static NOINLINE void fault_again_before_disarming(void) {
    faultpad_pad pad;
    (void)FAULTPAD_ARM(&pad);
    touch(NULL);
}

static void a_second_fault_goes_to_the_outer_pad(void) {
    faultpad_pad outer;
    if (FAULTPAD_ARM(&outer) == 0) fault_again_before_disarming();
    faultpad_disarm(&outer);
    EXPECT(faultpad_caught(&outer, NULL) == SIGSEGV);
}

static NOINLINE void arm_in_turn(int count) {
    faultpad_pad pads[3];
    static volatile int turn, caught;
    for (turn = caught = 0; turn < 3000; turn = turn + 1) {
        if (FAULTPAD_ARM(&pads[turn % count]) != 0) caught = caught + 1;
        else if (turn % 5 != 0) touch(NULL);
    }
    EXPECT(caught == 2400);
    for (int index = 0; index < count; index++) faultpad_disarm(&pads[index]);
}

static void arming_again_is_harmless(void) {
    faultpad_pad outer;
    EXPECT_CAUGHT_BY(&outer, (arm_in_turn(1), arm_in_turn(2), arm_in_turn(3)));
}

static void pads_may_be_disarmed_out_of_order(void) {
    faultpad_pad outer, first, second;
    if (FAULTPAD_ARM(&outer) == 0) {
        ARM_IDLE(&first);
        EXPECT_CAUGHT_BY(&second, faultpad_disarm(&first));
        touch(NULL);
    }
    faultpad_disarm(&outer);
    EXPECT(faultpad_caught(&second, NULL) == SIGSEGV);
}

static void disarm_it(void *pad) { faultpad_disarm((faultpad_pad *)pad); }

static NOINLINE void disarm_from_inside_a_call(void) {
    faultpad_pad pad;
    ARM_IDLE(&pad);
    faultpad_call(disarm_it, &pad, NULL);
    touch((void *)8);
}

static void a_pad_may_be_disarmed_inside_a_later_call(void) {
    faultpad_pad outer;
    if (FAULTPAD_ARM(&outer) == 0) disarm_from_inside_a_call();
    faultpad_disarm(&outer);
    EXPECT(faultpad_caught(&outer, NULL) == SIGSEGV);
}

static NOINLINE void return_without_disarming(faultpad_pad *lasting) {
    faultpad_pad local;
    ARM_IDLE(lasting != NULL ? lasting : &local);
}

static NOINLINE void disarm_over_a_forgotten_pad(faultpad_pad *lasting) {
    faultpad_pad pad;
    ARM_IDLE(&pad);
    return_without_disarming(lasting);
    recurse((void *)4); /* overwrites the frame that has gone */
    faultpad_disarm(&pad);
}

static void a_forgotten_pad_goes_with_the_one_around_it(void) {
    faultpad_pad outer, lasting;
    EXPECT_CAUGHT_BY(&outer, disarm_over_a_forgotten_pad(NULL));
    EXPECT_CAUGHT_BY(&outer, disarm_over_a_forgotten_pad(&lasting));
}

static NOINLINE int nest(int depth) {
    faultpad_pad pad;
    volatile int caught = 0;
    EXPECT_CAUGHT_BY(&pad, caught = depth > 1 ? nest(depth - 1) : 0);
    return caught + 1;
}

static void pads_nest_deeply(void) { EXPECT(nest(5000) == 5000); }

static void disarm_innermost_too_often(void *unused) {
    faultpad_pad pad;
    (void)unused;
    ARM_IDLE(&pad);
    faultpad_disarm_innermost();
    faultpad_disarm_innermost();
    touch(NULL);
}

static void disarm_innermost_spares_the_pad_of_a_call(void) {
    faultpad_disarm_innermost();
    EXPECT(faultpad_call(disarm_innermost_too_often, NULL, NULL) == SIGSEGV);
}

enum { THREADS = 32 };
static pthread_barrier_t all_armed;

static void *fault_at(void *address) {
    faultpad_pad pad;
    faultpad_fault fault;
    if (FAULTPAD_ARM(&pad) == 0) {
        pthread_barrier_wait(&all_armed);
        touch(address);
    }
    faultpad_disarm(&pad);
    faultpad_caught(&pad, &fault);
    return fault.address;
}

static void each_thread_gets_its_own_fault(void) {
    pthread_t threads[THREADS];
    void *address;
    pthread_barrier_init(&all_armed, NULL, THREADS);
    for (uintptr_t index = 0; index < THREADS; index++)
        EXPECT(pthread_create(&threads[index], NULL, fault_at, (void *)(index + 1)) == 0);
    for (uintptr_t index = 0; index < THREADS; index++)
        EXPECT(pthread_join(threads[index], &address) == 0 && address == (void *)(index + 1));
}

static int is_default(int number) {
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL;
}

static void the_guard_switches_on_and_off(void) {
    EXPECT(faultpad_init() == 1 && faultpad_available() == 1);
    EXPECT(strstr(faultpad_detail(), "catches SIGSEGV SIGBUS SIGILL SIGFPE SIGTRAP SIGABRT;"));
    EXPECT(faultpad_init_for(FAULTPAD_CATCH_BUS | FAULTPAD_CATCH_TRAP) == 1 && is_default(SIGSEGV));
    EXPECT(strstr(faultpad_detail(), "catches SIGBUS SIGTRAP;"));
    EXPECT(faultpad_init_for(FAULTPAD_CATCH_ILL | FAULTPAD_CATCH_ABRT) == 1);
    EXPECT(strstr(faultpad_detail(), "catches SIGILL SIGABRT;"));
    faultpad_uninstall();
    EXPECT(faultpad_call(do_nothing, NULL, NULL) == 0 && !faultpad_available());
    EXPECT(!strcmp(faultpad_detail(), "switched off") && is_default(SIGILL));
    EXPECT(faultpad_init_for(FAULTPAD_CATCH_ALL) && faultpad_call(touch, NULL, NULL) == SIGSEGV);
    EXPECT(faultpad_unguarded_calls() == 0);
}

static void a_pad_armed_with_no_guard_is_harmless(void) {
    faultpad_pad early, late;
    faultpad_uninstall();
    memset(&early, 0xA5, sizeof early);
    ARM_IDLE(&early);
    EXPECT(faultpad_init() == 1 && faultpad_caught(&early, NULL) == 0);
    EXPECT_CAUGHT_BY(&late, faultpad_disarm(&early));
}

static void a_fault_after_disarming_is_fatal(void) {
    faultpad_pad pad;
    ARM_IDLE(&pad);
    faultpad_disarm(&pad);
    touch(NULL);
}

static void nobody_lands_on_an_overwritten_pad(void) {
    faultpad_pad pad;
    ARM_IDLE(&pad);
    memset(&pad, 0x41, sizeof pad);
    touch(NULL);
}

#ifdef __cplusplus
static void an_exception_passes_through_a_call() {
    faultpad_pad outer;
    EXPECT_CAUGHT_BY(&outer, try {
        faultpad_call([](void *) { throw 7; }, nullptr, nullptr);
        _exit(1);
    } catch (int thrown) { EXPECT(thrown == 7); });
}
#endif

int main(void) {
    int failures = 0;
    limit_cores_and_stack();
    CASE(call_gives_the_fault_or_zero, 0);
    CASE(each_kind_of_fault_has_its_signal_and_cause, 0);
    CASE(a_fault_is_put_in_words_that_fit, 0);
    CASE(arm_returns_again_with_the_signal, 0);
    CASE(the_caller_keeps_its_values_and_rounding, 0);
    CASE(disarming_leaves_the_outer_pad, 0);
    CASE(a_second_fault_goes_to_the_outer_pad, 0);
    CASE(arming_again_is_harmless, 0);
    CASE(pads_may_be_disarmed_out_of_order, 0);
    CASE(a_pad_may_be_disarmed_inside_a_later_call, 0);
    CASE(a_forgotten_pad_goes_with_the_one_around_it, 0);
    CASE(pads_nest_deeply, 0);
    CASE(disarm_innermost_spares_the_pad_of_a_call, 0);
    CASE(each_thread_gets_its_own_fault, 0);
    CASE(the_guard_switches_on_and_off, 0);
    CASE(a_pad_armed_with_no_guard_is_harmless, 0);
    CASE(a_fault_after_disarming_is_fatal, SIGSEGV);
    CASE(nobody_lands_on_an_overwritten_pad, SIGSEGV);
#ifdef __cplusplus
    CASE(an_exception_passes_through_a_call, 0);
#endif
    return failures;
}
