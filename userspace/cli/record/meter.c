// SPDX-License-Identifier: MIT
/*
 * The command writes to the same terminal. So the meter keeps to the right end of the
 * cursor's line and puts the cursor back, and stays away from a full-screen program.
 */
#include <ftw.h>
#include <termios.h>

#include "base/util.h"
#include "meter.h"

static int shown_width;
static uint64_t total_size;

static bool may_draw(void)
{
	struct termios modes;
	pid_t foreground;

	if (tcgetattr(STDERR_FILENO, &modes) || !(modes.c_lflag & ICANON))
		return false;
	foreground = tcgetpgrp(STDERR_FILENO);
	return (foreground < 0 || foreground == getpgrp()) && strcmp(getenv("TERM") ?: "", "dumb");
}

static void draw(const char *text)
{
	shown_width = (int)pm_max(shown_width, strlen(text));
	dprintf(STDERR_FILENO, "\0337\033[999C\033[%dD%*s\0338", shown_width, shown_width, text);
}

static int add_size(const char *path, const struct stat *status, int type)
{
	(void)path;
	total_size += type == FTW_F ? status->st_size : 0;
	return 0;
}

void meter_show(uint64_t elapsed_ns, const char *path)
{
	static unsigned int shown_seconds;
	unsigned int seconds = elapsed_ns / NSEC_PER_SEC;
	char text[64], size[32] = "";

	if (seconds == shown_seconds)
		return;
	shown_seconds = seconds;
	if (!may_draw())
		return;
	total_size = 0;
	if (path && !ftw(path, add_size, 4))
		snprintf(size, sizeof(size), ", %.1f MB", (double)total_size / (1 << 20));
	snprintf(text, sizeof(text), "[recording: %u s%s]", seconds, size);
	draw(text);
}

void meter_clear(void)
{
	if (shown_width && may_draw())
		draw("");
	shown_width = 0;
}
