// SPDX-License-Identifier: MIT
/*
 * A span's own time is taken from the reel when it ends, and what followed a little later. One
 * that stays open is taken bit by bit, before the ring lets go of it.
 *
 * The file is never changed, but replaced. So it can be read at any time, and whatever ends the
 * recorder leaves the last whole one.
 */
#include "base/outfile.h"
#include "flight.h"

#define MAX_SAMPLES 500
#define MAX_SAMPLES_SIZE (1 << 20)
/* Of --max-size: what a span may take, what each thing around it may, and all the samples. */
#define SPAN_SHARE 4
#define AROUND_SHARE 16
#define SAMPLES_SHARE 8
/* At the least: what is kept before a moment, and of the end of a span that has a hole. */
#define MOMENT_NS NSEC_PER_SEC
#define ENDING_NS (100 * NSEC_PER_MSEC)

#define LOOK_NS (100 * NSEC_PER_MSEC)
/* A slow span that has been open for this long is saved without waiting for its end. */
#define HANG_NS NSEC_PER_SEC
/* News is saved at no more than 10 MB a second; the totals alone ever more rarely, down to this. */
#define SAVE_NS_PER_BYTE 100
#define MAX_SAVE_NS (300 * NSEC_PER_SEC)
#define MAX_UNSAVED (4 << 20)
#define MIN_PRUNED_SIZE (1 << 20)

static struct pm_keeps *class_of(struct pm_flight *flight, enum pm_why_kept why)
{
	return why == PM_KEPT_SAMPLE ? &flight->samples : &flight->slow;
}

static void drop(struct pm_flight *flight, struct pm_keeps *keeps, size_t index)
{
	struct pm_keep *keep = keeps->at[index];

	pm_reel_release(&flight->reel, keep->held[0]);
	pm_reel_release(&flight->reel, keep->held[1]);
	if (keep->is_open)
		pm_table_remove(&flight->open, keep->serial);
	keeps->size -= keep->size;
	memmove(keeps->at + index, keeps->at + index + 1, (--keeps->nr - index) * sizeof(void *));
	free(keep);
}

/* Drops the lowest in rank, unless that is @rank or higher. Returns whether it did. */
static bool drop_below(struct pm_flight *flight, struct pm_keeps *keeps, uint64_t rank)
{
	size_t lowest = 0;

	for (size_t i = 1; i < keeps->nr; i++)
		if (keeps->at[i]->rank < keeps->at[lowest]->rank)
			lowest = i;
	if (!keeps->nr)
		return false;
	keeps->bar = pm_max(keeps->bar, keeps->at[lowest]->rank);
	if (keeps->at[lowest]->rank >= rank)
		return false;
	drop(flight, keeps, lowest);
	return true;
}

/* Leaves *@result NULL if the file has no place for it. */
static int admit(struct pm_flight *flight, const struct pm_span *span, enum pm_why_kept why,
		 uint64_t rank, struct pm_keep **result)
{
	size_t most = why == PM_KEPT_SAMPLE ? MAX_SAMPLES :
		      (why == PM_KEPT_SLOW ? flight->selector->slowest : 0) ?: PM_KEPT_MAX_SLOW;
	struct pm_keeps *keeps = class_of(flight, why);
	struct pm_keep *keep;

	if (rank <= keeps->bar || span->begin_time < flight->reel.start ||
	    (keeps->nr >= most && !drop_below(flight, keeps, rank)))
		return 0;
	keep = malloc(sizeof(*keep));
	/* NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers */
	if (!keep || pm_append(keeps->at, keeps->nr, keeps->capacity, keep)) {
		free(keep);
		return -ENOMEM;
	}
	*keep = (struct pm_keep){
		.span = { .begin_time = span->begin_time, .tid = span->tid, .why = why },
		.pid = span->pid,
		.rank = rank,
		.serial = span->serial,
		.held[0] = { span->begin_time, span->begin_time },
		.room = flight->max_size / (why == PM_KEPT_SAMPLE ? AROUND_SHARE : SPAN_SHARE),
	};
	memcpy(keep->comm, span->comm, sizeof(keep->comm));
	memcpy(keep->name, span->name, pm_min(span->name_size, sizeof(keep->name) - 1));
	*result = keep;
	return 0;
}

/* Grows one of the held ranges as far towards @time as the @room allows. */
static int grow(struct pm_flight *flight, struct pm_keep *keep, struct pm_range *held, uint64_t time,
		size_t *room)
{
	bool goes_back = time < held->from;
	struct pm_range more = goes_back ? (struct pm_range){ time, held->from } :
					   (struct pm_range){ held->to, pm_max(time, held->to) };
	size_t before = *room;
	int err = pm_reel_hold(&flight->reel, &more, goes_back, room);

	*held = (struct pm_range){ pm_min(held->from, more.from), pm_max(held->to, more.to) };
	keep->size += before - *room;
	class_of(flight, keep->span.why)->size += before - *room;
	return err;
}

static int grow_around(struct pm_flight *flight, struct pm_keep *keep, struct pm_range *held,
		       uint64_t time)
{
	return grow(flight, keep, held, time, &(size_t){ flight->max_size / AROUND_SHARE });
}

/* Takes all that is not yet taken of the span up to @end, and the first time what came before. */
static int take_up_to(struct pm_flight *flight, struct pm_keep *keep, uint64_t end)
{
	struct pm_kept_span *span = &keep->span;
	struct pm_range *first = &keep->held[0], *last = &keep->held[1];
	uint64_t before_ns = span->why == PM_KEPT_SAMPLE ? 0 :
			     pm_max(flight->around_ns, span->why == PM_KEPT_MOMENT ? MOMENT_NS : 0);
	int err = 0;

	if (first->to == span->begin_time)
		err = grow_around(flight, keep, first, pm_sub(span->begin_time, before_ns));
	if (!err && !keep->has_hole)
		err = grow(flight, keep, first, end + 1, &keep->room);
	keep->has_hole = first->to <= end;
	if (!err && keep->has_hole && !keep->is_open) {
		*last = (struct pm_range){ end + 1, end + 1 };
		err = grow_around(flight, keep, last,
				  pm_max(first->to, pm_sub(end, pm_max(before_ns, ENDING_NS))));
		keep->has_hole = last->from > first->to;
	}
	span->duration_ns = end - span->begin_time;
	span->first_ns = keep->has_hole ? first->to - span->begin_time : span->duration_ns;
	span->last_ns = keep->has_hole && !keep->is_open ? pm_sub(end, last->from) : 0;
	keep->is_complete = !keep->is_open && span->why != PM_KEPT_SLOW;
	return err;
}

static uint64_t threshold_ns(const struct pm_flight *flight)
{
	return pm_max(flight->selector->longer_than_ns, flight->percentile_ns);
}

static bool has_name(const struct pm_flight *flight, const struct pm_span *span)
{
	return (span->flags & (PM_SPAN_NO_BEGIN | PM_SPAN_ASYNC)) != PM_SPAN_NO_BEGIN &&
	       !(span->flags & PM_SPAN_TAIL) &&
	       pm_selector_has_name(flight->selector, span->name, span->name_size);
}

static bool meets_conditions(const struct pm_flight *flight, const struct pm_span *span)
{
	return pm_selector_matches(flight->selector, flight->stats.pass.recording, span);
}

static int follow_percentile(struct pm_flight *flight, uint64_t duration_ns)
{
	struct histogram *durations = &flight->durations;
	int err = histogram_add(durations, duration_ns);

	if (duration_ns > flight->percentile_ns || !(durations->count % 256))
		flight->percentile_ns = histogram_quantile(durations, flight->selector->percentile);
	return err;
}

/* Those that have drawn the highest numbers are a fair sample, however many there are. */
static int draw(struct pm_flight *flight, const struct pm_span *span)
{
	size_t most = pm_min(flight->max_size / SAMPLES_SHARE, MAX_SAMPLES_SIZE);
	struct pm_keep *keep = NULL;
	int err = admit(flight, span, PM_KEPT_SAMPLE, (uint64_t)random() << 31 | random(), &keep);

	if (keep)
		err = take_up_to(flight, keep, span->end_time);
	while (flight->samples.size > most && drop_below(flight, &flight->samples, UINT64_MAX))
		continue;
	return err;
}

static int end_span(void *context, struct pm_span *span)
{
	struct pm_flight *flight = context;
	struct pm_keep *keep = pm_table_remove(&flight->open, span->serial);
	bool is_cut_off = span->flags & PM_SPAN_CUT_OFF;
	bool matches = has_name(flight, span) && meets_conditions(flight, span);
	bool has_hung = keep && keep->span.why == PM_KEPT_SLOW;
	/* One whose thread dies in it may have been what killed it. */
	bool is_slow = has_hung ||
		       (matches && (span->duration_ns > threshold_ns(flight) || flight->is_at_exit));
	int err = 0;

	flight->counts.nr_matching += matches && !has_hung;
	flight->counts.nr_slow += is_slow && !has_hung;
	if (matches && !is_cut_off && flight->selector->percentile)
		err = follow_percentile(flight, span->duration_ns);
	for (size_t i = 0; keep && !is_slow && i < flight->slow.nr; i++)
		if (flight->slow.at[i] == keep)
			drop(flight, &flight->slow, i);
	if (err || !is_slow)
		return err || !matches || is_cut_off ? err : draw(flight, span);
	if (!keep)
		err = admit(flight, span, PM_KEPT_SLOW, span->duration_ns, &keep);
	if (!keep)
		return err;
	keep->span.why = PM_KEPT_SLOW;
	keep->rank = pm_max(keep->rank, span->duration_ns);
	keep->is_open = false;
	keep->is_cut_off = is_cut_off;
	keep->is_told = false;
	return take_up_to(flight, keep, pm_max(span->end_time, span->begin_time + keep->span.duration_ns));
}

static int take_item(void *context, const struct pm_item *item, const struct pm_span_thread *thread)
{
	struct pm_flight *flight = context;

	(void)thread;
	flight->now = pm_max(flight->now, pm_item_time(item));
	if (item->mark && item->mark->source != PERFMARK_SOURCE_MODULE)
		flight->mark_time = item->mark->time_ns;
	flight->is_at_exit = item->record->type == PERF_RECORD_EXIT;
	return pm_history_take(&flight->history, &flight->reel, item);
}

/* One that hangs is taken again whenever its age has doubled. */
static int look_at_open_span(struct pm_flight *flight, const struct pm_span *span)
{
	struct pm_keep *keep = pm_table_get(&flight->open, span->serial);
	uint64_t age_ns = flight->now - 1 - span->begin_time;
	bool hangs = age_ns > pm_max(threshold_ns(flight), HANG_NS) &&
		     meets_conditions(flight, span);
	int err = 0;

	if (!keep && (hangs || span->begin_time < flight->reel.middle))
		err = admit(flight, span, hangs ? PM_KEPT_SLOW : PM_KEPT_IN_CASE, age_ns, &keep);
	if (!keep)
		return err;
	if (!keep->is_open) {
		keep->is_open = true;
		keep->span.why = PM_KEPT_IN_CASE;
		err = pm_table_put(&flight->open, span->serial, keep);
	}
	keep->rank = age_ns;
	if (hangs && (keep->span.why != PM_KEPT_SLOW || age_ns / 2 > keep->span.duration_ns)) {
		flight->counts.nr_matching += keep->span.why != PM_KEPT_SLOW;
		flight->counts.nr_slow += keep->span.why != PM_KEPT_SLOW;
		flight->has_news = true;
		keep->span.why = PM_KEPT_SLOW;
	} else if (keep->has_hole || keep->held[0].to >= flight->reel.middle) {
		return err;
	}
	return err ?: take_up_to(flight, keep, flight->now - 1);
}

/* It is anchored at the last mark, since a program that hangs or dumps core makes no more. */
static int keep_moment(struct pm_flight *flight)
{
	uint64_t end = pm_min(flight->moment, flight->now - 1);
	const struct pm_span span = {
		.name = "",
		.begin_time = pm_max(pm_min(flight->mark_time ?: end, end), flight->reel.start),
	};
	struct pm_keep *keep = NULL;
	/* They outrank every span, and the later the earlier. */
	int err = admit(flight, &span, PM_KEPT_MOMENT, 1ULL << 63 | end, &keep);

	flight->moment = 0;
	flight->has_news = true;
	return keep ? take_up_to(flight, keep, pm_max(end, span.begin_time)) : err;
}

static int take_aftermaths(struct pm_flight *flight, bool is_last)
{
	int err = 0;

	for (size_t i = 0; !err && i < flight->slow.nr; i++) {
		struct pm_keep *keep = flight->slow.at[i];
		uint64_t end = keep->span.begin_time + keep->span.duration_ns + 1;
		uint64_t until = pm_add(end, flight->around_ns);

		if (keep->is_open || keep->is_complete ||
		    (until > flight->now && end >= flight->reel.middle && !is_last))
			continue;
		keep->is_complete = true;
		flight->has_news = true;
		err = grow_around(flight, keep, &keep->held[!!keep->held[1].to],
				  pm_max(end, pm_min(until, flight->now)));
	}
	return err;
}

static void list_keeps(struct pm_flight *flight, struct strbuf *section)
{
	section->size = 0;
	strbuf_add(section, (const char *)&flight->counts, sizeof(flight->counts));
	for (uint32_t why = 0; why < PM_KEPT_IN_CASE; why++) {
		const struct pm_keeps *keeps = class_of(flight, why);

		flight->nr_listed[why] = 0;
		for (size_t i = 0; i < keeps->nr; i++) {
			if (keeps->at[i]->span.why != why)
				continue;
			flight->nr_listed[why]++;
			strbuf_add(section, (const char *)&keeps->at[i]->span,
				   sizeof(keeps->at[i]->span));
		}
	}
}

/* @other_size is that of all but the records and the list of spans. */
static int make_fit(struct pm_flight *flight, size_t other_size)
{
	struct pm_keeps *slow = &flight->slow, *samples = &flight->samples;
	int err = pm_history_judge(&flight->history, &flight->reel, UINT64_MAX);

	other_size += flight->history.needed_size + sizeof(flight->counts);
	if (other_size > flight->max_size / 2)
		return pm_fail(&flight->stats.pass.recording->error, -EFBIG,
			       "the names of spans, threads and files alone take %zu KB; make --max-size over twice that",
			       other_size >> 10);
	while (other_size + flight->reel.size +
	       (slow->nr + samples->nr) * sizeof(struct pm_kept_span) > flight->max_size)
		drop_below(flight, slow->nr ? slow : samples, UINT64_MAX);
	return err;
}

static int write_file(struct pm_flight *flight, int fd)
{
	struct perfmark_reader *reader = flight->stats.pass.recording->reader;
	const struct perfmark_summary *summary = perfmark_reader_summary(reader);
	const struct pm_extent_record extent = pm_extent_record_of(&(struct pm_extent){
		.flags = (reader->live->extent.flags & PM_EXTENT_NEW_CPU) |
			 (summary->flags & PERFMARK_SUMMARY_LOST_AT_LEAST ? PM_EXTENT_MAY_LACK_MORE : 0),
		.lost = summary->lost,
	});
	struct pm_stream *stream = &reader->live->stream;
	struct strbuf *totals = &stream->features[PM_FEATURE_TOTALS];
	struct strbuf *list = &stream->features[PM_FEATURE_KEPT];
	static struct pm_writer writer;
	int err;

	totals->size = 0;
	list->size = 0;
	err = pm_stats_put_totals(&flight->stats, totals);
	if (!err)
		err = pm_writer_start_anew(&writer, reader->meta, fd, false);
	if (err)
		return err;
	writer.features = stream->features;
	pm_writer_put(&writer, stream->records.at, stream->records.size);
	pm_writer_put(&writer, &extent, sizeof(extent));
	err = make_fit(flight, pm_writer_final_size(&writer) + (4 << 10));
	list_keeps(flight, list);
	pm_history_write(&flight->history, &writer);
	if (!err)
		err = list->error ?: pm_reel_write(&flight->reel, &writer, flight->fd);
	flight->file_size = pm_writer_final_size(&writer);
	return pm_writer_finish(&writer) ?: err;
}

static int save(struct pm_flight *flight)
{
	struct pm_error *error = &flight->stats.pass.recording->error;
	struct pm_outfile file;
	int err = pm_outfile_open(&file, flight->path, PM_OUTFILE_PRIVATE, error);

	if (err)
		return err;
	err = write_file(flight, file.fd);
	if (err) {
		pm_outfile_drop(&file);
		return *error->text ? err : pm_fail(error, err, "cannot write to %s: %s", flight->path,
						    strerror(-err));
	}
	pm_close_at(&flight->fd);
	flight->fd = fcntl(file.fd, F_DUPFD_CLOEXEC, 0);
	flight->save_time = flight->now;
	flight->has_news = false;
	err = pm_outfile_commit(&file, error);
	for (size_t i = 0; !err && i < flight->slow.nr; i++) {
		struct pm_keep *keep = flight->slow.at[i];

		if (keep->is_told || keep->span.why == PM_KEPT_IN_CASE ||
		    !(keep->is_open || keep->is_complete))
			continue;
		keep->is_told = true;
		flight->tell(keep);
	}
	return err;
}

static bool is_time_to_save(const struct pm_flight *flight)
{
	uint64_t idle_ns = pm_min((flight->now - flight->first_time) / 8, MAX_SAVE_NS);
	uint64_t pause_ns = pm_max(flight->file_size * SAVE_NS_PER_BYTE,
				   flight->has_news ? 0 : pm_max(idle_ns, NSEC_PER_SEC));

	return flight->now - flight->save_time >= pause_ns || flight->reel.unsaved > MAX_UNSAVED;
}

/* The history can outgrow a ring that is slow to fill, and then limits how far back that goes. */
static int forget_old_history(struct pm_flight *flight)
{
	struct pm_reel *reel = &flight->reel;
	int err;

	if (flight->history.size < flight->pruned_size + pm_max(flight->pruned_size / 4, MIN_PRUNED_SIZE))
		return 0;
	reel->start = pm_max(reel->start, flight->prune_time);
	reel->middle = pm_max(reel->middle, flight->now);
	err = pm_history_judge(&flight->history, reel, reel->start);
	pm_history_prune(&flight->history);
	flight->pruned_size = flight->history.size;
	flight->prune_time = flight->now;
	return err;
}

static int look_around(struct pm_flight *flight)
{
	uint64_t young = pm_max(flight->reel.middle, pm_sub(flight->now, HANG_NS));
	int err = 0;

	flight->first_time = flight->first_time ?: flight->now;
	flight->look_time = flight->now;
	flight->look_middle = flight->reel.middle;
	for (const struct pm_span *span = flight->stats.pass.spans.oldest;
	     !err && span && span->begin_time < young; span = span->newer)
		if (has_name(flight, span))
			err = look_at_open_span(flight, span);
	if (!err && flight->moment && flight->moment < flight->now)
		err = keep_moment(flight);
	if (!err)
		err = take_aftermaths(flight, false);
	if (!err)
		err = forget_old_history(flight);
	/* Only a second pass would have a use for them. */
	pm_table_clear(&flight->stats.pass.recording->hindsight.leaks, free);
	return err || !is_time_to_save(flight) ? err : save(flight);
}

void pm_flight_start(struct pm_flight *flight, struct pm_recording *recording)
{
	flight->fd = -1;
	flight->reel.meta = recording->reader->meta;
	flight->stats.pass.recording = recording;
	flight->stats.pass.spans.between = flight->selector->between;
	flight->adder = pm_stats_live(&flight->stats);
	flight->keeper = (struct pm_consumer){ .end = end_span, .item = take_item, .context = flight };
	pm_pass_add(&flight->stats.pass, &flight->adder);
	pm_pass_add(&flight->stats.pass, &flight->keeper);
	pm_spans_start(&flight->stats.pass.spans, recording->reader, &recording->hindsight);
	srandom((unsigned int)pm_now(CLOCK_REALTIME));
}

void pm_flight_take_news(struct pm_flight *flight, const struct pm_flight_news *news)
{
	struct pm_live *live = flight->stats.pass.recording->reader->live;

	live->stream.promised = pm_max(live->stream.promised, news->promised);
	live->extent.flags |= news->extent_flags;
	flight->moment = news->moment ?: flight->moment;
}

int pm_flight_step(struct pm_flight *flight)
{
	struct perfmark_reader *reader = flight->stats.pass.recording->reader;
	struct pm_item item;
	int result;

	while ((result = pm_reader_next(reader, &item)) > 0) {
		int err = pm_spans_take(&flight->stats.pass.spans, &item);

		flight->is_at_exit = false;
		if (!err && flight->reel.middle != flight->look_middle)
			err = look_around(flight);
		if (err)
			return err;
	}
	flight->now = pm_max(flight->now, reader->horizon);
	if (result != -EAGAIN)
		return result ?: -ENODATA;
	return flight->now - flight->look_time < LOOK_NS ? 0 : look_around(flight);
}

int pm_flight_finish(struct pm_flight *flight, int err)
{
	struct pm_spans *spans = &flight->stats.pass.spans;
	bool has_begun = flight->now;

	spans->sleeps.last_time = flight->now++;
	err = pm_spans_finish(spans) ?: err;
	if (!err && flight->moment)
		err = keep_moment(flight);
	if (!err)
		err = take_aftermaths(flight, true);
	if (!err && has_begun)
		err = save(flight);
	while (flight->slow.nr + flight->samples.nr)
		drop(flight, flight->slow.nr ? &flight->slow : &flight->samples, 0);
	free(flight->slow.at);
	free(flight->samples.at);
	pm_table_clear(&flight->open, NULL);
	histogram_clear(&flight->durations);
	pm_history_clear(&flight->history);
	pm_reel_clear(&flight->reel);
	pm_stats_clear(&flight->stats);
	pm_spans_clear(spans);
	pm_close_at(&flight->fd);
	return err;
}
