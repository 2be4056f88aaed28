"""Uses the shared library that the argument names beside faulthandler, and ends by a real crash."""

import ctypes
import faulthandler
import signal
import sys

faultpad = ctypes.CDLL(sys.argv[1])
strlen = ctypes.CDLL(None).strlen

assert faultpad.faultpad_init() == 1
for _ in range(3):
    faulthandler.disable()
    assert faultpad.faultpad_available() == 1
    faulthandler.enable()
    assert faultpad.faultpad_available() == 0
    assert faultpad.faultpad_init() == 1
    assert faultpad.faultpad_call(strlen, None, None) == signal.SIGSEGV
print("caught", flush=True)
strlen(None)
