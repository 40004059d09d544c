// SPDX-License-Identifier: MIT
/* Events that a PMU describes in sysfs: PMU/ALIAS,TERM=VALUE/. */
#include <dirent.h>

#include "event.h"

const char *pmc_pmu_directory = "/sys/bus/event_source/devices";

/* Reads the first line of a PMU's file into the array @line. */
#define read_pmu(line, pmu, file, ...) \
	pmc_read_line(line, sizeof(line), "%s/%s/" file, pmc_pmu_directory, pmu, ##__VA_ARGS__)

static bool has_file(const char *pmu, const char *name)
{
	char line[8];

	return !read_pmu(line, pmu, "%s", name);
}

static uint64_t *config_word(struct pmc_event *event, const char *name)
{
	static const char *const names[] = { "config", "config1", "config2" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(name, names[i]))
			return &event->config[i];
	return NULL;
}

/* Spreads @value over the bits of a format such as "config:0-7,32-35". */
static int deposit(struct pmc_event *event, char *format, uint64_t value)
{
	uint64_t *word = config_word(event, strsep(&format, ":"));

	if (!word || !format)
		return -EOPNOTSUPP;
	while (format) {
		char *range = strsep(&format, ",");
		unsigned long low = strtoul(range, &range, 10);
		unsigned long high = *range == '-' ? strtoul(range + 1, NULL, 10) : low;

		if (high > 63)
			return -EOPNOTSUPP;
		for (unsigned long bit = low; bit <= high; bit++, value >>= 1)
			*word = (*word & ~(1ULL << bit)) | (value & 1) << bit;
	}
	return value ? -ERANGE : 0;
}

/* -ENOENT, without words, if the PMU has no such field. */
static int set_field(struct pmc_event *event, const char *pmu, const char *key, const char *text,
		     struct pm_error *error)
{
	char format[128];
	uint64_t value = 1;
	int err;

	if (config_word(event, key))
		snprintf(format, sizeof(format), "%s:0-63", key);
	else if (read_pmu(format, pmu, "format/%s", key))
		return -ENOENT;
	if (text && !pmc_parse_number(text, strncasecmp(text, "0x", 2) ? 10 : 16, &value))
		return pm_fail(error, -EINVAL, "'%s' in '%s' takes a number", key, event->name);
	err = deposit(event, format, value);
	if (err == -ERANGE)
		return pm_fail(error, -EINVAL, "'%s' in '%s' is too large", key, event->name);
	if (err)
		pmc_unavailable(event, err, "the format of '%s' is not supported", key);
	return 0;
}

int pmc_apply_alias(struct pmc_event *event, const char *pmu, const char *alias,
		    struct pm_error *error)
{
	char line[256], *terms = line;

	if (read_pmu(line, pmu, "events/%s", alias))
		return -ENOENT;
	while (terms) {
		char *value = strsep(&terms, ",");
		const char *key = strsep(&value, "=");
		int err;

		/* "?" leaves the value to the user. */
		if (value && !strcmp(value, "?"))
			continue;
		err = set_field(event, pmu, key, value, error);
		if (err)
			return err;
	}
	return 0;
}

/* A generic event on one kind of core, as in cpu_atom/cycles/. */
static int apply_generic(struct pmc_event *event, const char *name)
{
	struct pmc_event generic = {};

	if (!pmc_find_generic(&generic, name) || !(generic.flags & event->flags & PMC_CORE))
		return -ENOENT;
	event->config[0] = generic.config[0] | (uint64_t)event->type << PMC_PMU_TYPE_SHIFT;
	event->type = generic.type;
	return 0;
}

static int apply_term(struct pmc_event *event, const char *pmu, char *value, struct pm_error *error)
{
	const char *key = strsep(&value, "=");
	int err;

	if (value && !strcmp(key, "name")) {
		snprintf(event->name, sizeof(event->name), "%s", value);
		return 0;
	}
	if (!*key || !strcmp(key, "period") || !strcmp(key, "freq"))
		return 0;
	err = set_field(event, pmu, key, value, error);
	if (err == -ENOENT && !value)
		err = pmc_apply_alias(event, pmu, key, error);
	if (err == -ENOENT && !value)
		err = apply_generic(event, key);
	if (err != -ENOENT)
		return err;
	if (!value && key[0] == 'r' && pmc_parse_number(key + 1, 16, &event->config[0]))
		return 0;
	return pm_fail(error, -ENOENT, "unknown term '%s' in '%s'; see %s/%s/{events,format}",
			key, event->name, pmc_pmu_directory, pmu);
}

static bool choose_pmu(struct pmc_event *event, const char *pmu)
{
	char line[16];
	uint64_t type;

	if (read_pmu(line, pmu, "type") || !pmc_parse_number(line, 10, &type))
		return false;
	event->type = type;
	if (type == PERF_TYPE_RAW || has_file(pmu, "cpus"))
		event->flags |= PMC_CORE;
	else if (has_file(pmu, "cpumask"))
		pmc_unavailable(event, -EOPNOTSUPP,
				"the PMU '%s' counts for the whole machine, not for a task", pmu);
	return true;
}

int pmc_find_in_pmu(struct pmc_event *event, const char *pmu, char *terms, struct pm_error *error)
{
	if (!choose_pmu(event, pmu)) {
		pmc_unavailable(event, -EOPNOTSUPP, "this machine has no PMU named '%s'", pmu);
		return 0;
	}
	while (terms) {
		char *term = strsep(&terms, ",");
		int err = apply_term(event, pmu, term + strspn(term, " "), error);

		if (err)
			return err;
	}
	return 0;
}

/* An alias without its PMU's name. */
int pmc_find_alias(struct pmc_event *event, const char *name, struct pm_error *error)
{
	struct dirent **pmus PM_FREE = NULL;
	int nr = scandir(pmc_pmu_directory, &pmus, NULL, alphasort), err = -ENOENT;

	for (int i = 0; i < nr; free(pmus[i++])) {
		if (err != -ENOENT)
			continue;
		err = pmc_apply_alias(event, pmus[i]->d_name, name, error);
		if (!err && !choose_pmu(event, pmus[i]->d_name))
			err = -ENOENT;
	}
	if (!err && event->flags & PMC_CORE)
		event->flags |= PMC_ANY_CORE | PMC_ALIAS;
	return err;
}

unsigned int pmc_cores_find(struct pmc_core cores[PMC_MAX_CORES])
{
	struct dirent **pmus PM_FREE = NULL;
	int nr_pmus = scandir(pmc_pmu_directory, &pmus, NULL, alphasort);
	unsigned int nr = 0;

	for (int i = 0; i < nr_pmus; free(pmus[i++])) {
		const char *pmu = pmus[i]->d_name;
		struct pmc_event event = {};
		char cpus[8];

		if (nr == PMC_MAX_CORES || strlen(pmu) >= sizeof(cores->pmu) ||
		    !choose_pmu(&event, pmu) || !(event.flags & PMC_CORE))
			continue;
		/* An empty list is that of a kind whose cores are all offline. */
		if (!read_pmu(cpus, pmu, "cpus") && !*cpus)
			continue;
		cores[nr] = (struct pmc_core){
			.type = event.type,
			.has_slots = has_file(pmu, "events/slots"),
		};
		strcpy(cores[nr++].pmu, pmu);
	}
	return nr;
}
