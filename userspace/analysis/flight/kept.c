// SPDX-License-Identifier: MIT
#include "analysis/sums/statistics.h"
#include "kept.h"

#define STEPS (1U << HISTOGRAM_STEP_BITS)
/* A word of a histogram has the number of a step in these low bits, and its count above. */
#define STEP_BITS 12

#define FIGURE(field) offsetof(struct pm_span_row, field)

/* In the order of the file. The sums of the counters follow. */
static const size_t figures[] = {
	FIGURE(nr_cut_off), FIGURE(total.ns), FIGURE(self_ns),
	FIGURE(nr_split), FIGURE(total.split.running_ns), FIGURE(total.split.runnable_ns),
	FIGURE(total.split.blocked_ns), FIGURE(total.split.sleep_ns), FIGURE(total.split.queued_ns),
	FIGURE(nr_counted), FIGURE(nr_migrated),
};

#define NR_FIGURES (ARRAY_SIZE(figures) + PM_SPAN_MAX_COUNTERS)

static uint64_t *figure_of(const struct pm_span_row *row, size_t i)
{
	if (i < ARRAY_SIZE(figures))
		return (uint64_t *)((const char *)row + figures[i]);
	return (uint64_t *)&row->total.counts[i - ARRAY_SIZE(figures)];
}

static uint64_t key_of(int32_t tid, uint64_t begin_time)
{
	return begin_time ^ (uint64_t)tid << 42;
}

int pm_kept_read(struct pm_kept *kept, struct pm_file *file)
{
	struct pm_kept_span *span;
	size_t size;
	int err = pm_file_read_feature(file, PM_FEATURE_KEPT, (void **)&kept->counts, &size);

	if (err)
		return err == -ENOENT ? 0 : err;
	if (size < sizeof(*kept->counts))
		return pm_fail(file->error, -EBADMSG, "damaged in its list of kept spans");
	if (size > 2 * PM_KEPT_MAX_SLOW * sizeof(*span))
		return pm_fail(file->error, -EFBIG, "lists more than %d kept spans", 2 * PM_KEPT_MAX_SLOW);
	span = (void *)(kept->counts + 1);
	for (size -= sizeof(*kept->counts); size >= sizeof(*span); size -= sizeof(*span), span++) {
		if (span->why >= ARRAY_SIZE(kept->nr_listed))
			continue;
		kept->nr_listed[span->why]++;
		if (pm_table_put(&kept->by_begin, key_of(span->tid, span->begin_time), span))
			return -ENOMEM;
	}
	err = pm_file_read_feature(file, PM_FEATURE_TOTALS, &kept->totals, &kept->totals_size);
	return err == -ENOENT ? 0 : err;
}

void pm_kept_clear(struct pm_kept *kept)
{
	pm_table_clear(&kept->by_begin, NULL);
	free(kept->counts);
	free(kept->totals);
}

const struct pm_kept_span *pm_kept_find(const struct pm_kept *kept, int32_t tid, uint64_t begin_time)
{
	return pm_table_get(&kept->by_begin, key_of(tid, begin_time));
}

static void put_word(struct strbuf *section, uint64_t word)
{
	strbuf_add(section, (const char *)&word, sizeof(word));
}

void pm_kept_put_total(struct strbuf *section, const char *name, size_t name_size,
		       const struct pm_span_row *row)
{
	const struct histogram *histogram = &row->durations;

	put_word(section, name_size);
	strbuf_add(section, name, name_size);
	strbuf_add(section, "", 1);
	for (size_t i = 0; i < NR_FIGURES; i++)
		put_word(section, *figure_of(row, i));
	put_word(section, histogram->min);
	put_word(section, histogram->max);
	put_word(section, (uint64_t)histogram->sum);
	put_word(section, (uint64_t)(histogram->sum >> 64));
	for (size_t octave = 0; octave < ARRAY_SIZE(histogram->octaves); octave++)
		for (size_t step = 0; histogram->octaves[octave] && step < STEPS; step++)
			if (histogram->octaves[octave][step])
				put_word(section, histogram->octaves[octave][step] << STEP_BITS |
					 (octave * STEPS + step));
	put_word(section, 0);
}

static int add_total(struct pm_span_row *row, struct pm_bytes *bytes)
{
	struct histogram *histogram = &row->durations;
	uint64_t word;

	for (size_t i = 0; i < NR_FIGURES; i++)
		*figure_of(row, i) = pm_add(*figure_of(row, i), pm_take_u64(bytes));
	word = pm_take_u64(bytes);
	if (!histogram->count || (word && word < histogram->min))
		histogram->min = word;
	histogram->max = pm_max(histogram->max, pm_take_u64(bytes));
	histogram->sum += pm_take_u64(bytes);
	histogram->sum += (__uint128_t)pm_take_u64(bytes) << 64;
	while ((word = pm_take_u64(bytes))) {
		size_t octave = word % (1U << STEP_BITS) / STEPS;

		if (octave >= ARRAY_SIZE(histogram->octaves))
			return -EBADMSG;
		if (!histogram->octaves[octave])
			histogram->octaves[octave] = calloc(STEPS, sizeof(word));
		if (!histogram->octaves[octave])
			return -ENOMEM;
		histogram->octaves[octave][word % STEPS] += word >> STEP_BITS;
		histogram->count += word >> STEP_BITS;
	}
	return bytes->overrun ? -EBADMSG : 0;
}

int pm_kept_add_totals(const struct pm_kept *kept,
		       struct pm_span_row *(*find)(void *context, const char *name, size_t size),
		       void *context)
{
	struct pm_bytes bytes = pm_bytes_of(kept->totals, kept->totals_size);
	struct pm_span_row unwanted = {};
	int err = 0;

	while (!err && bytes.left) {
		uint64_t size = pm_take_u64(&bytes);
		const char *name = pm_take(&bytes, pm_add(size, 1));

		err = name && !name[size] ? add_total(find(context, name, size) ?: &unwanted, &bytes) :
					    -EBADMSG;
	}
	histogram_clear(&unwanted.durations);
	return err;
}
