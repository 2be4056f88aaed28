//! What the kernel and its thread library provide.
