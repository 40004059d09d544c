// SPDX-License-Identifier: MIT
/* build-arch: arm64 */
/*
 * Usage: mark_cost span|printf|payload|nothing
 *
 * Prints a mark's instructions in user space and in all, drain and loop included, and the
 * number of marks. The round with the fewest counts, since the others had interrupts.
 */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <linux/perfmark.h>
#include <perfmark.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define COUNT	2000
#define ROUNDS	8

static const char *volatile peer_name = "10.0.0.17";

static __attribute__((noinline)) void mark(char what, int device)
{
	for (int i = 0; what == 's' && i < COUNT / 2; i++) {
		perfmark_begin("parse_request");
		perfmark_end();
	}
	for (int i = 0; what == 'r' && i < COUNT; i++)
		perfmark_printf("request %d from %s took %.2f ms", i, peer_name, i * 0.25);
	for (uint64_t i = 0; what == 'a' && i < COUNT; i++)
		perfmark_write(256, (uint64_t[]) { i, i + 1, i + 2, i + 3 }, 32);
	for (int i = 0; what == 'o' && i < COUNT; i++)
		ioctl(device, PERFMARK_IOC_FLUSH, NULL);
}

static double fewest(char what, int is_user, int device)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr), .config = PERF_COUNT_HW_INSTRUCTIONS, .exclude_kernel = is_user,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	uint64_t before, after, least = UINT64_MAX;

	for (int i = 0; i < ROUNDS && read(fd, &before, sizeof(before)) > 0; i++) {
		mark(what, device);
		ioctl(device, PERFMARK_IOC_FLUSH, NULL);
		if (read(fd, &after, sizeof(after)) > 0 && after - before < least)
			least = after - before;
	}
	close(fd);
	return (double)least / COUNT;
}

int main(int argc, char **argv)
{
	int device = open(PERFMARK_DEVICE, O_WRONLY);
	char what = argc < 2 || *argv[1] == 's' ? 's' : argv[1][1];
	double user = fewest(what, 1, device);

	printf("%.0f %.1f %d\n", user, fewest(what, 0, device), 2 * ROUNDS * COUNT);
	return 0;
}
