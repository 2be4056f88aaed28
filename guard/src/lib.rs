//! Catch SIGSEGV and other hardware faults as a Result.
