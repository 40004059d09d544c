// SPDX-License-Identifier: MIT
/* A program that has several copies of the library, and loads and unloads them. */
#include <dlfcn.h>
#include <fcntl.h>
#include <perfmark.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "kselftest_harness.h"
#include "watch.h"

static void (*work)(void);

/* Returns the path of a file that the dynamic linker takes for another plug-in. */
static const char *copy_plugin(void)
{
	static char path[4096];
	int from, to = memfd_create("plugin", 0);

	snprintf(path, sizeof(path), "%s/plugin", getenv("PERFMARK_PROGS"));
	from = open(path, O_RDONLY);
	MUST(from >= 0 && sendfile(to, from, NULL, 1 << 30) > 0 && !close(from));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", to);
	return path;
}

static void *load(const char *path)
{
	void *handle = dlopen(path, RTLD_NOW);

	if (!handle)
		printf("# %s\n", dlerror());
	MUST(handle);
	work = dlsym(handle, "work");
	return handle;
}

FIXTURE(copies) {
	struct watch watch;
};

FIXTURE_VARIANT(copies) {
	uint64_t config;
};

FIXTURE_VARIANT_ADD(copies, direct) { PERFMARK_EVENT_MARK };
FIXTURE_VARIANT_ADD(copies, buffered) { BUFFERED };

FIXTURE_SETUP(copies)
{
	self->watch = (struct watch) { .config = variant->config, .inherit = true };
	ASSERT_EQ(0, watch_open(&self->watch));
}

FIXTURE_TEARDOWN(copies)
{
	watch_close(&self->watch);
}

static size_t finish(struct watch *watch)
{
	watch_ioctl(watch, PERF_EVENT_IOC_DISABLE);
	return watch_collect(watch);
}

TEST_F(copies, spans_nest_across_them)
{
	for (int i = 0; i < 20; i++) {
		ASSERT_EQ(0, perfmark_begin("request"));
		load(copy_plugin());
		work();
		ASSERT_EQ(0, perfmark_end());
	}

	ASSERT_EQ(80, finish(&self->watch));
	for (uint32_t i = 0; i < 20; i++) {
		const struct seen *marks = &self->watch.marks[4 * i];
		const struct perfmark_span_begin *outer = (void *)marks[0].data;
		const struct perfmark_span_begin *inner = (void *)marks[1].data;

		EXPECT_EQ(1, outer->depth);
		EXPECT_EQ(2, inner->depth);
		EXPECT_EQ(2 * i + 1, outer->id);
		EXPECT_EQ(2 * i + 2, inner->id);
		EXPECT_EQ(inner->id, ((struct perfmark_span_end *)marks[2].data)->id);
		EXPECT_EQ(outer->id, ((struct perfmark_span_end *)marks[3].data)->id);
	}
}

struct holdings {
	int descriptors;
	long pages;
};

static struct holdings holdings(void)
{
	FILE *statm = fopen("/proc/self/statm", "r");
	struct holdings held = {};
	char text[128];

	MUST(statm && fgets(text, sizeof(text), statm) && !fclose(statm));
	held.pages = strtol(text, NULL, 10);
	for (int fd = 0; fd < 200; fd++)
		held.descriptors += fcntl(fd, F_GETFD) >= 0;
	return held;
}

static pthread_barrier_t barrier;

static void *work_when_told(void *unused __attribute__((unused)))
{
	for (;;) {
		pthread_barrier_wait(&barrier);
		work();
		pthread_barrier_wait(&barrier);
	}
	return NULL;
}

static void load_and_unload(const char *path, int times, bool threaded)
{
	while (times--) {
		void *handle = load(path);

		work();
		for (int i = 0; threaded && i < 2; i++)
			pthread_barrier_wait(&barrier);
		MUST(!dlclose(handle));
	}
}

TEST_F(copies, unloading_loses_no_mark_and_leaks_nothing)
{
	const char *path = copy_plugin();
	int descriptors = holdings().descriptors;
	struct holdings before, after;
	pthread_t thread;

	pthread_barrier_init(&barrier, NULL, 2);
	ASSERT_EQ(0, pthread_create(&thread, NULL, work_when_told, NULL));
	load_and_unload(path, 3, true);
	before = holdings();
	load_and_unload(path, 27, true);
	after = holdings();

	EXPECT_EQ(descriptors, after.descriptors);
	EXPECT_EQ(before.pages, after.pages);
	EXPECT_EQ(120, finish(&self->watch));
}

TEST(unloading_a_copy_that_counts_leaks_nothing)
{
	const char *path = copy_plugin();
	struct holdings before, after;

	setenv("PERFMARK_EVENTS", "page-faults", 1);
	setenv("PERFMARK_OUTPUT", "/dev/null", 1);
	load_and_unload(path, 3, false);
	before = holdings();
	load_and_unload(path, 10, false);
	after = holdings();
	EXPECT_EQ(before.descriptors, after.descriptors);
	EXPECT_EQ(before.pages, after.pages);
}

TEST_HARNESS_MAIN
