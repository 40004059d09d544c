// SPDX-License-Identifier: MIT
/*
 * Hands moments to the format, timed from an origin that keeps them exact. Those of several
 * recordings go on the wall clock, and their processes and threads get numbers of their own.
 */
#include "decode/clock/series.h"
#include "export.h"

#define DAY_NS (86400 * NSEC_PER_SEC)
/* A double that counts microseconds holds every nanosecond for 50 days. */
#define EXACT_NS (48 * DAY_NS)
/* The first moment to come is seldom the earliest. */
#define LEAD_NS (7 * DAY_NS)
#define FIRST_ALIAS (1 << 30)

struct alias {
	const struct pm_recording *recording;
	int64_t id;
};

static int convert(const struct pm_recording *recording, int clock, int64_t *ns)
{
	struct perfmark_instant instant;
	int err = pm_clocks_convert(recording->correlator,
				    (struct pm_clock_view){ .clock = PERFMARK_CLOCK_PERF },
				    (struct pm_clock_view){ .clock = clock }, *ns, PERFMARK_ANY_CPU,
				    &instant);

	*ns = err ? *ns : instant.ns;
	return err;
}

/* mono keeps the wall clock's pace, but makes none of its steps, which would tear spans apart. */
int pm_export_find_wall(struct pm_export *export, const struct pm_recording *recording)
{
	const struct perfmark_reader *reader = recording->reader;
	int64_t real = (int64_t)reader->first_time, mono = real;
	int err = convert(recording, PERFMARK_CLOCK_REAL, &real);
	struct pm_wall *wall = &export->wall;

	wall->duration_ns = pm_max(wall->duration_ns, reader->last_time - reader->first_time);
	if (err)
		return err;
	convert(recording, PERFMARK_CLOCK_MONO, &mono);
	wall->offset_ns = pm_offset(real, -mono);
	if (!wall->begin_ns || real < wall->begin_ns)
		wall->begin_ns = real;
	return 0;
}

/* The first recording to use a number keeps it. */
static int64_t alias_of(struct pm_export *export, int64_t id)
{
	struct alias *alias = pm_table_get(&export->aliases, id);

	if (alias && alias->recording != export->pass.recording)
		*alias = (struct alias){ export->pass.recording, FIRST_ALIAS + export->nr_aliases++ };
	if (alias)
		return alias->id;
	alias = pm_table_add(&export->aliases, id, sizeof(*alias));
	if (alias)
		*alias = (struct alias){ export->pass.recording, id };
	else
		export->out->error = -ENOMEM;
	return id;
}

static void set_apart(struct pm_export *export, struct pm_moment *moment, struct strbuf *name)
{
	const struct pm_recording *recording = export->pass.recording;
	int64_t end_ns = pm_offset(moment->begin_ns, (int64_t)pm_min(moment->duration_ns, INT64_MAX));

	if (moment->kind == PM_MOMENT_PROCESS_NAME) {
		strbuf_add(name, moment->name, moment->name_size);
		strbuf_addf(name, " %d on %s (%s)", moment->pid, pm_recording_host(recording) ?: "?",
			    recording->path);
		moment->name = strbuf_str(name);
		moment->name_size = name->size;
	}
	moment->pid = (int32_t)alias_of(export, moment->pid);
	moment->tid = alias_of(export, moment->tid);
	convert(recording, PERFMARK_CLOCK_MONO, &moment->begin_ns);
	if (moment->duration_ns && !convert(recording, PERFMARK_CLOCK_MONO, &end_ns))
		moment->duration_ns = pm_sub(pm_signed_key(end_ns), pm_signed_key(moment->begin_ns));
	moment->begin_ns = pm_offset(moment->begin_ns, export->wall.offset_ns);
}

int pm_export_put(struct pm_export *export, const struct pm_moment *moment)
{
	struct pm_moment shifted = *moment;
	struct strbuf name PM_FREE = {};

	if (pm_recording_has_others(export->pass.recording))
		set_apart(export, &shifted, &name);
	if (moment->kind == PM_MOMENT_THREAD_NAME || moment->kind == PM_MOMENT_PROCESS_NAME) {
		shifted.begin_ns = 0;
	} else {
		int64_t first_ns = export->wall.begin_ns ?: shifted.begin_ns;

		if (!export->has_origin && first_ns > EXACT_NS)
			export->origin_ns = first_ns / DAY_NS * DAY_NS - LEAD_NS;
		export->has_origin = true;
		shifted.begin_ns = pm_offset(shifted.begin_ns, -export->origin_ns);
	}
	export->format->moment(export->out, &shifted);
	return export->out->error;
}
