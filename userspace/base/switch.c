// SPDX-License-Identifier: MIT
/* A file of its own, because every program that links the library takes it in. */

#include "util.h"

bool pm_is_switched_off(void)
{
	const char *value = getenv("PERFMARK");

	return value && !strcmp(value, "off");
}
