// SPDX-License-Identifier: MIT
#include <sys/epoll.h>

#include "base/timens.h"
#include "keeper.h"

static int epoll_fd = -1;

uint64_t keeper_now(void)
{
	static struct perfmark_timens ours;
	static bool is_known;

	if (!is_known)
		ours = pm_own_timens();
	is_known = true;
	return pm_now(CLOCK_MONOTONIC_RAW) - ours.mono_ns;
}

int loop_add(struct source *source)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = source };

	if (epoll_fd < 0)
		epoll_fd = epoll_create1(0);
	if (!epoll_ctl(epoll_fd, EPOLL_CTL_ADD, source->fd, &event))
		return 0;
	report_fault(NULL, "cannot wait for hits: %m");
	return -EIO;
}

void loop_serve(const struct trigger_plan *plan)
{
	struct epoll_event event;

	if (epoll_wait(epoll_fd, &event, 1, -1) == 1)
		((struct source *)event.data.ptr)->ready(plan, event.data.ptr);
}
