/* The C half of a Rust program. */

#include <faultpad.h>

void touch(void *address) { *(volatile char *)address = 1; }

void *address_caught_by_call(void (*body)(void *), void *argument) {
    faultpad_fault fault;
    faultpad_call(body, argument, &fault);
    return fault.address;
}

void *address_caught_by_arm(void (*body)(void *), void *argument) {
    faultpad_pad pad;
    faultpad_fault fault;
    if (FAULTPAD_ARM(&pad) == 0) body(argument);
    faultpad_disarm(&pad);
    faultpad_caught(&pad, &fault);
    return fault.address;
}
