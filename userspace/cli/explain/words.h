/* SPDX-License-Identifier: MIT */
/* What explain and diff both say. */
#ifndef PERFMARK_EXPLAIN_WORDS_H
#define PERFMARK_EXPLAIN_WORDS_H

#include "analysis/explain/explain.h"
#include "cli/ui/units.h"

/* Runs the last two steps of explain.h, and returns an exit status. */
int causes_find(struct pm_explain *explain, struct pm_recording *recording);
/* The causes, and then the spans inside. */
void causes_print(const struct pm_subject *subject);
/* The same as JSON. With @names_span, each line has the subject's name. */
void causes_print_json(const struct pm_subject *subject, bool names_span);
/* Says what another recording would tell that these cannot. */
void causes_advise(const struct pm_explain *explain, const struct pm_subject *subject,
		   const struct pm_recording *recording);

/* As format_duration(), with a minus if need be. */
struct short_text format_extra(double ns);
void json_rounded(struct out *out, const char *key, double value);

#endif
