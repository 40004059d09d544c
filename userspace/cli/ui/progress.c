// SPDX-License-Identifier: MIT
#include "cli.h"
#include "progress.h"

#define FIRST_DELAY_MS 500
#define INTERVAL_MS 100

static int shown_width;

void progress_show(const char *what, int percent)
{
	static uint64_t due_ms;
	uint64_t now = pm_now(CLOCK_MONOTONIC_COARSE) / NSEC_PER_MSEC;
	char amount[16] = "...";

	if (!what) {
		progress_clear();
		return;
	}
	due_ms = due_ms ?: now + FIRST_DELAY_MS;
	if (now < due_ms)
		return;
	due_ms = now + INTERVAL_MS;
	if (!isatty(STDERR_FILENO))
		return;
	if (percent >= 0)
		snprintf(amount, sizeof(amount), " %3d%%", percent);
	progress_clear();
	shown_width = fprintf(stderr, "perfmark %s: %s%s", cli_command, what, amount);
}

void progress_clear(void)
{
	if (shown_width > 0)
		fprintf(stderr, "\r%*s\r", shown_width, "");
	shown_width = 0;
}
