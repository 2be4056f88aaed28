//! A test harness that records a crash and runs on.
