// SPDX-License-Identifier: MIT
/* A plug-in that has its own copy of the library. */

/* build-flags: -shared -fPIC -Wl,--exclude-libs,ALL */

#include <perfmark.h>

void work(void);

void work(void)
{
	perfmark_begin("plugin");
	perfmark_end();
}
