// SPDX-License-Identifier: MIT
/*
 * We run the command, and perf attaches to it just before its exec. A perf that ran it
 * would end as soon as it stopped or went into the background, and would kill it at
 * its own end.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/proc.h"
#include "cli/doctor/cause.h"
#include "cli/run/cache.h"
#include "cli/run/descendants.h"
#include "cli/run/perf.h"
#include "cli/ui/cli.h"
#include "collect.h"
#include "counters.h"
#include "decode/arena/clocks.h"
#include "meter.h"
#include "recorder.h"
#include "run.h"
#include "summary.h"
#include "triggers.h"
#include "witness.h"

#define NAP_MS 100
#define CACHING_NS (60 * NSEC_PER_SEC)
/* For what perf adds at the end, such as build ids and the formats of tracepoints. */
#define FINISHING_ROOM (8 << 20)

enum ending { COMMAND_ENDED, PERF_ENDED, MARKS_ENDED, DISK_IS_FULL, TOLD_TO_STOP };

struct run {
	const struct record_request *request;
	const struct record_machine *machine;
	struct destination *to;
	struct recorder recorder;
	struct witness witness;
	struct collect collect;
	/* NULL if there is none. */
	struct child *command;
	/* The command is what is recorded, and does not merely say for how long. */
	bool is_launched;
	struct record_outcome outcome;
	struct pm_own_clocks clocks;
	/* How long after the start a flight recording's builds are next kept. */
	uint64_t caching_ns;
};

static volatile sig_atomic_t wants_moment;

static void want_moment(int signal)
{
	wants_moment = signal;
}

static void tell_flight(struct run *run)
{
	uint64_t now = pm_own_raw_ns(&run->clocks);
	const struct pm_flight_news news = {
		.promised = recorder_prod(&run->recorder, now),
		.moment = __atomic_exchange_n(&wants_moment, 0, __ATOMIC_RELAXED) ? now : 0,
		.extent_flags = run->witness.flags,
	};

	if (news.promised || news.moment)
		collect_tell(&run->collect, &news);
}

static struct perfmark_snapshot take_snapshot(void)
{
	struct perfmark_clock_args args = {};
	int fd = open(PERFMARK_DEVICE, O_WRONLY | O_CLOEXEC);

	if (fd < 0 || ioctl(fd, PERFMARK_IOC_CLOCK, &args))
		args.now.raw_ns = pm_now(CLOCK_MONOTONIC_RAW);
	if (fd >= 0)
		close(fd);
	return args.now;
}

/* perf must have room to empty its rings, twice over, and to finish. */
static bool has_room(const struct run *run)
{
	uint64_t rings = (uint64_t)run->machine->ring_kb * run->machine->nr_rings << 10;
	struct statvfs disk;

	return run->to->stream_fd >= 0 || statvfs(run->to->path, &disk) ||
	       (uint64_t)disk.f_bavail * disk.f_frsize >
	       2 * rings + FINISHING_ROOM + collect_room(&run->collect);
}

static enum ending await_end(struct run *run)
{
	uint64_t start = pm_now(CLOCK_MONOTONIC), limit = run->request->duration_ns ?: UINT64_MAX;
	/* On a disk that is short from the start, we record what fits and salvage it. */
	bool minds_disk = !record_is_flight(run->request) && has_room(run);

	for (;;) {
		uint64_t elapsed = pm_now(CLOCK_MONOTONIC) - start;
		/* Short at first, so that we get to see a short program. */
		uint64_t nap_ms = pm_min(elapsed / NSEC_PER_MSEC / 4 + 5, NAP_MS);

		if (cli_stop_signal || elapsed >= limit)
			return TOLD_TO_STOP;
		if (run->command && !descendants_go_on(run->command))
			return COMMAND_ENDED;
		if (run->machine->has_perf && child_has_ended(&run->recorder.perf))
			return PERF_ENDED;
		if (collect_has_failed(&run->collect))
			return MARKS_ENDED;
		if (minds_disk && !has_room(run))
			return DISK_IS_FULL;
		witness_look(&run->witness);
		if (record_is_flight(run->request))
			tell_flight(run);
		/* A deploy may replace them long before the end. */
		if (record_is_flight(run->request) && elapsed > run->caching_ns) {
			record_keep_builds(run->request, run->to);
			run->caching_ns = elapsed + pm_min(elapsed + NSEC_PER_SEC, CACHING_NS);
		}
		if (run->is_launched && record_caches_builds(run->request))
			cache_keep_running(run->recorder.perf.pid);
		meter_show(elapsed, run->to->stream_fd < 0 ? run->to->path : NULL);
		recorder_nap(&run->recorder,
			     (int)pm_min((limit - elapsed) / NSEC_PER_MSEC + 1, nap_ms));
	}
}

/* perf dies of the signal that told it to finish. */
static bool has_failed(const struct child *perf)
{
	return perf->status && perf->status != 128 + SIGINT && perf->status != 128 + SIGTERM;
}

/* A recording that fails leaves the command to do its work. */
static int end_command(struct run *run, enum ending ending)
{
	struct child *command = run->command;
	bool is_done = ending == PERF_ENDED && !has_failed(&run->recorder.perf) &&
		       (!run->is_launched || record_passes(run->request, 0, "--max-size"));

	if (child_has_ended(command))
		return command->status;
	if (ending != TOLD_TO_STOP && !is_done) {
		/* One that has no memory is merely slow to exit. */
		if (pm_proc_status_id(command->pid, "VmSize:"))
			cli_warn("%s has ended%s; %s goes on unrecorded",
				 run->machine->has_perf ? "perf" : "the recording",
				 ending == PERF_ENDED && !run->recorder.perf.status ?
				 ", as it does when a program gains privileges" : "",
				 run->command->name);
		return child_wait(command);
	}
	kill(command->pid, SIGTERM);
	kill(command->pid, SIGCONT);
	return child_wait(command) == 128 + SIGTERM && !cli_stop_signal ? 0 : command->status;
}

static int record_and_conclude(struct run *run)
{
	enum ending ending = await_end(run);
	int command_status = 0;
	bool failed, is_usable;

	meter_clear();
	if (ending != PERF_ENDED && !(ending == COMMAND_ENDED && run->is_launched))
		run->outcome.ended = take_snapshot();
	/* How a process that we did not start has ended is not ours to know. */
	if (!cli_stop_signal && (run->is_launched ? child_has_ended(run->command) && run->command->status :
						    ending == PERF_ENDED))
		wants_moment = true;
	if (record_is_flight(run->request))
		tell_flight(run);
	witness_stop(&run->witness, run->request, &run->outcome.extent);
	collect_stop(&run->collect);
	recorder_stop(&run->recorder);
	run->outcome.is_whole = !has_failed(&run->recorder.perf);
	failed = !run->outcome.is_whole || ending == DISK_IS_FULL;
	if (collect_finish(&run->collect)) {
		run->outcome.extent.flags |= PM_EXTENT_MAY_LACK_MORE;
		failed = true;
	}
	failed |= record_triggers_finish(run->to, run->outcome.ended.raw_ns);
	/* Joining the marks to it has made a finished file of it. */
	if ((run->machine->has_arena || record_triggers_join()) && !run->outcome.is_whole)
		run->outcome.extent.flags |= PM_EXTENT_SALVAGED;
	is_usable = !record_finish(run->request, run->to, &run->outcome);
	if (ending == DISK_IS_FULL)
		cli_error("the disk is nearly full, so the recording ends here");
	if (run->command)
		command_status = end_command(run, ending);
	failed |= counters_finish();
	if (!is_usable || record_sum_up(run->request, run->machine, run->to))
		failed = true;
	return command_status ?: failed;
}

static int explain_failed_start(const struct run *run)
{
	const struct record_machine *machine = run->machine;
	enum cause refusal = diagnose_perf_events();

	if (cli_stop_signal)
		return 128 + cli_stop_signal;
	if (run->recorder.has_dropped_event)
		return cli_error("perf could not open all the events, so nothing was recorded; mend or leave out the one that it names");
	if (refusal || !machine->ring_kb)
		return cli_error("perf could not start: %s",
				 cause_advice(refusal ?: CAUSE_LOCKED_MEMORY));
	if (record_asked_ring_kb(run->request) > machine->ring_kb)
		return cli_error("perf could not start; the largest ring that fits is -m %uK, because %s",
				 machine->ring_kb, cause_advice(CAUSE_LOCKED_MEMORY));
	return cli_error("perf could not start; --dry-run shows how it was called");
}

/* From perf's start to the command's. Returns 0, or an exit status after a message. */
static int begin(struct run *run)
{
	const struct record_request *request = run->request;
	bool is_flight = record_is_flight(request);
	/* perf cannot answer while its pipe is full. */
	int status = is_flight ? collect_start(&run->collect, run->command, -1) : 0;
	bool is_on = !status && recorder_await(&run->recorder) && !run->recorder.has_dropped_event;

	if (is_on) {
		if (!run->is_launched)
			run->outcome.began = take_snapshot();
		if (run->machine->has_module)
			witness_start(&run->witness, request, run->is_launched ? run->command->pid : 0);
		status = is_flight ? 0 : collect_start(&run->collect, run->command,
						       run->recorder.messages_fd);
	}
	if (is_on && !status)
		status = record_triggers_attach(request);
	if (is_on && !status && run->command) {
		descendants_adopt(run->command);
		status = child_start(run->command);
	}
	if (status || !is_on) {
		collect_stop(&run->collect);
		recorder_stop(&run->recorder);
		collect_finish(&run->collect);
		return status ?: explain_failed_start(run);
	}
	if (!request->command && !request->duration_ns)
		cli_note("recording; Ctrl-C ends it");
	return 0;
}

static int start(struct run *run, struct argv *line)
{
	int status = destination_clear(run->to);

	if (status)
		return status;
	witness_init(&run->witness);
	recorder_skip(&run->recorder);
	status = collect_open_output(&run->collect);
	if (!status && run->machine->has_perf)
		status = recorder_start(&run->recorder, run->request, line, run->collect.perfs_fd);
	if (!status)
		status = begin(run);
	if (status)
		destination_undo(run->to);
	else
		destination_keep(run->to);
	return status;
}

int record_run(const struct record_request *request, const struct record_machine *machine,
	       struct destination *to, struct argv *line)
{
	struct run run = { .request = request, .machine = machine, .to = to };
	struct child command = {};
	int status;

	if (collect_prepare(&run.collect, request, machine, to))
		return EXIT_FAILURE;
	if (request->command) {
		status = child_prepare(&command, request->command);
		if (status)
			return status;
		run.command = &command;
		run.is_launched = !record_attaches(request);
	}
	if (run.is_launched && machine->has_perf) {
		run.outcome.extent.flags = PM_EXTENT_LAUNCHED;
		argv_add(line, "-p");
		argv_addf(line, "%d", command.pid);
		/* Until its exec it has our own libraries, whose places would mislead perf's unwinder. */
		if (machine->perf_version >= PERF_VERSION(5, 16) && !record_passes(request, 0, "--synth"))
			argv_add(line, "--synth", "task");
	}
	cli_catch_signals();
	if (record_is_flight(request)) {
		pm_own_clocks_init(&run.clocks);
		signal(SIGUSR2, want_moment);
	}
	status = start(&run, line);
	if (!status)
		return record_and_conclude(&run);
	if (run.command && !command.ended)
		child_cancel(&command);
	return status;
}
