// SPDX-License-Identifier: MIT
/* Programs that cut themselves off from the device: with seccomp, chroot() or PERFMARK=off. */

/* build-flags: -static */

#include <fcntl.h>
#include <linux/seccomp.h>
#include <perfmark.h>
#include <perfmark/counters.h>
#include <pthread.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "kselftest_harness.h"
#include "watch.h"

#define NR_MARKS	3000
#define RERUN		"PERFMARK_TEST_RERUN"

/* More than a buffer holds. */
static void make_marks(void)
{
	for (int i = 0; i < NR_MARKS / 3; i++)
		MUST(!perfmark_begin("request") && !perfmark_printf("%600d", i) && !perfmark_end());
}

/* Less than a buffer holds between two sleeps, at each of which it is drained. */
static void make_marks_slowly(void)
{
	for (int i = 0; i < NR_MARKS; i++) {
		MUST(!perfmark_counter("number", i));
		if (i % 300 == 299)
			usleep(20000);
	}
}

static void *thread_main(void *unused __attribute__((unused)))
{
	make_marks();
	return NULL;
}

static void make_marks_in_a_thread(void)
{
	static char stack[1 << 18] __attribute__((aligned(65536)));
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, stack, sizeof(stack));
	MUST(!pthread_create(&thread, &attributes, thread_main, NULL));
	pthread_join(thread, NULL);
}

/* @calls ends with -1. */
static void deny(uint32_t action, const int *calls)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	for (; *calls != -1; calls++)
		MUST(!seccomp_rule_add(filter, action, *calls, 0));
	MUST(!seccomp_load(filter));
}

#define KILL_ON(...) deny(SCMP_ACT_KILL_PROCESS, (const int []) { __VA_ARGS__, -1 })

static void kill_on_ioctl(void)
{
	KILL_ON(SYS_ioctl);
}

static void kill_on_mmap(void)
{
	KILL_ON(SYS_mmap, SYS_munmap);
}

static void kill_on_all_of_ours(void)
{
	KILL_ON(SYS_ioctl, SYS_mmap, SYS_munmap, SYS_openat, SYS_fcntl, SYS_fstat, SYS_newfstatat,
		SYS_clock_gettime);
}

static void trap_on_ioctl(void)
{
	deny(SCMP_ACT_TRAP, (const int []) { SYS_ioctl, -1 });
}

static void fail_on_ioctl(void)
{
	deny(SCMP_ACT_ERRNO(EPERM), (const int []) { SYS_ioctl, -1 });
}

/* As if it had worked. */
static void pretend(void)
{
	deny(SCMP_ACT_ERRNO(0), (const int []) { SYS_ioctl, SYS_mmap, -1 });
}

static void kill_on_most_ioctls(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	MUST(!seccomp_rule_add(filter, SCMP_ACT_KILL_PROCESS, SYS_ioctl, 1,
			       SCMP_A0(SCMP_CMP_GT, 2)));
	MUST(!seccomp_load(filter));
}

/* With the descriptor of the device among those that it closes. */
static void enter_jail(void)
{
	for (int fd = 50; fd < 100; fd++)
		close(fd);
	MUST(!chroot("/sys/kernel") && !chdir("/"));
}

static void (*confine)(void), (*work)(void);

static void confine_and_work(void)
{
	confine();
	raise(SIGSTOP);
	work();
}

FIXTURE(sandbox) {
	struct watch watch;
};

FIXTURE_VARIANT(sandbox) {
	uint64_t config;
	bool system_wide;
};

FIXTURE_VARIANT_ADD(sandbox, buffered) { BUFFERED, false };
FIXTURE_VARIANT_ADD(sandbox, direct) { PERFMARK_EVENT_MARK, false };
FIXTURE_VARIANT_ADD(sandbox, system_wide) { BUFFERED, true };

FIXTURE_SETUP(sandbox)
{
	self->watch = (struct watch) {
		.config = variant->config,
		.pid = variant->system_wide ? EVERYONE : 0,
		.inherit = !variant->system_wide,
		.pages = 256,
	};
}

FIXTURE_TEARDOWN(sandbox)
{
	watch_close(&self->watch);
}

/* Attaches to a program that is confined already. Returns the marks that it accounts for. */
static uint64_t attach(struct watch *watch, void (*confinement)(void), void (*marking)(void))
{
	struct child child;

	confine = confinement;
	work = marking;
	child = child_hold(confine_and_work);
	child_release(&child);
	MUST(waitpid(child.pid, NULL, WUNTRACED) == child.pid);

	watch_close(watch);
	if (watch->pid != EVERYONE)
		watch->pid = child.pid;
	MUST(!watch_open(watch) && !kill(child.pid, SIGCONT));
	MUST(!child_finish(&child));
	return watch_collect(watch) + watch_lost(watch);
}

TEST_F(sandbox, a_confined_program_lives_and_its_marks_arrive_or_count_as_lost)
{
	static void (*const confinements[])(void) = {
		kill_on_ioctl, kill_on_mmap, kill_on_all_of_ours, trap_on_ioctl, pretend,
		kill_on_most_ioctls, enter_jail,
	};

	for (size_t i = 0; i < ARRAY_SIZE(confinements); i++)
		EXPECT_EQ(NR_MARKS, attach(&self->watch, confinements[i], make_marks));
}

TEST_F(sandbox, so_does_a_thread_that_it_starts)
{
	EXPECT_EQ(NR_MARKS, attach(&self->watch, kill_on_all_of_ours, make_marks_in_a_thread));
}

static void make_marks_in_a_child(void)
{
	MUST(!child_run(make_marks));
}

static void make_marks_in_a_clone(bool confine_it)
{
	/* Without libc's fork handlers. */
	pid_t pid = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
	int status;

	if (!pid) {
		if (confine_it)
			kill_on_all_of_ours();
		make_marks();
		_exit(0);
	}
	MUST(waitpid(pid, &status, 0) == pid && !status);
}

static void make_marks_in_a_plain_clone(void)
{
	make_marks_in_a_clone(false);
}

static void make_marks_in_a_confined_clone(void)
{
	make_marks_in_a_clone(true);
}

static void make_marks_after_exec(void)
{
	execle("/proc/self/exe", "sandbox", NULL, (char *[]) { RERUN "=1", NULL });
	MUST(false);
}

static void make_marks_after_fork_and_exec(void)
{
	MUST(!child_run(make_marks_after_exec));
}

static void do_nothing(void)
{
}

TEST_F(sandbox, so_do_its_children_however_they_are_made)
{
	EXPECT_EQ(NR_MARKS, attach(&self->watch, kill_on_all_of_ours, make_marks_in_a_child));
	EXPECT_EQ(NR_MARKS, attach(&self->watch, kill_on_all_of_ours, make_marks_in_a_plain_clone));
	EXPECT_EQ(NR_MARKS, attach(&self->watch, do_nothing, make_marks_in_a_confined_clone));
	EXPECT_EQ(NR_MARKS, attach(&self->watch, kill_on_ioctl, make_marks_after_exec));
	EXPECT_EQ(NR_MARKS, attach(&self->watch, kill_on_ioctl, make_marks_after_fork_and_exec));
	EXPECT_EQ(NR_MARKS, attach(&self->watch, fail_on_ioctl, make_marks_after_exec));
}

static void kill_on_ptrace(void)
{
	KILL_ON(SYS_ptrace);
}

/* As a container's does. */
static void refuse_one_ioctl(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	MUST(!seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SYS_ioctl, 1,
			       SCMP_A1(SCMP_CMP_EQ, 0x5412)));
	MUST(!seccomp_load(filter));
}

TEST_F(sandbox, a_harmless_filter_or_one_from_before_the_library_costs_no_marks)
{
	self->watch.pages = 1024;
	EXPECT_EQ(NR_MARKS, attach(&self->watch, kill_on_ptrace, make_marks_in_a_child));
	EXPECT_EQ(0, watch_lost(&self->watch));
	EXPECT_EQ(NR_MARKS, attach(&self->watch, refuse_one_ioctl, make_marks_after_exec));
	EXPECT_EQ(0, watch_lost(&self->watch));
}

TEST(a_buffer_is_emptied_for_a_program_that_may_not_flush_it)
{
	struct watch watch = { .config = BUFFERED };

	EXPECT_EQ(NR_MARKS, attach(&watch, kill_on_ioctl, make_marks_slowly));
	EXPECT_EQ(0, watch_lost(&watch));
}

TEST(lost_marks_leave_a_gap_in_their_place)
{
	struct watch watch = { .config = BUFFERED, .pages = 256 };

	ASSERT_EQ(NR_MARKS, attach(&watch, kill_on_ioctl, make_marks));
	for (size_t i = 0; i < watch.nr_marks; i++)
		ASSERT_EQ(watch.marks[i].type == PERFMARK_TYPE_BEGIN, !(watch.marks[i].seq % 3));
}

static void mark_in_strict_mode(void)
{
	MUST(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
	make_marks();
	syscall(SYS_exit, 0);
}

TEST(strict_mode_forbids_everything)
{
	struct watch watch = { .config = BUFFERED };

	EXPECT_EQ(NR_MARKS, attach(&watch, do_nothing, mark_in_strict_mode));
}

static void call_for_the_module(void)
{
	struct perfmark_clocks now = { .size = sizeof(now) };

	MUST(perfmark_gate_open(0, PERFMARK_THREAD) == -ENOTCONN);
	MUST(perfmark_send(getppid(), 1, 0, "", 1) == -ENOTCONN);
	MUST(!perfmark_clock_read(&now) && now.raw_ns && !now.flags);
	MUST(!perfmark_clock_sync(NULL) && !perfmark_write_weighted(1, 0, "", 1));
}

TEST(calls_that_need_the_module_say_so)
{
	struct watch watch = { .config = BUFFERED };

	EXPECT_EQ(2, attach(&watch, kill_on_ioctl, call_for_the_module));
}

static void run_switched_off(void)
{
	KILL_ON(SYS_ioctl, SYS_openat, SYS_fcntl, SYS_fstat, SYS_newfstatat, SYS_close,
		SYS_clock_gettime, SYS_perf_event_open, SYS_getpid, SYS_write);
	execle("/proc/self/exe", "sandbox", NULL,
	       (char *[]) { RERUN "=1", "PERFMARK=off", "PERFMARK_EVENTS=page-faults", NULL });
	MUST(false);
}

TEST(perfmark_off_makes_no_mark_and_no_system_call)
{
	struct watch watch = { .config = BUFFERED };

	EXPECT_EQ(0, attach(&watch, do_nothing, run_switched_off));
}

int main(int argc, char **argv)
{
	if (!getenv(RERUN))
		return test_harness_run(argc, argv);

	make_marks();
	if (getenv("PERFMARK")) {
		MUST(perfmark_connect() == -ECANCELED && !perfmark_enabled());
		MUST(perfmark_counters_open("page-faults", NULL) == -ECANCELED);
		MUST(!perfmark_gate_open(0, PERFMARK_THREAD) && !perfmark_prepare_thread());
	}
	return 0;
}
