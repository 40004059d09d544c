// SPDX-License-Identifier: MIT

#include <errno.h>
#include <perfmark.h>

#include "device.h"

/*
 * One function for both ways, so that no lazy binding and no page fault for the
 * closing call's code falls inside the region.
 */
int perfmark_do_gate(unsigned int id, int scope, int open)
{
	struct perfmark_gate_args args = {
		.id = id,
		.flags = (open ? PERFMARK_GATE_OPEN : 0) | (scope ? PERFMARK_GATE_PROCESS : 0),
	};
	int err;

	if (id >= PERFMARK_NR_GATES || (scope != PERFMARK_THREAD && scope != PERFMARK_PROCESS))
		return -EINVAL;
	err = perfmark_device_ioctl(PERFMARK_IOC_GATE, &args);
	return err == -ENODEV ? 0 : err;
}
