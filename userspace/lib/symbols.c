// SPDX-License-Identifier: MIT
/*
 * The header's inline calls as real symbols, for dlsym() and other languages.
 */

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#define PERFMARK_INLINE __attribute__((visibility("default")))
#include <perfmark.h>

const char *perfmark_version(void)
{
	return PERFMARK_VERSION_STRING;
}
