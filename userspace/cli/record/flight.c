// SPDX-License-Identifier: MIT
#include <sys/socket.h>

#include "cli/ui/recording.h"
#include "cli/ui/units.h"
#include "flight.h"

#define MIN_SIZE (256 << 10)
#define MAX_SIZE (1 << 30)

void flight_check(struct record_request *request, const char *around, const char *max_size)
{
	const char *hindrance = record_hinders_joining(request);

	if (!record_is_flight(request)) {
		if (around || request->selector.invert || request->selector.all_threads)
			cli_usage_error("choose the spans to keep with --span, --where, --longer-than or --slowest");
		if (max_size)
			argv_add(&request->perf_options, "--max-size", max_size);
		return;
	}
	request->around_ns = cli_parse_duration("--around", around ?: "10ms");
	request->max_size = record_parse_size(max_size ?: "32M", 1);
	if (request->max_size < MIN_SIZE || request->max_size > MAX_SIZE)
		cli_usage_error("--max-size takes a size from 256K to 1G, not '%s'", max_size);
	if (request->selector.slowest > PM_KEPT_MAX_SLOW)
		cli_usage_error("a recording keeps %d slow spans at most", PM_KEPT_MAX_SLOW);
	if (request->selector.invert || request->dry_run)
		hindrance = request->dry_run ? "--dry-run" : "--invert";
	if (record_passes(request, 'z', "--compression-level"))
		hindrance = "-z";
	if (hindrance)
		cli_usage_error("%s does not go with keeping only some spans", hindrance);
}

static void tell(const struct pm_keep *keep)
{
	const struct pm_kept_span *span = &keep->span;
	struct strbuf line PM_FREE = {};

	if (span->why == PM_KEPT_MOMENT) {
		cli_note("kept the last %s", format_duration(keep->held[0].to - keep->held[0].from).text);
		return;
	}
	strbuf_add_escaped(&line, keep->name, strlen(keep->name), ESCAPE_TERMINAL);
	strbuf_addf(&line, " of %s at %" PRIu64 ".%09" PRIu64 " on ",
		    format_duration(span->duration_ns).text, span->begin_time / (uint64_t)NSEC_PER_SEC,
		    span->begin_time % (uint64_t)NSEC_PER_SEC);
	strbuf_add_escaped(&line, keep->comm, strlen(keep->comm), ESCAPE_TERMINAL);
	strbuf_addf(&line, " %d/%d%s", keep->pid, span->tid,
		    keep->is_open ? ", which has not ended" : keep->is_cut_off ? ", cut off" : "");
	if (pm_kept_is_in_part(span))
		strbuf_addf(&line, "; only its first %s and its last %s",
			    format_duration(span->first_ns).text, format_duration(span->last_ns).text);
	cli_note("kept %s", strbuf_str(&line));
}

/* Returns false once the lifeline is closed. */
static bool take_news(struct pm_flight *flight, int lifeline, int flags)
{
	struct pm_flight_news news;
	ssize_t size;

	while ((size = recv(lifeline, &news, sizeof(news), flags)) == sizeof(news))
		pm_flight_take_news(flight, &news);
	return size < 0 && errno == EAGAIN;
}

static void sum_up(const struct pm_flight *flight)
{
	uint64_t nr_kept = flight->nr_listed[PM_KEPT_SLOW];

	cli_note("%" PRIu64 " of %" PRIu64 " spans were slow; the file has %s%" PRIu64
		 " of those, and a sample of %" PRIu64 " others",
		 flight->counts.nr_slow, flight->counts.nr_matching,
		 nr_kept < flight->counts.nr_slow ? "room for the slowest " : "", nr_kept,
		 flight->nr_listed[PM_KEPT_SAMPLE]);
}

int flight_run(const struct collect *collect, pid_t command)
{
	const struct record_request *request = collect->request;
	struct pm_recording recording = { .path = request->output, .reader = perfmark_reader_new() };
	static struct pm_flight flight;
	int err;

	flight.selector = &request->selector;
	flight.around_ns = request->around_ns;
	flight.max_size = request->max_size;
	flight.path = collect->to->path;
	flight.tell = tell;
	/* It fails if perf cannot start, of which perfmark itself tells. */
	if (pm_reader_watch_feeds(recording.reader, collect->perfs_pipe, &collect->arena, command,
				  PM_SPANS_READ))
		return EXIT_FAILURE;
	pm_flight_start(&flight, &recording);
	send(collect->lifeline, "", 1, MSG_NOSIGNAL);
	while (!(err = pm_flight_step(&flight)))
		if (!take_news(&flight, collect->lifeline, MSG_DONTWAIT))
			perfmark_reader_stop(recording.reader);
	/* perf may end before the program is known to have crashed. */
	if (err == -ENODATA)
		take_news(&flight, collect->lifeline, 0);
	err = pm_flight_finish(&flight, err == -ENODATA ? 0 : err);
	if (err)
		return cli_error("%s", pm_recording_error(&recording, err));
	if (flight.file_size)
		sum_up(&flight);
	return EXIT_SUCCESS;
}
