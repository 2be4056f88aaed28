//! Writes, reads, verifies and compares OBS conformance reports.
