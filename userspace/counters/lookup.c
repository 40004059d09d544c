// SPDX-License-Identifier: MIT
/* What all the ways of looking up an event's name share. */
#include "event.h"

void pmc_unavailable(struct pmc_event *event, int err, const char *format, ...)
{
	va_list args;

	event->error = err;
	va_start(args, format);
	vsnprintf(event->reason, sizeof(event->reason), format, args);
	va_end(args);
}

bool pmc_parse_number(const char *text, int base, uint64_t *value)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, base);
	return isxdigit((unsigned char)*text) && !*end && !errno;
}

int pmc_read_line(char *line, size_t size, const char *format, ...)
{
	char path[PATH_MAX];
	ssize_t length;
	va_list args;
	int fd;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	line[0] = '\0';
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	length = read(fd, line, size - 1);
	close(fd);
	if (length < 0)
		return -EIO;
	line[length] = '\0';
	line[strcspn(line, "\n")] = '\0';
	return 0;
}

int pmc_paranoia(void)
{
	char level[16];

	pmc_read_line(level, sizeof(level), "/proc/sys/kernel/perf_event_paranoid");
	return (int)strtol(level, NULL, 10);
}
