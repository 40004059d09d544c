// SPDX-License-Identifier: MIT
/* What the keeper has to say: words as things happen, and the windows at the end. */
#include <sys/socket.h>

#include "keeper.h"

#define MAX_FAULTS 128

static const struct trigger_session *to;
static bool incomplete;

void report_start(const struct trigger_session *session)
{
	to = session;
}

static bool is_news(const struct trigger *trigger, const char *format)
{
	static const void *said[MAX_FAULTS][2];
	static unsigned int nr;

	for (unsigned int i = 0; i < nr; i++)
		if (said[i][0] == trigger && said[i][1] == format)
			return false;
	if (nr == MAX_FAULTS)
		return false;
	said[nr][0] = trigger;
	said[nr++][1] = format;
	return true;
}

void report_fault(const struct trigger *trigger, const char *format, ...)
{
	char text[800];
	va_list args;

	incomplete = true;
	if (!is_news(trigger, format))
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	to->tell("%s%s%s", trigger ? trigger->text : "", trigger ? " " : "", text);
}

void report_note(const struct trigger *trigger, const char *text, const char *advice)
{
	to->tell("%s %s%s", trigger->text, text, advice);
}

void report_windows(unsigned int index, const struct pmc_sample *sample)
{
	struct keeper_message message = { .index = index, .sample = *sample };

	if (!to->plan->events)
		return;
	if (sample->total)
		memcpy(message.total, sample->total, to->plan->events->nr * sizeof(*sample->total));
	send(to->control, &message, sizeof(message), MSG_NOSIGNAL);
}

void report_end(bool stays)
{
	struct keeper_message last = { .is_last = true, .incomplete = incomplete, .stays = stays };

	send(to->control, &last, sizeof(last), MSG_NOSIGNAL);
}
