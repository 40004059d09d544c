// SPDX-License-Identifier: MIT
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

int pm_export_run(struct pm_export *export)
{
	const struct pm_format *format = export->format;
	int err = export->kinds ? pm_stacks_join(&export->stacks, &export->pass) : 0;

	if (err)
		return err;
	if (export->kinds & PM_EXPORT_CPU)
		pm_samples_join(&export->samples, &export->pass);
	if (pm_selector_is_set(&export->selector))
		export->pass.spans.chosen = &export->selector.chosen;
	export->pass.spans.sleeps.wants_stacks = export->kinds & PM_EXPORT_SLEEP;
	if (format->begin)
		format->begin(export->out);
	err = format->moment ? pm_export_timeline(export) : pm_export_profile(export);
	if (format->end)
		format->end(export->out, export->origin_ns);
	return err;
}

void pm_export_clear(struct pm_export *export)
{
	pm_samples_clear(&export->samples);
	pm_stacks_clear(&export->stacks);
	pm_queue_clear(&export->tracks.waiting);
	pm_spans_clear(&export->pass.spans);
	pm_selector_clear(&export->selector);
}
