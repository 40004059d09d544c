// SPDX-License-Identifier: MIT
#include "export.h"

extern const struct pm_format pm_folded_format, pm_pprof_format, pm_chrome_format, pm_csv_format;

const struct pm_format *const pm_formats[] = {
	&pm_folded_format, &pm_pprof_format, &pm_chrome_format, &pm_csv_format, NULL
};

int pm_export_run(struct pm_export *export)
{
	const struct pm_format *format = export->format;
	struct pm_recording *recording = export->pass.recording;
	int err = export->kinds ? pm_stacks_join(&export->stacks, &export->pass) : 0;

	if (export->kinds & PM_EXPORT_CPU)
		pm_samples_join(&export->samples, &export->pass);
	if (pm_selector_is_set(&export->selector))
		export->pass.spans.chosen = &export->selector.chosen;
	if (format->table)
		return format->table(export);
	export->pass.spans.sleeps.wants_stacks = export->kinds & PM_EXPORT_SLEEP;
	if (format->begin && !recording->index)
		format->begin(export);
	if (format->moment && pm_recording_has_others(recording))
		pm_export_find_wall(export, recording);
	if (!err)
		err = format->moment ? pm_export_timeline(export) : pm_export_profile(export);
	if (!err && format->sample)
		pm_export_find_wall(export, recording);
	if (format->end && (err || !recording->next))
		format->end(export);
	recording->has_failed = err;
	return err;
}

void pm_export_turn_to(struct pm_export *export, struct pm_recording *recording)
{
	pm_samples_clear(&export->samples);
	pm_stacks_clear(&export->stacks);
	pm_spans_clear(&export->pass.spans);
	export->samples = (struct pm_samples){ .name = export->samples.name };
	export->stacks = (struct pm_stacks){};
	export->pass = (struct pm_pass){ .recording = recording };
}

void pm_export_clear(struct pm_export *export)
{
	pm_export_turn_to(export, NULL);
	pm_selector_clear(&export->selector);
	pm_table_clear(&export->aliases, free);
	pm_dict_clear(&export->lines, NULL);
}
