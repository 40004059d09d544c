// SPDX-License-Identifier: MIT
#include <math.h>

#include "arguments.h"

/* The logarithm of how much likelier a difference must be than chance, for many are tried. */
#define LEAST_EVIDENCE 11
#define MAX_AROUND 8

struct value {
	const struct pm_span_arg *arg;
	int side;
};

static int copy_args(struct pm_sampled *sampled, const struct pm_span *span)
{
	const struct pm_span *holder = span;

	for (int i = 0; holder && i < MAX_AROUND; i++, holder = holder->parent) {
		for (const struct pm_span_arg *arg = holder->args; arg; arg = arg->next) {
			size_t size = sizeof(*arg) + arg->key_size + arg->text_size + 2;
			bool is_hidden = false;
			struct pm_span_arg *copy;

			for (copy = i ? sampled->args : NULL; copy; copy = copy->next)
				is_hidden |= !strcmp(copy->key, arg->key);
			if (is_hidden)
				continue;
			copy = malloc(size);
			if (!copy)
				return -ENOMEM;
			*copy = *arg;
			copy->key = memcpy(copy + 1, arg->key, arg->key_size + 1);
			if (arg->text)
				copy->text = memcpy((char *)(copy + 1) + arg->key_size + 1, arg->text,
						    arg->text_size + 1);
			copy->next = sampled->args;
			sampled->args = copy;
			sampled->bytes += size;
		}
	}
	return 0;
}

/* Each span so far has the same chance to be in the sample. */
int pm_arguments_add(struct pm_arguments *arguments, const struct pm_span *span, int side)
{
	uint64_t place = arguments->counts[side]++;
	struct pm_sampled *sampled;
	int err;

	if (!arguments->sampled[side])
		arguments->sampled[side] = calloc(PM_ARGUMENTS_SAMPLE, sizeof(*sampled));
	if (!arguments->sampled[side])
		return -ENOMEM;
	if (place == arguments->sizes[side] && place < PM_ARGUMENTS_SAMPLE &&
	    arguments->bytes[side] < PM_ARGUMENTS_BUDGET)
		arguments->sizes[side]++;
	else
		place = (uint64_t)(erand48(arguments->random) * (double)arguments->counts[side]);
	if (place >= arguments->sizes[side] || arguments->bytes[side] > 2 * PM_ARGUMENTS_BUDGET)
		return 0;
	sampled = &arguments->sampled[side][place];
	arguments->bytes[side] -= sampled->bytes;
	pm_span_free_args(sampled->args);
	*sampled = (struct pm_sampled){};
	err = copy_args(sampled, span);
	arguments->bytes[side] += sampled->bytes;
	return err;
}

/* By key, with numbers before texts. */
static int by_kind(const struct pm_span_arg *one, const struct pm_span_arg *other)
{
	return strcmp(one->key, other->key) ?: !!one->text - !!other->text;
}

static int by_value(const void *a, const void *b)
{
	const struct pm_span_arg *one = ((const struct value *)a)->arg;
	const struct pm_span_arg *other = ((const struct value *)b)->arg;

	if (by_kind(one, other))
		return by_kind(one, other);
	return one->text ? strcmp(one->text, other->text) :
			   (one->value > other->value) - (one->value < other->value);
}

static double likelihood(double hits, double all)
{
	return hits > 0 && hits < all ? hits * log(hits / all) + (all - hits) * log(1 - hits / all) : 0;
}

/* The G test. Of two that are as good, the earlier stays. */
static void consider(const struct pm_arguments *arguments, struct pm_distinction *best,
		     const struct pm_span_arg *arg, const char *relation, double base, double chosen)
{
	double nr_base = (double)arguments->sizes[0], nr_chosen = (double)arguments->sizes[1];
	const struct pm_distinction this = {
		arg, relation, { base / nr_base, chosen / nr_chosen },
		likelihood(base, nr_base) + likelihood(chosen, nr_chosen) -
			likelihood(base + chosen, nr_base + nr_chosen),
	};

	if (this.evidence > best->evidence && this.shares[1] >= 0.05 &&
	    (this.shares[1] >= 2 * this.shares[0] || this.shares[1] >= this.shares[0] + 0.3))
		*best = this;
}

/* @values are sorted, and of one key. */
static struct pm_distinction best_of(const struct pm_arguments *arguments,
				     const struct value *values, size_t count)
{
	struct pm_distinction best = { .evidence = LEAST_EVIDENCE };
	double above[2] = {}, below[2] = {}, equal[2] = {};

	for (size_t i = 0; i < count; i++)
		above[values[i].side]++;
	for (size_t i = 0; i < count; i++) {
		const struct pm_span_arg *arg = values[i].arg;

		equal[values[i].side]++;
		if (i + 1 < count && !by_value(&values[i], &values[i + 1]))
			continue;
		consider(arguments, &best, arg, "=", equal[0], equal[1]);
		if (!arg->text) {
			consider(arguments, &best, arg, ">=", above[0], above[1]);
			consider(arguments, &best, arg, "<=", below[0] + equal[0], below[1] + equal[1]);
		}
		for (int side = 0; side < 2; side++) {
			above[side] -= equal[side];
			below[side] += equal[side];
			equal[side] = 0;
		}
	}
	return best;
}

int pm_arguments_compare(const struct pm_arguments *arguments, struct pm_distinction *found,
			 size_t room)
{
	size_t count = 0, capacity = 0, nr_found = 0;
	struct value *values PM_FREE = NULL;

	for (int side = 0; side < 2; side++)
		for (size_t i = 0; i < arguments->sizes[side]; i++)
			for (struct pm_span_arg *arg = arguments->sampled[side][i].args; arg; arg = arg->next)
				if (pm_append(values, count, capacity, ((struct value){ arg, side })))
					return -ENOMEM;
	if (count)
		qsort(values, count, sizeof(*values), by_value);
	for (size_t first = 0, end = 0; first < count; first = end) {
		struct pm_distinction best;
		size_t place;

		while (end < count && !by_kind(values[first].arg, values[end].arg))
			end++;
		best = best_of(arguments, values + first, end - first);
		if (!best.arg || (nr_found == room && best.evidence <= found[room - 1].evidence))
			continue;
		nr_found += nr_found < room;
		for (place = nr_found - 1; place && found[place - 1].evidence < best.evidence; place--)
			found[place] = found[place - 1];
		found[place] = best;
	}
	return (int)nr_found;
}

void pm_arguments_clear(struct pm_arguments *arguments)
{
	for (int side = 0; side < 2; side++) {
		for (size_t i = 0; i < arguments->sizes[side]; i++)
			pm_span_free_args(arguments->sampled[side][i].args);
		free(arguments->sampled[side]);
	}
}
