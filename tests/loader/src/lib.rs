//! Runs an eboot.bin on Linux against a stand-in libkernel.
