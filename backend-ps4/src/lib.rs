//! The faultpad platform traits over the PS4's libkernel.
