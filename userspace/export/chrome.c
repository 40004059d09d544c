// SPDX-License-Identifier: MIT
/* Trace Event JSON. */
#include "decode/marks/layout.h"
#include "export.h"
#include "json.h"

#define MAX_DATA 256

static void put_micros(struct out *out, const char *key, int64_t ns)
{
	uint64_t size = ns < 0 ? -(uint64_t)ns : (uint64_t)ns;
	const char fraction[] = { '.', (char)('0' + size / 100 % 10), (char)('0' + size / 10 % 10),
				  (char)('0' + size % 10) };

	json_key(out, key);
	out_bytes(out, "-", ns < 0);
	out_u64(out, size / NSEC_PER_USEC);
	out_bytes(out, fraction, sizeof(fraction));
}

/* The Firefox profiler takes an event with such a name for Chrome's own, and fails on it. */
static void put_name(struct out *out, const char *name, size_t size)
{
	static const char *const reserved[] = {
		"Profile ", "ProfileChunk ", "CpuProfile ", "ScriptCatchup ", "Screenshot ",
		"TracingStartedInBrowser ", "thread_name ", "process_name ", "process_labels ",
		"thread_sort_index ", "process_sort_index ",
	};

	for (size_t i = 0; i < ARRAY_SIZE(reserved); i++) {
		if (strlen(reserved[i]) == size + 1 && !memcmp(reserved[i], name, size)) {
			json_str(out, "name", reserved[i]);
			return;
		}
	}
	json_text(out, "name", name, size);
}

static void open_event(struct out *out, char phase, const struct pm_moment *moment)
{
	uint64_t time = moment->begin_ns + (phase == 'e' ? moment->duration_ns : 0);

	json_key(out, NULL);
	out_str(out, "\n{\"ph\":\"");
	out_char(out, phase);
	out_str(out, "\",\"cat\":\"");
	out_str(out, phase == 'M' ? "__metadata" : moment->category);
	out_char(out, '"');
	if (phase == 'M')
		json_str(out, "name",
			 moment->kind == PM_MOMENT_THREAD_NAME ? "thread_name" : "process_name");
	else
		put_name(out, moment->name, moment->name_size);
	json_i64(out, "pid", moment->pid);
	json_i64(out, "tid", moment->tid);
	put_micros(out, "ts", (int64_t)time);
	if (phase == 'X')
		put_micros(out, "dur", (int64_t)moment->duration_ns);
	if (phase == 'i')
		json_str(out, "s", moment->kind == PM_MOMENT_GLOBAL ? "g" : "t");
	/* Ids are global to a trace, and a viewer nests spans that share one. */
	if (moment->kind == PM_MOMENT_ASYNC)
		json_id(out, "id", moment->span->serial);
}

static void put_field(struct out *out, const struct pm_moment_field *field)
{
	char room[PM_NUMBER_SIZE];

	if (field->text)
		json_str(out, field->key, field->text);
	else
		json_number(out, field->key, pm_number_text(field->value, room));
}

static void put_record(struct out *out, const struct perfmark_mark *mark)
{
	for (const struct perfmark_field *field = mark->fields; field; field = field->next) {
		struct perfmark_field renamed = *field;

		renamed.name = strcmp(field->name, "data") ? field->name : "data ";
		pm_field_json(out, &renamed);
	}
	if (mark->kind == PERFMARK_KIND_RECORD)
		return;
	json_u64(out, "type", mark->type);
	json_u64(out, "size", mark->size);
	json_hex(out, "bytes", mark->data, pm_min(mark->size, MAX_DATA));
}

static void put_args(struct out *out, char phase, const struct pm_moment *moment)
{
	json_open(out, "args", '{');
	if (phase == 'M')
		json_text(out, "name", moment->name, moment->name_size);
	if (phase == 'b' && !pm_span_find_arg(moment->span, "id", strlen("id")))
		json_id(out, "id", moment->span->id);
	/* The Firefox profiler fails on an argument "data" that is not an object. */
	if (moment->span)
		json_span_args(out, moment->span->args, "data");
	for (size_t i = 0; i < ARRAY_SIZE(moment->fields); i++)
		if (moment->fields[i].key)
			put_field(out, &moment->fields[i]);
	if (moment->record)
		put_record(out, moment->record);
	if (moment->converted)
		json_doubts(out, moment->converted);
	json_close(out, '}');
}

/* Each end belongs to the slice around it. */
static void put_arrow(struct out *out, struct pm_moment moment)
{
	for (const char *phase = "sf"; *phase; phase++) {
		open_event(out, *phase, &moment);
		json_u64(out, "id", moment.fields[0].value);
		json_str(out, "bp", "e");
		json_close(out, '}');
		moment.pid = (int32_t)moment.fields[1].value;
		moment.tid = (int32_t)moment.fields[2].value;
	}
}

static void put_moment(struct out *out, const struct pm_moment *moment)
{
	static const char phases[] = {
		[PM_MOMENT_SLICE] = 'X', [PM_MOMENT_ASYNC] = 'b', [PM_MOMENT_INSTANT] = 'i',
		[PM_MOMENT_GLOBAL] = 'i', [PM_MOMENT_COUNTER] = 'C',
		[PM_MOMENT_THREAD_NAME] = 'M', [PM_MOMENT_PROCESS_NAME] = 'M',
	};
	char phase = phases[moment->kind];

	if (moment->kind == PM_MOMENT_ARROW) {
		put_arrow(out, *moment);
		return;
	}
	open_event(out, phase, moment);
	/* The slices of stacks are many, and have nothing more to say. */
	if (phase != 'X' || strcmp(moment->category, "stack"))
		put_args(out, phase, moment);
	json_close(out, '}');
	if (phase == 'b') {
		open_event(out, 'e', moment);
		json_close(out, '}');
	}
}

static void begin(struct pm_export *export)
{
	struct out *out = export->out;

	json_begin_line(out);
	json_str(out, "displayTimeUnit", "ns");
	json_open(out, "traceEvents", '[');
}

static void end(struct pm_export *export)
{
	struct out *out = export->out;

	json_close(out, ']');
	if (export->origin_ns) {
		json_open(out, "otherData", '{');
		json_id(out, "origin_ns", export->origin_ns);
		json_close(out, '}');
	}
	json_end_line(out);
}

const struct pm_format pm_chrome_format = {
	.name = "chrome",
	.begin = begin,
	.end = end,
	.moment = put_moment,
};
