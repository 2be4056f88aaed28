//! The platform traits, shared types and jump behind the faultpad fault guard.
