// SPDX-License-Identifier: MIT
#include <math.h>

#include "cli/doctor/cause.h"
#include "cli/run/perf.h"
#include "cli/run/perf_script.h"
#include "cli/ui/recording.h"
#include "words.h"

#define CAUSE_COLUMN 26
#define MAX_MEANWHILE 3
/* So many samples in the extra time name a function, and the kernel allows about this rate. */
#define ENOUGH_SAMPLES 40
#define HIGHEST_RATE 25000

static const struct {
	/* For JSON: the kind, and what ended a sleep. */
	const char *kind, *ender;
	/* For people: what comes before the functions, and after them. */
	const char *verb, *until;
} doings[] = {
	[PM_RUNNING] = { "running", NULL, "running", "" },
	[PM_UNSAMPLED] = { "running", NULL, "running where no sample shows, as in the kernel", "" },
	[PM_CPU_WAIT] = { "cpu_wait", NULL, "waiting for a CPU", "" },
	[PM_QUEUED] = { "queued", NULL, "queued behind other work", "" },
	[PM_DISK] = { "blocked", "disk", "blocked", ", waiting for the disk" },
	[PM_KERNEL] = { "blocked", "kernel", "blocked", ", waiting for the kernel or a device" },
	[PM_THREAD] = { "blocked", "thread", "blocked", "" },
	[PM_TIMER] = { "blocked", "timer", "blocked", ", until a timer ran out" },
	[PM_PEER] = { "blocked", "unrecorded", "blocked", ", waiting for an unrecorded process" },
	[PM_NETWORK] = { "blocked", "network", "blocked",
			 ", waiting for the network or an unrecorded peer" },
	[PM_STOPPED] = { "blocked", "signal", "stopped by a signal or a debugger", "" },
	[PM_ASLEEP] = { "blocked", NULL, "blocked", "" },
};

int causes_find(struct pm_explain *explain, struct pm_recording *recording)
{
	int err;

	if (installed_perf_version())
		explain->prepare = perf_script_prepare;
	else
		cli_warn("functions are left out: %s", cause_advice(diagnose_perf()));
	err = pm_explain_read(explain, recording);
	if (!err)
		err = pm_explain_finish(explain, &recording->error);
	if (!err && explain->has_given_up)
		cli_warn("some spans or waits were too long or too many to follow to their beginning");
	return err ? recording_failed(recording, err) : 0;
}

struct short_text format_extra(double ns)
{
	struct short_text text;

	snprintf(text.text, sizeof(text.text), "%s%.20s", ns <= -1 ? "-" : "",
		 format_duration((uint64_t)fmin(fabs(ns) + 0.5, INT64_MAX)).text);
	return text;
}

void json_rounded(struct out *out, const char *key, double value)
{
	json_key(out, key);
	out_printf(out, "%.6g", value);
}

static int64_t whole(double ns)
{
	return llround(fmax(fmin(ns, 0x1p62), -0x1p62));
}

/* Without a C++ function's parameters, which would fill the line. */
static void print_name(const char *name)
{
	const char *last = strrchr(name, ')');
	size_t size = strlen(name), depth = 0;

	if (last && (!last[1] || !strcmp(last, ") const")))
		for (size = last + 1 - name; size && (depth || name + size > last); size--)
			depth += (name[size - 1] == ')') - (name[size - 1] == '(');
	out_bytes(&out_stdout, name, size ?: strlen(name));
}

static void print_frames(const struct pm_frame *const *frames, size_t first, size_t count)
{
	for (size_t i = first; i < count; i++) {
		if (i == first + 2 && count - i > 3) {
			out_str(&out_stdout, " > ...");
			i = count - 2;
		}
		out_str(&out_stdout, i == first ? " in " : " > ");
		print_name(frames[i]->entry.key);
	}
}

/* From the caller of the telling function on; but how a thread started tells nothing. */
static void print_doing(const struct pm_cause *cause)
{
	size_t first = pm_sub(cause->telling, 1);

	while (first + 1 < cause->nr_frames &&
	       pm_frame_begins_thread(cause->frames[first]->entry.key,
				      cause->frames[first]->entry.key_size))
		first++;
	out_str(&out_stdout, doings[cause->doing].verb);
	print_frames(cause->frames, first, cause->nr_frames);
	if (cause->doing == PM_RUNNING && !cause->nr_frames)
		out_str(&out_stdout, ", in no one function that the samples can name");
	out_str(&out_stdout, doings[cause->doing].until);
}

static void print_thread(const struct pm_cause *wait, const struct pm_row *row, int indent)
{
	struct out *out = &out_stdout;

	out_spaces(out, indent);
	out_str(out, wait->doing == PM_QUEUED ? "on thread \"" : "until thread \"");
	out_text(out, row->who.name, strlen(row->who.name));
	out_printf(out, "\" (%d)%s", row->who.tid, wait->doing == PM_QUEUED ? "" : " woke it");
	if (row->woke_in)
		print_frames((const void *)row->woke_in->frames, pm_sub(row->woke_in->nr_frames, 2),
			     row->woke_in->nr_frames);
	out_str(out, "; meanwhile that thread was\n");
}

static void print_meanwhile(const struct pm_cause *wait, int indent)
{
	const struct pm_cause *cause = wait->meanwhile;
	const struct pm_who *who = NULL;

	for (int i = 0; cause && i < MAX_MEANWHILE; i++, cause = cause->next) {
		if (!who || who->pid != cause->row->who.pid || strcmp(who->name, cause->row->who.name))
			print_thread(wait, cause->row, indent);
		who = &cause->row->who;
		out_spaces(&out_stdout, indent + 2);
		print_doing(cause);
		out_printf(&out_stdout, " (%s)\n", format_extra(cause->extra_ns).text);
		print_meanwhile(cause, indent + 4);
	}
}

static void print_figures(const struct pm_subject *subject, double extra_ns)
{
	out_printf(&out_stdout, "%9s %5.0f%%", format_extra(extra_ns).text,
		   subject->extra_ns ? round(100 * extra_ns / subject->extra_ns) + 0.0 : 0);
}

void causes_print(const struct pm_subject *subject)
{
	struct out *out = &out_stdout;

	out_str(out, "\n    EXTRA  SHARE   SPANS  CAUSE\n");
	for (const struct pm_cause *cause = subject->causes; cause; cause = cause->next) {
		print_figures(subject, cause->extra_ns);
		out_printf(out, " %7" PRIu64 "  ", cause->nr_spans);
		print_doing(cause);
		out_char(out, '\n');
		print_meanwhile(cause, CAUSE_COLUMN + 2);
	}
	print_figures(subject, subject->unknown_ns);
	out_str(out, "          unknown, or too small to list\n");
	for (const struct pm_cause *child = subject->children; child; child = child->next)
		out_printf(out, "%s%s (%s)%s",
			   child == subject->children ? "\nThe spans inside that have the extra time: " : "",
			   pm_calls_last(child->row->calls), format_extra(child->extra_ns).text,
			   child->next ? ", " : "\n");
}

static void put_frames(const char *key, const struct pm_frame *const *frames, size_t count)
{
	json_open(&out_stdout, key, '[');
	for (size_t i = 0; i < count; i++)
		json_str(&out_stdout, NULL, frames[i]->entry.key);
	json_close(&out_stdout, ']');
}

static void put_cause(const struct pm_cause *cause, bool is_inner)
{
	const struct pm_row *row = cause->row;
	struct out *out = &out_stdout;

	if (is_inner) {
		json_str(out, "thread", row->who.name);
		json_i64(out, "pid", row->who.pid);
		json_i64(out, "tid", row->who.tid);
	}
	json_str(out, "kind", doings[cause->doing].kind);
	json_i64(out, "extra_ns", whole(cause->extra_ns));
	put_frames("stack", cause->frames, cause->nr_frames);
	if (doings[cause->doing].ender)
		json_str(out, "until", doings[cause->doing].ender);
	if (is_inner && row->woke_in)
		put_frames("woke_in", (const void *)row->woke_in->frames, row->woke_in->nr_frames);
}

static void put_meanwhile(const struct pm_cause *wait)
{
	json_open(&out_stdout, "meanwhile", '[');
	for (const struct pm_cause *cause = wait->meanwhile; cause; cause = cause->next) {
		json_open(&out_stdout, NULL, '{');
		put_cause(cause, true);
		put_meanwhile(cause);
		json_close(&out_stdout, '}');
	}
	json_close(&out_stdout, ']');
}

/* A thread that had to wait for a CPU as well is still known by the work that it was at. */
static const struct pm_cause *next_hop(const struct pm_cause *wait)
{
	const struct pm_cause *cause = wait->meanwhile;

	while (cause && !cause->nr_frames && !cause->meanwhile)
		cause = cause->next;
	return cause ?: wait->meanwhile;
}

static void begin_line(const struct pm_subject *subject, bool names_span)
{
	json_begin_line(&out_stdout);
	if (names_span)
		json_text(&out_stdout, "of", subject->entry.key, subject->entry.key_size);
}

static void put_unknown(const struct pm_subject *subject, bool names_span)
{
	begin_line(subject, names_span);
	out_printf(&out_stdout,
		   "%s\"kind\":\"unknown\",\"extra_ns\":%" PRId64 ",\"stack\":[],\"spans\":%" PRIu64 ",\"through\":[]",
		   names_span ? "," : "", whole(subject->unknown_ns),
		   subject->durations[PM_CHOSEN].histogram.count);
	json_end_line(&out_stdout);
}

void causes_print_json(const struct pm_subject *subject, bool names_span)
{
	struct out *out = &out_stdout;
	bool has_unknown = false;

	for (const struct pm_cause *cause = subject->causes; cause; cause = cause->next) {
		if (!has_unknown && fabs(subject->unknown_ns) > fabs(cause->extra_ns)) {
			put_unknown(subject, names_span);
			has_unknown = true;
		}
		begin_line(subject, names_span);
		put_cause(cause, false);
		json_u64(out, "spans", cause->nr_spans);
		json_open(out, "through", '[');
		for (const struct pm_cause *hop = next_hop(cause); hop; hop = next_hop(hop)) {
			json_open(out, NULL, '{');
			put_cause(hop, true);
			json_close(out, '}');
		}
		json_close(out, ']');
		put_meanwhile(cause);
		json_end_line(out);
	}
	if (!has_unknown)
		put_unknown(subject, names_span);
}

static void advise_on_samples(const struct pm_explain *explain, const struct pm_subject *subject)
{
	double period_ns = explain->period_ns[PM_CHOSEN];
	double count = (double)subject->durations[PM_CHOSEN].histogram.count;
	/* The samples of both sides blur the difference between them. */
	double blur = 1;
	double rate;

	if (explain->is_diff)
		blur = fmax(1, pm_durations_mean(&subject->durations[PM_BASE]) / fabs(subject->unnamed_ns));
	rate = ENOUGH_SAMPLES * blur * NSEC_PER_SEC / (fabs(subject->unnamed_ns) * count);
	rate = ceil(rate / pow(10, floor(log10(rate)))) * pow(10, floor(log10(rate)));
	if (period_ns && rate * period_ns <= NSEC_PER_SEC)
		return;
	if (rate <= HIGHEST_RATE)
		cli_note("too few samples to name the functions that ran; record with -F %.0f",
			 fmax(rate, 100));
	else
		cli_note("too few samples to name the functions that ran; record with -F %d for %.0f times as long",
			 HIGHEST_RATE, ceil(rate / HIGHEST_RATE));
}

void causes_advise(const struct pm_explain *explain, const struct pm_subject *subject,
		   const struct pm_recording *recording)
{
	double much_ns = fmax(1, fabs(subject->extra_ns) / 5);
	bool has_sleeps = true, lacks_wakers = false, lacks_kernel = false;

	pm_for_each_recording(each, recording)
		has_sleeps &= each->has_sleeps;
	for (const struct pm_cause *cause = subject->causes; cause; cause = cause->next) {
		lacks_wakers |= cause->doing == PM_ASLEEP && fabs(cause->extra_ns) >= much_ns;
		lacks_kernel |= cause->doing == PM_UNSAMPLED && fabs(cause->extra_ns) >= much_ns;
	}
	if (subject->nr_unentered)
		cli_note("no thread entered %" PRIu64 " of the async spans, so nothing tells what they did; call perfmark_async_enter() where a thread works for one",
			 subject->nr_unentered);
	else if (!has_sleeps && fabs(subject->unknown_ns) >= much_ns)
		cli_note("without sleeps in the recording, the time that a span waited is unknown; record with perfmark record --sleep");
	if (lacks_wakers)
		cli_note("where threads slept and who woke them is known only with the module, and not for sleeps below --min-sleep; perfmark doctor says whether it is loaded");
	if (lacks_kernel && explain->excludes_kernel)
		cli_note("the recording has no samples in the kernel; to see which calls took that time, record as root or with kernel.perf_event_paranoid=1");
	if (fabs(subject->unnamed_ns) >= much_ns)
		advise_on_samples(explain, subject);
}
