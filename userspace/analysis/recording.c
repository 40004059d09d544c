// SPDX-License-Identifier: MIT
#include "recording.h"

int pm_recording_open(struct pm_recording *recording, unsigned int flags)
{
	int err;

	recording->reader = perfmark_reader_new();
	err = perfmark_reader_open(recording->reader, recording->path, flags);
	return err ?: pm_kept_read(&recording->kept, recording->reader->file);
}

void pm_recording_close(struct pm_recording *recording)
{
	for (struct pm_recording *each = recording, *next; each; each = next) {
		next = each->next;
		pm_kept_clear(&each->kept);
		pm_hindsight_clear(&each->hindsight);
		perfmark_correlator_free(each->correlator);
		perfmark_reader_free(each->reader);
		if (each != recording)
			free(each);
	}
}

const char *pm_recording_error(const struct pm_recording *recording, int err)
{
	const char *cause = perfmark_reader_error(recording->reader);

	if (*recording->error.text)
		return recording->error.text;
	return *cause && (!recording->damage || err == recording->damage) ? cause : strerror(-err);
}

int pm_recording_start(struct pm_recording *recording, unsigned int flags)
{
	bool must_rewind = recording->has_been_read;

	recording->has_been_read = true;
	recording->damage = 0;
	return must_rewind ? pm_reader_rewind(recording->reader, flags) : 0;
}

int pm_recording_fit_clocks(struct pm_recording *recording)
{
	int err;

	if (recording->correlator)
		return 0;
	recording->correlator = perfmark_correlator_new();
	err = recording->correlator ? pm_recording_start(recording, 0) : -ENOMEM;
	if (err)
		return err;
	err = pm_clocks_read(recording->correlator, recording->reader);
	if (err == -ENOMEM)
		return err;
	recording->damage = err;
	if (recording->has_pid)
		perfmark_correlator_view_as(recording->correlator, recording->pid);
	return 0;
}

int pm_recording_find_clock(struct pm_recording *recording, const char *name)
{
	int clock = perfmark_correlator_find(recording->correlator, name);
	char *text = recording->error.text;
	const char *known;

	if (clock >= 0)
		return clock;
	pm_error_set(&recording->error, "has no clock '%s', only", name);
	for (int i = 0; (known = perfmark_correlator_name(recording->correlator, i)); i++) {
		size_t used = strlen(text);

		snprintf(text + used, sizeof(recording->error.text) - used, "%s %s", i ? "," : "",
			 known);
	}
	return -ENOENT;
}
