// SPDX-License-Identifier: MIT
/*
 * Reads lines of "CASE COUNT ROUNDS", and answers each with the nanoseconds of the
 * fastest round and the events of all. It stays alive under its recorder, so the
 * workers of several recorders can take turns.
 */

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "worker.h"

void require(bool ok, const char *what)
{
	if (!ok)
		err(1, "%s", what);
}

int open_once(int *fd, const char *variable, int flags)
{
	if (*fd < 0) {
		const char *path = getenv(variable);

		if (!path)
			errx(1, "%s is not set", variable);
		*fd = open(path, flags);
		require(*fd >= 0, path);
	}
	return *fd;
}

static const struct bench_case *find_case(const char *name)
{
	static const struct bench_case *const tables[] = {
		mark_cases, thread_cases, counting_cases, NULL
	};

	for (const struct bench_case *const *table = tables; *table; table++)
		for (const struct bench_case *one = *table; one->name; one++)
			if (!strcmp(one->name, name))
				return one;
	errx(2, "no case is called %s", name);
}

static void take_turn(const struct bench_case *what, unsigned int count, unsigned int rounds)
{
	double fastest = INFINITY;
	uint64_t events = 0;

	while (rounds--) {
		struct round round = { .count = count };

		what->run(&round);
		events += round.events;
		if (round.ns < fastest)
			fastest = round.ns;
	}
	printf("%.4f %" PRIu64 "\n", fastest, events);
}

int main(void)
{
	char line[80];

	setlinebuf(stdout);
	while (fgets(line, sizeof(line), stdin) && strcmp(line, "quit\n") != 0) {
		char *rest = line, *name = strsep(&rest, " ");
		unsigned int count = rest ? strtoul(rest, &rest, 10) : 0;
		unsigned int rounds = rest ? strtoul(rest, NULL, 10) : 0;

		if (!count || !rounds)
			errx(2, "a request is a case, a count and a number of rounds");
		take_turn(find_case(name), count, rounds);
	}
	return 0;
}
