// SPDX-License-Identifier: GPL-2.0

#include <linux/module.h>

#include "deliver.h"
#include "device.h"
#include "drain.h"
#include "gate.h"
#include "lifecycle.h"
#include "mark.h"
#include "pmu.h"
#include "probe.h"
#include "sandbox.h"
#include "send.h"
#include "status.h"
#include "tick.h"

/* With no event and no open file left, takes back every other pointer into the module. */
static void wind_down(void)
{
	perfmark_mark_exit();
	perfmark_probe_exit();
	perfmark_lifecycle_exit();
	perfmark_gate_exit();
	perfmark_send_exit();
	perfmark_tick_exit();
	perfmark_status_exit();
	perfmark_emit_exit();
	rcu_barrier();
	perfmark_drain_exit();
}

static int __init perfmark_init(void)
{
	int err;

	perfmark_emit_init();
	perfmark_tracepoint_init();
	perfmark_send_init();
	err = perfmark_tick_init();
	if (err)
		return err;
	err = perfmark_drain_init();
	if (err)
		goto err_wind_down;
	err = perfmark_lifecycle_init();
	if (err)
		goto err_wind_down;
	err = perfmark_sandbox_init();
	if (err)
		goto err_wind_down;
	err = perfmark_pmu_init();
	if (err)
		goto err_wind_down;
	err = perfmark_device_init();
	if (err)
		goto err_pmu;
	return 0;

err_pmu:
	perfmark_pmu_exit();
err_wind_down:
	wind_down();
	return err;
}

/* Every descriptor, mapping, event and tracepoint listener pins the module. */
static void __exit perfmark_exit(void)
{
	perfmark_device_exit();
	perfmark_pmu_exit();
	wind_down();
}

module_init(perfmark_init);
module_exit(perfmark_exit);

MODULE_DESCRIPTION("Typed records from programs into perf buffers");
MODULE_LICENSE("GPL");
MODULE_VERSION(PERFMARK_VERSION);
