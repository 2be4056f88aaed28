/* The names that obSCEne's checks use for their fault guard, over faultpad.
 *
 * A freestanding build (-ffreestanding) uses the PS4 library and imports what the guard needs. A
 * hosted one, or one that defines OBSCENE_HOST_BUILD, uses the host library.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0 */

#ifndef FAULTPAD_OBSCENE_H
#define FAULTPAD_OBSCENE_H

#if __STDC_HOSTED__ || defined(OBSCENE_HOST_BUILD)
#include "faultpad.h"

static inline void obs_fault_init(void) { (void)faultpad_init(); }
#else
#include "faultpad_ps4.h"

/* Define this as a faultpad_lookup to have it asked for what the loader did not bind. */
#ifndef OBS_FAULT_LOOKUP
#define OBS_FAULT_LOOKUP NULL
#endif

static inline void obs_fault_init(void) { (void)faultpad_init_libkernel(OBS_FAULT_LOOKUP); }
#endif

typedef faultpad_pad obs_jmp_buf;

#define OBS_FAULT_ARM(buffer) FAULTPAD_ARM(buffer)

static inline void obs_fault_unregister(void) { faultpad_disarm_innermost(); }
static inline int obs_fault_available(void) { return faultpad_available(); }
static inline const char *obs_fault_detail(void) { return faultpad_detail(); }

#endif
