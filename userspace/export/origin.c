// SPDX-License-Identifier: MIT
/* Hands moments to the format, timed from an origin that keeps them exact. */
#include "decode/clock/series.h"
#include "export.h"

#define DAY_NS (86400 * NSEC_PER_SEC)
/* A double that counts microseconds holds every nanosecond for 50 days. */
#define EXACT_NS (48 * DAY_NS)
/* The first moment to come is seldom the earliest. */
#define LEAD_NS (7 * DAY_NS)

int pm_export_put(struct pm_export *export, const struct pm_moment *moment)
{
	struct pm_moment shifted = *moment;

	if (moment->kind != PM_MOMENT_THREAD_NAME && moment->kind != PM_MOMENT_PROCESS_NAME) {
		if (!export->has_origin && moment->begin_ns > EXACT_NS)
			export->origin_ns = moment->begin_ns / DAY_NS * DAY_NS - LEAD_NS;
		export->has_origin = true;
		shifted.begin_ns = pm_offset(moment->begin_ns, -export->origin_ns);
	}
	export->format->moment(export->out, &shifted);
	return export->out->error;
}
