// SPDX-License-Identifier: MIT
/* One sample's raw data: as a batch, and each payload through its type's parser. */
#include <perfmark/types.h>
#include <stdlib.h>

#include "decode/marks/batch.h"
#include "decode/marks/types.h"
#include "touch.h"

static volatile uint64_t sink;

static void parse(const struct pm_batch *batch)
{
	static uint8_t scratch[PERFMARK_MAX_PAYLOAD];
	static char text[PERFMARK_MAX_PAYLOAD];
	static const struct pm_table no_parsers;
	/* On its own, so that reading one byte too far is caught. */
	void *payload = malloc(batch->entry.size);
	struct perfmark_mark mark = {
		.comm = "",
		.source = batch->head.source,
		.type = batch->entry.type,
		.data = memcpy(payload, pm_batch_payload(batch, scratch), batch->entry.size),
		.size = batch->entry.size,
	};

	if (mark.type == PERFMARK_TYPE_FORMAT)
		pm_format_expand(&mark, text);
	pm_mark_parse(&mark, &no_parsers);
	sink += touch_mark(&mark);
	free(payload);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pm_batch batch;

	if (pm_batch_open(&batch, data, size))
		return 0;
	do {
		parse(&batch);
	} while (batch.nr_left && !pm_batch_advance(&batch));
	return 0;
}
