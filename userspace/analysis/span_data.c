// SPDX-License-Identifier: MIT
/* What is kept besides the pairing: arguments, children, counters, and when chosen spans were open. */
#include <float.h>
#include <math.h>

#include "base/strbuf.h"
#include "pairing.h"

/*
 * perf keeps a running total for each descriptor, and a thread has one on each
 * CPU. Only the difference of two readings of the same one means anything.
 */
struct pm_thread_counts {
	uint64_t descriptor;
	uint64_t nr_moves;
	/* For how long that one's group has waited for counters. */
	uint64_t waited_ns;
	/* The thread's last mark had a reading. */
	bool is_fresh;
	uint64_t reading[PM_SPAN_MAX_COUNTERS];
	uint64_t sum[PM_SPAN_MAX_COUNTERS];
};

#define MAX_COUNTER_NAME 256
#define MAX_STRETCHES 65536

struct pm_stretch {
	uint64_t begin;
	/* UINT64_MAX while it lasts. */
	uint64_t end;
	/* The length of all that came before it. */
	uint64_t sum_ns;
};

static void charge(struct pm_spans *spans, struct pm_span *span, ptrdiff_t bytes)
{
	span->bytes += bytes;
	spans->bytes += bytes;
}

static ptrdiff_t arg_bytes(const struct pm_span_arg *arg)
{
	return (ptrdiff_t)(sizeof(*arg) + arg->key_size + arg->text_size + 2);
}

static bool has_key(const struct pm_span_arg *arg, const char *key, size_t key_size)
{
	return arg->key_size == key_size && !memcmp(arg->key, key, key_size);
}

/* Where that key is in a list, or would go; NULL if the list is full. */
static struct pm_span_arg **find_link(struct pm_span_arg **link, const char *key, size_t key_size)
{
	size_t count = 0;

	for (; *link && !has_key(*link, key, key_size); link = &(*link)->next)
		count++;
	return count < PM_SPAN_MAX_ARGS ? link : NULL;
}

static void put_copy(struct pm_spans *spans, struct pm_span *span, struct pm_span_arg **link,
		     const struct pm_span_arg *like)
{
	struct pm_span_arg *arg = calloc(1, arg_bytes(like));

	if (!arg) {
		pm_spans_note(spans, -ENOMEM);
		return;
	}
	*arg = *like;
	arg->key = memcpy(arg + 1, like->key, like->key_size);
	if (like->text)
		arg->text = memcpy((char *)(arg + 1) + arg->key_size + 1, like->text, like->text_size);
	arg->next = *link ? (*link)->next : NULL;
	charge(spans, span, arg_bytes(arg) - (*link ? arg_bytes(*link) : 0));
	free(*link);
	*link = arg;
}

void pm_span_set_arg(struct pm_spans *spans, struct pm_span *span, const struct pm_span_arg *like)
{
	struct pm_span_arg **link = find_link(&span->args, like->key, like->key_size);

	if (link)
		put_copy(spans, span, link, like);
	spans->left_out.args += !link;
	if (span->child)
		span->thread->args_version++;
}

double pm_widen_float(double single)
{
	char text[PM_NUMBER_SIZE];
	int digits = FLT_DIG;

	do
		snprintf(text, sizeof(text), "%.*g", digits++, single);
	while (digits <= FLT_DECIMAL_DIG && strtof(text, NULL) != single);
	return strtod(text, NULL);
}

static void set_field(struct pm_spans *spans, struct pm_span *span,
		      const struct perfmark_field *field, size_t i)
{
	struct pm_span_arg arg = { .key = field->name, .key_size = strlen(field->name) };
	struct strbuf key PM_FREE = {};

	if (field->is_array) {
		strbuf_addf(&key, "%s[%zu]", field->name, i);
		arg = (struct pm_span_arg){ .key = strbuf_str(&key), .key_size = key.size };
	}
	arg.text = field->text;
	if (!arg.text)
		arg.value = pm_field_is_float(field) ? pm_widen_float(field->values[i].f) :
						       pm_field_number(field, i);
	if (!isfinite(arg.value))
		arg.text = isnan(arg.value) ? "nan" : arg.value < 0 ? "-inf" : "inf";
	arg.text_size = field->text ? field->count : strlen(arg.text ?: "");
	pm_span_set_arg(spans, span, &arg);
}

void pm_span_describe(struct pm_spans *spans, struct pm_span *span,
		      const struct perfmark_mark *mark)
{
	for (const struct perfmark_field *field = mark->fields; field; field = field->next)
		for (size_t i = 0; i < (field->text ? 1 : pm_min(field->count, PM_SPAN_MAX_ELEMENTS));
		     i++)
			set_field(spans, span, field, i);
	if (mark->kind != PERFMARK_KIND_RECORD)
		pm_span_set_arg(spans, span, &(struct pm_span_arg){
			.key = mark->name, .key_size = mark->name_size, .value = mark->value,
			.text = mark->text, .text_size = mark->text_size });
}

void pm_span_add_child(struct pm_spans *spans, struct pm_span *span, const struct pm_span *child,
		       uint64_t ns)
{
	struct pm_span_arg like = {}, **link;

	span->children_ns = pm_add(span->children_ns, ns);
	if (!spans->wants_children || !(span->flags & PM_SPAN_CHOSEN))
		return;
	like.key = pm_span_name(child, &like.key_size);
	link = find_link(&span->children, like.key, like.key_size);
	if (link && !*link)
		put_copy(spans, span, link, &like);
	if (link && *link) {
		(*link)->value = pm_add((uint64_t)(*link)->value, ns);
		(*link)->calls++;
	}
}

/* With as few digits as give the same number again. */
const char *pm_number_text(long double number, char room[PM_NUMBER_SIZE])
{
	if (fabsl(number) < 0x1p63L && number == (int64_t)number)
		snprintf(room, PM_NUMBER_SIZE, "%" PRId64, (int64_t)number);
	else if (fabsl(number) >= 0x1p63L && fabsl(number) < 0x1p65L)
		snprintf(room, PM_NUMBER_SIZE, "%.0Lf", number);
	else
		for (int digits = 15; digits <= 17; digits++)
			if (snprintf(room, PM_NUMBER_SIZE, "%.*Lg", digits, number) &&
			    strtod(room, NULL) == (double)number)
				break;
	return room;
}

const char *pm_arg_text(const struct pm_span_arg *arg, char room[PM_NUMBER_SIZE], size_t *size)
{
	*size = arg->text ? arg->text_size : strlen(pm_number_text(arg->value, room));
	return arg->text ?: room;
}

static const struct pm_span_arg *own_arg(const struct pm_span *span, const char *key,
					 size_t key_size)
{
	const struct pm_span_arg *arg = span ? span->args : NULL;

	while (arg && !has_key(arg, key, key_size))
		arg = arg->next;
	return arg;
}

static const struct pm_span_answer *recall(const struct pm_span *span, const char *key)
{
	for (size_t i = 0; i < ARRAY_SIZE(span->answers); i++)
		if (span->answers[i].key == key &&
		    span->answers[i].version == span->thread->args_version)
			return &span->answers[i];
	return NULL;
}

/* The spans on the way remember the answer, or leaked begins would make each search longer. */
static struct pm_span *find_holder(struct pm_span *first, const char *key, size_t key_size)
{
	const struct pm_span_answer *answer = NULL;
	struct pm_span *last = first, *holder;

	while (last && !own_arg(last, key, key_size) && !(answer = recall(last, key)))
		last = last->parent;
	holder = answer ? answer->holder : last;
	for (; first != last; first = first->parent) {
		first->answers[first->nr_answers++ % PM_SPAN_MAX_ANSWERS] =
			(struct pm_span_answer){ key, holder, first->thread->args_version };
		if (holder)
			holder->is_holder = true;
	}
	return holder;
}

const struct pm_span_arg *pm_span_find_arg(const struct pm_span *span, const char *key,
					   size_t key_size)
{
	const struct pm_span_arg *arg = own_arg(span, key, key_size);

	if (arg || span->flags & (PM_SPAN_ASYNC | PM_SPAN_BETWEEN))
		return arg;
	return own_arg(find_holder(span->parent, key, key_size), key, key_size) ?:
	       own_arg(span->thread->entered, key, key_size) ?:
	       own_arg(span->thread->between, key, key_size);
}

static int add_counter(struct pm_spans *spans, const struct pm_event *event, const char *name,
		       size_t size)
{
	struct pm_span_counter *counter = calloc(1, sizeof(*counter) + size + 1);

	if (!counter)
		return -ENOMEM;
	counter->event = event;
	memcpy(counter->name, name, size);
	spans->counters[spans->nr_counters++] = counter;
	return 0;
}

/* The first group that comes along is the one that is followed. A CPU's has all threads in it. */
static bool is_our_group(struct pm_spans *spans, const struct pm_record *record)
{
	size_t count = pm_min(record->sample.nr_counters - 1, PM_SPAN_MAX_COUNTERS);

	if ((spans->nr_counters && spans->nr_counters != count) || spans->reader->tally.is_cpu_wide)
		return false;
	for (size_t i = 0; i < count; i++) {
		const struct pm_event *event = pm_meta_event_by_id(
			spans->reader->meta, pm_sample_counter(record, i + 1).id);

		if (event && i == spans->nr_counters)
			pm_spans_note(spans, add_counter(spans, event, event->name, strlen(event->name)));
		if (!event || i == spans->nr_counters || !spans->counters[i]->event ||
		    strcmp(event->name, spans->counters[i]->name))
			return false;
	}
	spans->has_more_counters |= count < record->sample.nr_counters - 1;
	return true;
}

/* A group with hardware events may have to take turns, which only --running-time records. */
static uint64_t time_waited(const struct pm_spans *spans, const struct pm_record *record)
{
	const struct perf_event_attr *leader = &record->event->attr;

	if (leader->read_format & PERF_FORMAT_TOTAL_TIME_ENABLED &&
	    leader->read_format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		return record->sample.counters[0] - record->sample.counters[1];
	for (size_t i = 0; !leader->pinned && i < spans->nr_counters; i++)
		if (spans->counters[i]->event->attr.type != PERF_TYPE_SOFTWARE &&
		    spans->counters[i]->event->attr.type != PERF_TYPE_TRACEPOINT)
			return spans->nr_items;
	return 0;
}

int pm_spans_read_counters(struct pm_spans *spans, struct pm_span_thread *thread,
			   const struct pm_item *item)
{
	const struct pm_record *record = item->record;
	struct pm_thread_counts *counts = thread->counts;
	uint64_t descriptor, waited_ns;

	if (item->mark->source != PERFMARK_SOURCE_DIRECT || !record ||
	    record->sample.nr_counters < 2 || !is_our_group(spans, record)) {
		if (counts)
			counts->is_fresh = false;
		return 0;
	}
	counts = counts ?: calloc(1, sizeof(*counts));
	if (!counts)
		return -ENOMEM;
	thread->counts = counts;
	descriptor = pm_sample_counter(record, 0).id;
	for (size_t i = 0; i < spans->nr_counters; i++) {
		uint64_t value = pm_sample_counter(record, i + 1).value;

		if (descriptor == counts->descriptor)
			counts->sum[i] += pm_sub(value, counts->reading[i]);
		counts->reading[i] = value;
	}
	waited_ns = time_waited(spans, record);
	counts->nr_moves += descriptor != counts->descriptor || waited_ns != counts->waited_ns;
	counts->waited_ns = waited_ns;
	counts->descriptor = descriptor;
	counts->is_fresh = true;
	return 0;
}

/* Until its end, a span's counts are its thread's sums at its begin, and then the moves. */
int pm_span_start_counts(struct pm_spans *spans, struct pm_span *span)
{
	const struct pm_thread_counts *counts = span->thread->counts;
	size_t size = spans->nr_counters * sizeof(*span->counts);

	if (!counts || !counts->is_fresh)
		return 0;
	span->counts = malloc(size + sizeof(*span->counts));
	if (!span->counts)
		return -ENOMEM;
	memcpy(span->counts, counts->sum, size);
	span->counts[spans->nr_counters] = counts->nr_moves;
	charge(spans, span, (ptrdiff_t)size);
	return 0;
}

/* Returns how many counts the argument has added to the span's: 1, 0, or a negative errno. */
static int take_count(struct pm_spans *spans, struct pm_span *span, const struct pm_span_arg *arg)
{
	const size_t skip = strlen(PERFMARK_COUNT_PREFIX);
	size_t i = 0, size = pm_min(pm_sub(arg->key_size, skip), MAX_COUNTER_NAME);

	if (!pm_key_is_count(arg->key, arg->key_size) || arg->text || arg->value < 0 ||
	    arg->value > UINT64_MAX || (spans->nr_counters && spans->counters[0]->event))
		return 0;
	while (i < spans->nr_counters && (strlen(spans->counters[i]->name) != size ||
					  memcmp(spans->counters[i]->name, arg->key + skip, size)))
		i++;
	spans->has_more_counters |= i == PM_SPAN_MAX_COUNTERS;
	if (i == PM_SPAN_MAX_COUNTERS)
		return 0;
	span->counts = span->counts ?: calloc(PM_SPAN_MAX_COUNTERS, sizeof(*span->counts));
	if (!span->counts || (i == spans->nr_counters && add_counter(spans, NULL, arg->key + skip, size)))
		return -ENOMEM;
	span->counts[i] = (uint64_t)arg->value;
	return 1;
}

static void take_counts(struct pm_spans *spans, struct pm_span *span)
{
	size_t count = 0;

	for (const struct pm_span_arg *arg = span->args; arg; arg = arg->next) {
		int result = take_count(spans, span, arg);

		count += result > 0;
		pm_spans_note(spans, result < 0 ? result : 0);
	}
	if (count && count < spans->nr_counters)
		span->flags |= PM_SPAN_MIGRATED;
}

void pm_span_stop_counts(struct pm_spans *spans, struct pm_span *span)
{
	const struct pm_thread_counts *counts = span->thread->counts;

	if (!span->counts) {
		take_counts(spans, span);
		return;
	}
	for (size_t i = 0; i < spans->nr_counters; i++)
		span->counts[i] = counts->sum[i] - span->counts[i];
	if (span->counts[spans->nr_counters] != counts->nr_moves)
		span->flags |= PM_SPAN_MIGRATED;
	if (!counts->is_fresh) {
		free(span->counts);
		span->counts = NULL;
	}
}

static struct pm_stretch *stretch(const struct pm_spans *spans, uint64_t number)
{
	return &spans->stretches[number % MAX_STRETCHES];
}

int pm_spans_open_chosen(struct pm_spans *spans, uint64_t time)
{
	struct pm_stretch last = {};

	if (spans->nr_open_chosen++)
		return 0;
	spans->stretches = spans->stretches ?: calloc(MAX_STRETCHES, sizeof(last));
	if (!spans->stretches)
		return -ENOMEM;
	if (spans->nr_stretches)
		last = *stretch(spans, spans->nr_stretches - 1);
	*stretch(spans, spans->nr_stretches++) = (struct pm_stretch){
		pm_max(time, last.end), UINT64_MAX, last.sum_ns + pm_sub(last.end, last.begin)
	};
	return 0;
}

void pm_spans_close_chosen(struct pm_spans *spans, uint64_t time)
{
	if (!--spans->nr_open_chosen && spans->nr_stretches)
		stretch(spans, spans->nr_stretches - 1)->end = time;
}

static uint64_t chosen_before(const struct pm_spans *spans, uint64_t time)
{
	uint64_t low = pm_sub(spans->nr_stretches, MAX_STRETCHES), high = spans->nr_stretches;
	const struct pm_stretch *found;

	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;

		*(stretch(spans, middle)->begin <= time ? &low : &high) = middle;
	}
	found = stretch(spans, low);
	return found->sum_ns + pm_sub(pm_min(time, found->end), found->begin);
}

uint64_t pm_spans_chosen_ns(const struct pm_spans *spans, uint64_t begin, uint64_t end)
{
	return spans->nr_stretches ?
		       pm_sub(chosen_before(spans, end), chosen_before(spans, begin)) :
		       0;
}

void pm_span_free_args(struct pm_span_arg *args)
{
	for (struct pm_span_arg *next; args; args = next) {
		next = args->next;
		free(args);
	}
}

void pm_span_free(struct pm_spans *spans, struct pm_span *span)
{
	pm_span_free_args(span->args);
	pm_span_free_args(span->children);
	spans->bytes -= span->bytes;
	free(span->counts);
	free(span);
}
