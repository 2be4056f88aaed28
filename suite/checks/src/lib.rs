//! Conformance checks for libc and the PS4's libkernel.
