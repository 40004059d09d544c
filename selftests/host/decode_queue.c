// SPDX-License-Identifier: MIT
/* The sorting queue and the hash table, against plain arrays. */
#include <errno.h>

#include "base/queue.h"
#include "base/table.h"
#include "kselftest_harness.h"
#include "synth.h"

#define BUDGET (1 << 20)
#define COUNT 60000

static struct pm_error error;

FIXTURE(queue) {
	struct pm_queue queue;
	uint64_t last_key, last_order;
	size_t popped;
};

/* Key N is base + N * step + a random number below jitter. */
FIXTURE_VARIANT(queue) {
	int64_t base, step, jitter;
	/* Pop as we go what no later key can precede. */
	bool streams;
};

FIXTURE_VARIANT_ADD(queue, ascending) { 0, 1, 1, false };
FIXTURE_VARIANT_ADD(queue, descending) { COUNT, -1, 1, false };
FIXTURE_VARIANT_ADD(queue, random_with_ties) { 0, 0, 1000, false };
FIXTURE_VARIANT_ADD(queue, streaming_within_budget) { 0, 1, 100, true };
FIXTURE_VARIANT_ADD(queue, streaming_beyond_budget) { 0, 1, 20000, true };

FIXTURE_SETUP(queue)
{
	self->queue = (struct pm_queue){ .budget = BUDGET, .error = &error };
}

FIXTURE_TEARDOWN(queue)
{
	pm_queue_clear(&self->queue);
}

static size_t words_of(uint64_t order)
{
	return order % 1000 ? 1 + order % 30 : 65536 / 8;
}

static bool pops_in_order(FIXTURE_DATA(queue) * self, uint64_t below)
{
	const struct pm_heap_node *top;

	while ((top = pm_queue_top(&self->queue)) && top->key < below) {
		struct pm_heap_node node = *top, last = { self->last_key, self->last_order, NULL };
		const uint64_t *words;

		if (pm_queue_pop(&self->queue, (const void **)&words) ||
		    !pm_heap_before(&last, &node) || words[0] != node.order ||
		    words[words_of(node.order) - 1] != node.order)
			return false;
		self->last_key = node.key;
		self->last_order = node.order;
		self->popped++;
	}
	return true;
}

TEST_F(queue, sorts_stably_in_bounded_memory)
{
	uint64_t seed = 7, *words;

	for (int64_t i = 1; i <= COUNT; i++) {
		uint64_t floor = variant->base + i * variant->step;

		ASSERT_EQ(0, pm_queue_push(&self->queue,
					   floor + synth_random(&seed) % variant->jitter,
					   i, words_of(i) * 8, (void **)&words));
		words[0] = i;
		words[words_of(i) - 1] = i;
		ASSERT_LE(pm_queue_memory(&self->queue), 3 * BUDGET);
		if (variant->streams)
			ASSERT_TRUE(pops_in_order(self, floor));
	}
	EXPECT_EQ(variant->jitter != 100, self->queue.has_file);
	ASSERT_TRUE(pops_in_order(self, UINT64_MAX));
	EXPECT_EQ(COUNT, self->popped);
}

TEST(queue_names_the_directory_it_cannot_use)
{
	struct pm_queue queue = { .budget = BUDGET, .error = &error };
	void *space;
	int err = 0;

	setenv("TMPDIR", "/nonexistent", 1);
	for (int i = 0; i < COUNT && !err; i++)
		err = pm_queue_push(&queue, i, i, 4096, &space);
	EXPECT_EQ(-ENOENT, err);
	EXPECT_NE(NULL, strstr(error.text, "/nonexistent"));
	pm_queue_clear(&queue);
}

TEST(table_agrees_with_an_array)
{
	static char values[300];
	void *expected[ARRAY_SIZE(values)] = {};
	struct pm_table table = {};
	size_t position = 0, count = 0;
	uint64_t seed = 3;

	for (int i = 0; i < 100000; i++) {
		uint64_t key = synth_random(&seed) % ARRAY_SIZE(values);

		ASSERT_EQ(expected[key], pm_table_get(&table, key << 40));
		if (synth_random(&seed) % 2) {
			expected[key] = &values[key];
			ASSERT_EQ(0, pm_table_put(&table, key << 40, expected[key]));
		} else {
			ASSERT_EQ(expected[key], pm_table_remove(&table, key << 40));
			expected[key] = NULL;
		}
	}
	while (pm_table_next(&table, &position))
		count++;
	EXPECT_EQ(table.count, count);
	pm_table_clear(&table, NULL);
}

TEST_HARNESS_MAIN
