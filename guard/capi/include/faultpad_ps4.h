/* faultpad in a freestanding PS4 program. The library imports nothing: the program hands over the
 * addresses of libkernel's functions, and then uses faultpad.h as anywhere else.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0 */

#ifndef FAULTPAD_PS4_H
#define FAULTPAD_PS4_H

#include "faultpad.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A libkernel function, and the address that the loader bound. Null and a loader's placeholders
 * count as unbound. */
typedef struct faultpad_import {
    const char *name;
    void (*address)(void);
} faultpad_import;

/* Gives the address of a libkernel function from its plain name, or NULL. Any thread may call it. */
typedef void *(*faultpad_lookup)(const char *name);

/* Installs the guard, taking each function from `imports` first, from `lookup` (which may be NULL)
 * second, and from sceKernelDlsym, if that is among the imports, last. Names that the guard has no
 * use for are skipped. Returns as faultpad_init does; a guard that is on keeps its functions.
 *
 * Call it before any other thread uses the guard. Until then nothing is guarded. */
int faultpad_init_ps4(const faultpad_import *imports, size_t count, faultpad_lookup lookup);

/* How many threads the guard has ended for faulting with no pad. Fills `latest` unless it is NULL. */
size_t faultpad_strays(faultpad_fault *latest);

/* The fault of one of those threads, numbered from 0. Returns its signal, or 0 if there is no such
 * thread among the latest 256. */
int faultpad_stray(size_t number, faultpad_fault *fault);

/* Every function that the guard can use. It needs sigaction and scePthreadSelf. */
#define FAULTPAD_PS4_FUNCTIONS(each)                                                               \
    each(sigaction) each(_sigaction) each(sigprocmask) each(_sigprocmask) each(pthread_sigmask)    \
    each(sigaltstack) each(scePthreadSelf) each(scePthreadExit) each(pthread_kill)                 \
    each(scePthreadKeyCreate) each(scePthreadSetspecific) each(sceKernelMmap)                      \
    each(sceKernelMprotect) each(sceKernelMunmap) each(sceKernelDlsym) each(sceKernelGetModuleList)

/* Under other C names, so that the program's own declarations may have any signature. */
#define FAULTPAD_PS4_DECLARE(name) void faultpad_libkernel_##name(void) __asm__(#name);
#define FAULTPAD_PS4_ENTRY(name) {#name, faultpad_libkernel_##name},
FAULTPAD_PS4_FUNCTIONS(FAULTPAD_PS4_DECLARE)

/* faultpad_init_ps4 with all of those, which a program imports by calling this. */
static inline int faultpad_init_libkernel(faultpad_lookup lookup) {
    static const faultpad_import imports[] = {FAULTPAD_PS4_FUNCTIONS(FAULTPAD_PS4_ENTRY)};
    return faultpad_init_ps4(imports, sizeof imports / sizeof imports[0], lookup);
}

#ifdef __cplusplus
}
#endif

#endif
