//! The faultpad fault guard for C and C++.
