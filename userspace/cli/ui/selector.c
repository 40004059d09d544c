// SPDX-License-Identifier: MIT
#include "base/strbuf.h"
#include "cli.h"
#include "recording.h"
#include "selector.h"

#define FEW_SAMPLES 100

void selector_take_limit(const struct cli_option *option, const char *text)
{
	struct pm_selector *selector = option->context;
	bool has_p = text[0] == 'p' || text[0] == 'P';
	double percent;
	char *end;

	if (!has_p && !strchr(text, '%')) {
		selector->has_time = true;
		selector->longer_than_ns = cli_parse_duration("--longer-than", text);
		return;
	}
	percent = strtod(text + has_p, &end);
	if (strcmp(end, has_p ? "" : "%") || !(percent >= 0.0001 && percent < 100))
		cli_usage_error("--longer-than takes a percentile above 0 and below 100, such as p99.9, not '%s'",
				text);
	selector->percentile = llround(percent * 10000);
}

void selector_take_name(const struct cli_option *option, const char *text)
{
	if (pm_selector_add_name(option->context, text))
		exit(cli_error("out of memory"));
}

void selector_take_between(const struct cli_option *option, const char *text)
{
	struct pm_selector *selector = option->context;

	if (selector->between)
		cli_usage_error("--between may be given once; its name may be a glob");
	selector->between = text;
	selector_take_name(option, text);
}

void selector_take_time(const struct cli_option *option, const char *text)
{
	*(struct pm_selector_time *)option->context = (struct pm_selector_time){
		cli_parse_duration(*option->name == 's' ? "--since" : "--until", text + (*text == '+')),
		.is_set = true, .is_relative = *text == '+',
	};
}

void selector_take_condition(const struct cli_option *option, const char *text)
{
	const char *operand = NULL;
	int err = pm_selector_add_condition(option->context, text, &operand);

	if (err == -EINVAL)
		cli_usage_error("--where takes KEY=VALUE, or !=, <, <=, > or >= in place of =, not '%s'",
				text);
	if (err == -EDOM)
		cli_usage_error("--where: only numbers can be less or greater, not '%s'",
				operand);
	if (err)
		exit(cli_error("out of memory"));
}

static int complain(const struct pm_selector *selector, const struct pm_recording *recording)
{
	void **names PM_FREE = pm_dict_sorted(&selector->other_names, pm_dict_by_key);
	const char *path = recording->next ? "the recordings" : recording_name(recording->path);
	struct strbuf list PM_FREE = {};

	for (size_t i = 0; names && names[i]; i++) {
		const struct pm_dict_entry *name = names[i];

		strbuf_addf(&list, "%s'", i ? ", " : "");
		strbuf_add_escaped(&list, name->key, pm_min(name->key_size, 100), ESCAPE_TERMINAL);
		strbuf_addf(&list, "'%s", i == PM_MAX_SUGGESTIONS ? " and maybe more" : "");
	}
	if (selector->between)
		cli_error("%s: no thread has two marks named '%s'; perfmark report --show marks lists the texts that repeat",
			  path, selector->between);
	else if (list.size)
		cli_error("%s: no span matches '%s'; it has %s", path, selector->names[0].text,
			  list.at);
	else if (!recording_report(recording) && !recording_advise(recording))
		cli_error("%s: it has no spans to choose from", path);
	return EXIT_FAILURE;
}

int selector_choose(struct pm_selector *selector, struct pm_recording *recording)
{
	int err = pm_selector_choose(selector, recording);

	if (err)
		return recording_failed(recording, err);
	if (!selector->nr_named)
		return complain(selector, recording);
	if (!selector->nr_chosen)
		cli_warn("none of %" PRIu64 " span%s meets the conditions", selector->nr_named,
			 cli_plural(selector->nr_named));
	return 0;
}

int spans_report(const struct pm_recording *recording)
{
	const struct pm_left_out *left_out = &recording->left_out;

	if (left_out->unplaced)
		cli_warn("%" PRIu64 " span%s on tracks left out: %s", left_out->unplaced,
			 cli_plural(left_out->unplaced),
			 perfmark_correlator_error(recording->correlator));
	if (left_out->evicted)
		cli_warn("%" PRIu64 " span%s cut off early: over %d deep, or over %d MB open",
			 left_out->evicted, cli_plural(left_out->evicted), PM_SPANS_MAX_DEPTH,
			 PM_SPANS_BUDGET >> 20);
	if (left_out->args)
		cli_warn("%" PRIu64 " argument%s dropped: a span keeps %d", left_out->args,
			 cli_plural(left_out->args), PM_SPAN_MAX_ARGS);
	return recording_report(recording);
}

void spans_advise_on_samples(const struct pm_pass *pass, uint64_t count)
{
	const struct pm_roles *roles = &pass->spans.sleeps.roles;

	if (!pm_roles_have(roles, PM_ROLE_PROFILE))
		cli_note("the recording has no CPU samples; perfmark record takes them");
	else if (count < FEW_SAMPLES)
		cli_note("only %u CPU sample%s, too few to trust; record for longer, sample faster (-F 20000) or choose more spans%s",
			 (unsigned int)count, cli_plural(count),
			 pm_roles_have_sleeps(roles) ? "" : "; if they wait, record with --sleep");
}
