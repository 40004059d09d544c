// SPDX-License-Identifier: MIT
/* What the keeper has to say: words as things happen, and the windows at the end. */
#include <sys/socket.h>

#include "keeper.h"

#define MAX_FAULTS 128

static const struct trigger_session *to;
static bool incomplete;
static char names[TRIGGER_MAX][TRIGGER_MAX_TEXT];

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

static void tell(const struct trigger *trigger, const char *text, const char *advice)
{
	to->tell("%s%s%s%s", trigger ? trigger->text : "", trigger ? " " : "", text, advice);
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
	tell(trigger, text, "");
}

void report_note(const struct trigger *trigger, const char *text, const char *advice)
{
	if (is_news(trigger, text))
		tell(trigger, text, advice);
}

const char *report_name(unsigned int index)
{
	return *names[index] ? names[index] : to->plan->list.at[index].text;
}

void report_twin(unsigned int index, const char *function)
{
	const struct trigger *trigger = &to->plan->list.at[index];
	char name[TRIGGER_MAX_TEXT];

	report_note(trigger, "shares its code with another function, whose calls count too: ", function);
	if (!strstr(report_name(index), function) &&
	    snprintf(name, sizeof(name), "%s or %s", report_name(index), function) < (int)sizeof(name))
		strcpy(names[index], name);
}

void report_windows(unsigned int index, const struct pmc_sample *sample)
{
	struct keeper_message message = { .sample = *sample };

	if (!to->plan->events)
		return;
	strcpy(message.name, report_name(index));
	if (sample->total)
		memcpy(message.total, sample->total, to->plan->events->nr * sizeof(*sample->total));
	send(to->control, &message, sizeof(message), MSG_NOSIGNAL);
}

void report_end(bool stays)
{
	struct keeper_message last = { .is_last = true, .incomplete = incomplete, .stays = stays };

	send(to->control, &last, sizeof(last), MSG_NOSIGNAL);
}
