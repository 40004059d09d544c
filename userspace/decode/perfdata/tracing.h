/* SPDX-License-Identifier: MIT */
/* The layouts of a recording's tracepoints, and their fields in a sample's raw data. */
#ifndef PERFMARK_TRACING_H
#define PERFMARK_TRACING_H

#include "base/table.h"

struct pm_field {
	char name[40];
	uint16_t offset;
	uint16_t size;
	bool is_signed;
	/* The field holds the place and size of its data: __data_loc or __rel_loc. */
	bool is_dynamic;
	bool is_relative;
};

struct pm_tracepoint {
	/* "sched:sched_switch" */
	char name[128];
	size_t nr_fields;
	struct pm_field fields[];
};

struct pm_tracing {
	struct pm_table by_id;
	size_t bytes;
};

/* Adds the formats in perf's tracing data. Returns 0, -EBADMSG or -ENOMEM. */
int pm_tracing_parse(struct pm_tracing *tracing, struct pm_bytes *bytes);
const struct pm_tracepoint *pm_tracing_find(const struct pm_tracing *tracing, uint64_t id);
void pm_tracing_clear(struct pm_tracing *tracing);

/* NULL if there is no such field. Look it up once, not for each sample. */
const struct pm_field *pm_tracepoint_field(const struct pm_tracepoint *tracepoint,
					   const char *name);
/* A field's bytes within @raw; ->overrun is set if they lie outside it or @field is NULL. */
struct pm_bytes pm_field_bytes(const struct pm_field *field, struct pm_bytes raw);
/* The same as an integer, sign-extended if it is signed. False if it cannot be read. */
bool pm_field_integer(const struct pm_field *field, struct pm_bytes raw, uint64_t *value);

#endif
