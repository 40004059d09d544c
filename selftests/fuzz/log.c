// SPDX-License-Identifier: MIT
/* A log file. Its first byte chooses the options; a first line that begins with % is its format. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analysis/logs/log.h"

static volatile uint64_t sink;

static struct pm_log_options choose_options(uint8_t choice)
{
	static const int clocks[] = {
		PM_LOG_ANY_CLOCK, PERFMARK_CLOCK_REAL, PERFMARK_CLOCK_MONO, PERFMARK_CLOCK_NAMED
	};
	static const char *const zones[] = { "UTC", "-09:30", NULL, "CET-1CEST,M3.5.0,M10.5.0/3" };
	static const int64_t times[] = { 1766653091000000000, 5000000000, INT64_MAX, INT64_MIN };

	return (struct pm_log_options){
		.clock = clocks[choice & 3],
		.zone = zones[choice >> 2 & 3],
		.near_ns = times[choice >> 4 & 3],
		.unit_ns = choice & 64 ? NSEC_PER_SEC : 0,
		.key = choice & 128 ? "at" : NULL,
	};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pm_log_options options = choose_options(size ? *data : 0);
	int fd = memfd_create("log", 0);
	struct pm_error error = {};
	struct pm_log_line line;
	uint64_t number = 0;
	struct pm_log *log;
	char format[64] = "";

	memcpy(format, data, pm_min(size, sizeof(format) - 1));
	*strchrnul(format + 1, '\n') = '\0';
	options.format = format[1] == '%' ? format + 1 : NULL;
	if (pm_write_all(fd, data + !!size, size - !!size) || lseek(fd, 0, SEEK_SET))
		abort();
	if (pm_log_open(fd, &options, &error, &log) && !error.text[0])
		abort();
	while (log && pm_log_next(log, &line) > 0) {
		if (!line.size || line.size > PM_LOG_MAX_LINE || line.number < number ||
		    line.resolution_ns < 1)
			abort();
		number = line.number;
		sink += line.text[line.size - 1];
	}
	pm_log_close(log);
	close(fd);
	return 0;
}
