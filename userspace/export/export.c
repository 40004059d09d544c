// SPDX-License-Identifier: MIT
#include "export.h"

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
	pm_spans_clear(&export->pass.spans);
	pm_selector_clear(&export->selector);
}
