// SPDX-License-Identifier: MIT
#include "language.h"

#define MAX_NAME sizeof(((struct near_names *)NULL)->best[0].name)
/* What it counts to hold the wanted name whole, as "ns::name" or "do_name" do. */
#define CONTAINS 3
#define SHORTEST_PART 4

static bool same(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Two letters that have changed places are one mistake. */
static unsigned int edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	unsigned int rows[3][MAX_NAME] = { 0 };

	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		unsigned int *row = rows[i % 3], *last = rows[(i + 2) % 3],
				    *older = rows[(i + 1) % 3];

		row[0] = i;
		for (size_t j = 1; j <= b_length; j++) {
			row[j] = pm_min(last[j - 1] + !same(a[i - 1], b[j - 1]),
					pm_min(last[j], row[j - 1]) + 1);
			if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
				row[j] = pm_min(row[j], older[j - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length];
}

/* From 1 up; 0 if it is not near. */
static unsigned int distance_of(const char *wanted, const char *name, size_t length)
{
	size_t wanted_length = strlen(wanted), limit = pm_min(1 + wanted_length / 6, CONTAINS);

	if (pm_max(length, wanted_length) - pm_min(length, wanted_length) <= limit) {
		unsigned int distance = edit_distance(wanted, wanted_length, name, length);

		if (distance <= limit)
			return distance + 1;
	}
	if (wanted_length >= SHORTEST_PART && memmem(name, length, wanted, wanted_length))
		return CONTAINS + 1 + length - wanted_length;
	return 0;
}

void near_consider(struct near_names *near, const char *name, size_t length)
{
	unsigned int distance = length < MAX_NAME ? distance_of(near->wanted, name, length) : 0;

	for (size_t i = 0; distance && i < ARRAY_SIZE(near->best); i++) {
		if (strlen(near->best[i].name) == length &&
		    !memcmp(near->best[i].name, name, length))
			return;
		if (near->best[i].distance && near->best[i].distance <= distance)
			continue;
		memmove(&near->best[i + 1], &near->best[i],
			(ARRAY_SIZE(near->best) - i - 1) * sizeof(near->best[0]));
		near->best[i].distance = distance;
		snprintf(near->best[i].name, MAX_NAME, "%.*s", (int)length, name);
		return;
	}
}

const char *near_words(const struct near_names *near, char *text, size_t size)
{
	size_t used = 0;

	*text = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(near->best) && near->best[i].distance && used < size; i++)
		used += snprintf(text + used, size - used, "%s%s", i ? " or " : "; did you mean ",
				 near->best[i].name);
	if (used && used < size)
		snprintf(text + used, size - used, "?");
	return text;
}
