// SPDX-License-Identifier: MIT
/*
 * Usage: lives MODE [ARGUMENT]
 *
 * Marks through each of the turns that a program's life can take. main() has the modes.
 */
#include <dlfcn.h>
#include <err.h>
#include <perfmark.h>
#include <pthread.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

/* build-flags: -lseccomp */

#define MUST(condition) ((condition) ? (void)0 : err(1, "%s", #condition))

static char *argument;

/* The ids tell a test whether the recording has the right ones. */
static void say(const char *word)
{
	MUST(!perfmark_printf("%s %ld/%ld", word, syscall(SYS_getpid), syscall(SYS_gettid)));
}

static void await(pid_t pid)
{
	int status;

	MUST(waitpid(pid, &status, 0) == pid && !status);
}

static void *say_thread(void *unused)
{
	say("thread");
	return unused;
}

static void run_thread(void *(*function)(void *))
{
	pthread_t thread;

	MUST(!pthread_create(&thread, NULL, function, NULL) && !pthread_join(thread, NULL));
}

static void hello(void)
{
	say(argument);
}

/* A child by each way of making one, and then this process by exec(). */
static void family(void)
{
	pid_t pid;

	say("main");
	run_thread(say_thread);
	for (int way = 0; way < 2; way++) {
		pid = way ? (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork();
		if (!pid) {
			say(way ? "clone" : "fork");
			_exit(0);
		}
		await(pid);
	}
	if (!fork()) {
		closefrom(3);
		execle("/proc/self/exe", "lives", "hello", "clean", NULL, (char *[]) { NULL });
	}
	MUST(wait(NULL) > 0);
	execl("/proc/self/exe", "lives", "hello", "exec", NULL);
}

static void die(void)
{
	for (int i = 0; i < 3000; i++)
		MUST(!perfmark_counter("last", i));
	raise((int)strtol(argument, NULL, 10));
}

static volatile sig_atomic_t nr_signals;

static void on_alarm(int signal __attribute__((unused)))
{
	MUST(!perfmark_counter("handler", nr_signals++));
}

/* Prints how many marks it has made. */
static void interrupted(void)
{
	const struct itimerval every = { .it_interval.tv_usec = 500, .it_value.tv_usec = 500 };
	long made = 0;

	sigaction(SIGALRM, &(struct sigaction) { .sa_handler = on_alarm }, NULL);
	setitimer(ITIMER_REAL, &every, NULL);
	for (; nr_signals < 20 && made < 20000; made++)
		MUST(!perfmark_counter("main", made));
	signal(SIGALRM, SIG_IGN);
	fprintf(stderr, "%ld\n", made + nr_signals);
}

static void *make_spans(void *unused)
{
	for (int i = 0; i < 2000; i++)
		MUST(!perfmark_begin("request") && !perfmark_end());
	return unused;
}

static void sandboxed(void)
{
	static const int calls[] = {
		SYS_ioctl, SYS_openat, SYS_fcntl, SYS_getpid, SYS_gettid, SYS_newfstatat, SYS_fstat,
	};
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	pid_t pid;

	for (size_t i = 0; i < sizeof(calls) / sizeof(*calls); i++)
		MUST(!seccomp_rule_add(filter, SCMP_ACT_KILL_PROCESS, calls[i], 0));
	MUST(!seccomp_load(filter));
	make_spans(NULL);
	run_thread(make_spans);
	pid = fork();
	if (!pid)
		_exit(!!make_spans(NULL));
	await(pid);
}

static int count_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	int count = 0, c;

	while ((c = getc(maps)) != EOF)
		count += c == '\n';
	fclose(maps);
	return count;
}

/* Each request loads the plug-in, and the later ones must leave no more behind. */
static void host(void)
{
	int mappings = 0;

	for (int i = 0; i < 20; i++) {
		void *plugin;

		PERFMARK_SCOPE("request");
		plugin = dlopen(argument, RTLD_NOW);
		MUST(plugin);
		((void (*)(void))dlsym(plugin, "work"))();
		MUST(!dlclose(plugin));
		mappings = i < 3 ? count_mappings() : mappings;
	}
	MUST(count_mappings() <= mappings);
}

/* For each line of input: whether anyone listens after a burst of marks. */
static void obey(void)
{
	char line[16];

	while (fgets(line, sizeof(line), stdin)) {
		make_spans(NULL);
		printf("%d\n", perfmark_enabled());
		fflush(stdout);
	}
}

/* The first process of a namespace of pids and of time marks between this one's marks. */
static void contained(void)
{
	FILE *offsets;
	pid_t pid;

	say("outside");
	MUST(!unshare(CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWTIME));
	offsets = fopen("/proc/self/timens_offsets", "w");
	MUST(offsets && fputs("monotonic 100000 0\n", offsets) >= 0 && !fclose(offsets));
	pid = fork();
	if (!pid)
		execl("/proc/self/exe", "lives", "linger", NULL);
	fprintf(stderr, "%d\n", pid);
	await(pid);
	say("outside");
}

static void linger(void)
{
	PERFMARK_SCOPE("inside");
	usleep(500000);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{ "hello", hello }, { "family", family }, { "die", die },
		{ "interrupted", interrupted }, { "sandboxed", sandboxed }, { "host", host },
		{ "obey", obey }, { "contained", contained }, { "linger", linger },
	};

	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (!strcmp(argv[1], modes[i].name)) {
			argument = argv[2];
			modes[i].run();
			return 0;
		}
	}
	errx(2, "unknown mode");
}
