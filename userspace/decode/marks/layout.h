/* SPDX-License-Identifier: MIT */
/* What the bytes of a program's own types hold, as it or the reader's user has said. */
#ifndef PERFMARK_DECODE_LAYOUT_H
#define PERFMARK_DECODE_LAYOUT_H

#include <linux/perfmark_record.h>
#include <perfmark/decode.h>

#include "base/dict.h"
#include "base/out.h"

/* As a pid: any process that has no layout of its own for a type. */
#define PM_ANY_PROCESS (-1)

/* All zero is empty. */
struct pm_layouts {
	struct pm_dict by_text;
	/* Each process's layouts, as a table by type. */
	struct pm_table by_pid;
	size_t nr_in_tables;
	union perfmark_value values[PERFMARK_MAX_PAYLOAD];
};

/* @text is as for --type. With @yields, a layout that the process has stays. */
int pm_layouts_add(struct pm_layouts *layouts, int32_t pid, const char *text, size_t size,
		   bool yields, struct pm_error *error);
/* Gives @pid the layouts of @parent, as after fork(); or none, for a @parent of 0. */
int pm_layouts_inherit(struct pm_layouts *layouts, int32_t pid, int32_t parent);
/* For a parsed mark: learns a layout from it, or gives it its fields. Returns 0 or -ENOMEM. */
int pm_layouts_take(struct pm_layouts *layouts, struct perfmark_mark *mark);
/* Forgets those of the processes, and with @all the rest too. */
void pm_layouts_clear(struct pm_layouts *layouts, bool all);

/* The fewest digits that give the same number again. JSON has strings for nan and inf. */
void pm_print_real(struct out *out, double value, size_t size, bool json);
/* Its value alone; and its name and value as a member of an object. */
void pm_field_print(struct out *out, const struct perfmark_field *field);
void pm_field_json(struct out *out, const struct perfmark_field *field);

#endif
