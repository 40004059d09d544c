// SPDX-License-Identifier: MIT
/*
 * pprof's profile.proto, compressed with gzip. A protocol buffer's repeated fields may come in any
 * order, so each string and function is written when it is first needed. Readers add samples up.
 */
#include <zlib.h>

#include "export.h"

enum { VARINT = 0, BYTES = 2 };
/* The fields of a Profile. Those of the small messages are numbers in the code. */
enum {
	SAMPLE_TYPE = 1, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING_TABLE,
	TIME_NANOS = 9, DURATION_NANOS, PERIOD_TYPE, DEFAULT_SAMPLE_TYPE = 14,
};

/* Its index is also the id of the function and the location of that name. */
struct string {
	struct pm_dict_entry entry;
	uint64_t index;
	bool is_function;
	/* The last sample that has a label with this key. */
	uint64_t sample;
};

static struct {
	gzFile file;
	struct pm_dict strings;
	uint64_t nr_samples;
	/* What is ready for the file, the sample that is being made, and a message in it. */
	struct strbuf ready, sample, part;
} pprof;

static void add_varint(struct strbuf *to, uint64_t value)
{
	do
		strbuf_add(to, &(char){ (char)(value | (value > 127 ? 128 : 0)) }, 1);
	while (value >>= 7);
}

static void add_number(struct strbuf *to, int field, uint64_t value)
{
	add_varint(to, field << 3 | VARINT);
	add_varint(to, value);
}

static void add_bytes(struct strbuf *to, int field, const char *bytes, size_t size)
{
	add_varint(to, field << 3 | BYTES);
	add_varint(to, size);
	strbuf_add(to, bytes, size);
}

/* Empties @message. */
static void add_message(struct strbuf *to, int field, struct strbuf *message)
{
	add_bytes(to, field, strbuf_str(message), message->size);
	to->error = to->error ?: message->error;
	message->size = 0;
}

static struct string *intern(const char *text, size_t size)
{
	static struct string none;
	struct string *string = pm_dict_get(&pprof.strings, 0, text, size);
	struct strbuf escaped PM_FREE = {};

	if (string)
		return string;
	string = pm_dict_add(&pprof.strings, 0, text, size, sizeof(*string));
	if (!string) {
		pprof.ready.error = -ENOMEM;
		return &none;
	}
	string->index = pprof.strings.count;
	strbuf_add_escaped(&escaped, text, size, ESCAPE_TERMINAL);
	add_message(&pprof.ready, STRING_TABLE, &escaped);
	return string;
}

static uint64_t word(const char *text)
{
	return intern(text, strlen(text))->index;
}

static uint64_t location_of(const char *name, size_t size)
{
	struct string *string = intern(name, size);
	struct strbuf line PM_FREE = {};

	if (string->is_function)
		return string->index;
	string->is_function = true;
	add_number(&pprof.part, 1, string->index);
	add_number(&pprof.part, 2, string->index);
	add_message(&pprof.ready, FUNCTION, &pprof.part);
	add_number(&line, 1, string->index);
	add_number(&pprof.part, 1, string->index);
	add_number(&pprof.part, 2, 1);
	add_message(&pprof.part, 4, &line);
	add_message(&pprof.ready, LOCATION, &pprof.part);
	return string->index;
}

/* pprof drops a label whose number is 0, unless it has a unit. */
static void add_label(const struct pm_span_arg *arg)
{
	struct string *key = intern(arg->key, arg->key_size);
	char room[PM_NUMBER_SIZE];
	size_t size;
	const char *text = pm_arg_text(arg, room, &size);

	if (key->sample == pprof.nr_samples || pm_key_is_count(arg->key, arg->key_size))
		return;
	key->sample = pprof.nr_samples;
	add_number(&pprof.part, 1, key->index);
	if (arg->text || arg->value != strtoll(text, NULL, 10)) {
		add_number(&pprof.part, 2, intern(text, size)->index);
	} else {
		add_number(&pprof.part, 3, (int64_t)arg->value);
		add_number(&pprof.part, 4, word("count"));
	}
	add_message(&pprof.sample, 3, &pprof.part);
}

static void flush(struct out *out)
{
	out->error = out->error ?: pprof.ready.error;
	if (!out->error && !gzwrite(pprof.file, pprof.ready.at, pprof.ready.size))
		out->error = -(errno ?: EIO);
	pprof.ready.size = 0;
}

static void put_sample(struct pm_export *export, const struct pm_labelled *sample)
{
	pprof.nr_samples++;
	for (const char *end = sample->frames + sample->size; end > sample->frames;) {
		const char *separator = memrchr(sample->frames, ';', end - sample->frames);
		const char *frame = separator ? separator + 1 : sample->frames;

		add_number(&pprof.sample, 1, location_of(frame, end - frame));
		end = separator ?: frame;
	}
	for (unsigned int kind = PM_EXPORT_CPU; kind <= PM_EXPORT_SLEEP; kind++)
		if (export->kinds & kind)
			add_number(&pprof.sample, 2,
				   kind == sample->kind ? pm_min(sample->weight, INT64_MAX) : 0);
	for (size_t i = 0; i < sample->nr_lists; i++)
		for (const struct pm_span_arg *arg = sample->labels[i]; arg; arg = arg->next)
			add_label(arg);
	add_message(&pprof.ready, SAMPLE, &pprof.sample);
	flush(export->out);
}

static void add_type(int field, const char *type, const char *unit)
{
	add_number(&pprof.part, 1, word(type));
	add_number(&pprof.part, 2, word(unit));
	add_message(&pprof.ready, field, &pprof.part);
}

static void begin(struct pm_export *export)
{
	const char *event = export->samples.name;
	const char *first = export->kinds & PM_EXPORT_CPU ? event ?: "cpu" : "sleep";
	const char *unit = event && export->kinds == PM_EXPORT_CPU ? "count" : "nanoseconds";

	pprof.file = gzdopen(dup(export->out->fd), "w");
	export->out->error = pprof.file ? 0 : -ENOMEM;
	add_bytes(&pprof.ready, STRING_TABLE, "", 0);
	add_type(PERIOD_TYPE, first, unit);
	add_type(SAMPLE_TYPE, first, unit);
	if (export->kinds == (PM_EXPORT_CPU | PM_EXPORT_SLEEP))
		add_type(SAMPLE_TYPE, "sleep", unit);
	add_number(&pprof.ready, DEFAULT_SAMPLE_TYPE, word(first));
	/* The one mapping says that the functions have their names already. */
	add_number(&pprof.part, 1, 1);
	add_number(&pprof.part, 7, true);
	add_message(&pprof.ready, MAPPING, &pprof.part);
}

static void end(struct pm_export *export)
{
	add_number(&pprof.ready, TIME_NANOS, export->wall.begin_ns);
	add_number(&pprof.ready, DURATION_NANOS, export->wall.duration_ns);
	flush(export->out);
	if (gzclose(pprof.file) && !export->out->error)
		export->out->error = -(errno ?: EIO);
	pm_dict_clear(&pprof.strings, NULL);
	free(pprof.ready.at);
	free(pprof.sample.at);
	free(pprof.part.at);
}

const struct pm_format pm_pprof_format = {
	.name = "pprof",
	.begin = begin,
	.end = end,
	.sample = put_sample,
};
