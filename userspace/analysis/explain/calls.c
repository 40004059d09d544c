// SPDX-License-Identifier: MIT
#include "calls.h"

/* Beyond the first, stacks that have not come before go without names. */
#define CATALOG_BUDGET (40 << 20)
#define CHAINS_BUDGET (16 << 20)
#define MAX_FRAMES 256
#define RUST_HASH_SIZE (sizeof("::h0123456789abcdef") - 1)

struct chain {
	struct pm_dict_entry entry;
	uint32_t index;
};

static bool begins_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

/* The runtimes that are linked into the program itself. */
static bool is_runtime(const char *name)
{
	static const char *const starts[] = {
		"std::", "core::", "runtime.", "runtime/", "syscall.", "sync.", "internal/",
	};

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (begins_with(name, starts[i]))
			return true;
	return false;
}

/* Cuts off what compilers and linkers add to a name, and the C library puts before it. */
static char *plain_name(char *name, bool is_system)
{
	static const char *const additions[] = {
		".constprop.", ".isra.", ".part.", ".cold", ".llvm.", ".lto_priv.", "@",
	};
	size_t length = strlen(name);

	if (length > RUST_HASH_SIZE && begins_with(name + length - RUST_HASH_SIZE, "::h") &&
	    strspn(name + length - 16, "0123456789abcdef") == 16)
		name[length - RUST_HASH_SIZE] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(additions) && *name != '['; i++) {
		char *at = strstr(name, additions[i]);

		if (at && at > name)
			*at = '\0';
	}
	while (is_system && name[1] && (*name == '_' || begins_with(name, "GI_") ||
					begins_with(name, "libc_")))
		name = strchr(name, '_')[1] ? strchr(name, '_') + 1 : name + 1;
	return name;
}

static struct pm_frame *frame_of(struct pm_catalog *catalog, const char *name)
{
	struct pm_frame *frame = pm_dict_get(&catalog->frames, 0, name, strlen(name));

	frame = frame ?: pm_dict_add(&catalog->frames, 0, name, strlen(name), sizeof(*frame));
	if (frame && !frame->index)
		frame->index = catalog->frames.count;
	return frame;
}

static int add_calls(struct pm_catalog *catalog, char **names, size_t count, size_t nr_own,
		     const struct pm_calls **result)
{
	/* What the system does inside a call is no business of the program's. */
	size_t nr_frames = nr_own ? pm_min(nr_own + 1, count) : count, size;
	struct pm_frame *frames[MAX_FRAMES + 1];
	struct pm_calls *calls;

	*result = NULL;
	if (!count || catalog->frames.bytes > CATALOG_BUDGET)
		return 0;
	for (size_t i = 0; i <= nr_frames; i++) {
		frames[i] = frame_of(catalog, names[i < nr_frames ? i : count - 1]);
		if (!frames[i])
			return -ENOMEM;
	}
	size = nr_frames * sizeof(void *);
	calls = pm_dict_get(&catalog->calls, frames[nr_frames]->index, (char *)frames, size);
	*result = calls;
	if (calls || catalog->calls.bytes + catalog->frames.bytes > CATALOG_BUDGET)
		return 0;
	calls = pm_dict_add(&catalog->calls, frames[nr_frames]->index, (char *)frames, size,
			    sizeof(*calls) + size);
	if (!calls)
		return -ENOMEM;
	calls->index = catalog->calls.count;
	calls->ends_in_system = nr_own && nr_own < count;
	calls->innermost = frames[nr_frames];
	calls->nr_frames = nr_frames;
	memcpy(calls->frames, frames, size);
	*result = calls;
	return 0;
}

/* @frames are as stacks.h has them. */
static int add_stack(struct pm_catalog *catalog, const char *frames, size_t nr_system,
		     const struct pm_calls **calls)
{
	char *names[MAX_FRAMES], **first = names + MAX_FRAMES, *end;
	size_t nr_own = 0;

	catalog->text.size = 0;
	strbuf_addf(&catalog->text, ";%s", frames);
	if (catalog->text.error)
		return catalog->text.error;
	end = catalog->text.at + catalog->text.size;
	for (; first > names && (end = memrchr(catalog->text.at, ';', end - catalog->text.at));
	     nr_system -= !!nr_system) {
		*end = '\0';
		if (!end[1] || !strcmp(end + 1, "[unknown]") || !strcmp(end + 1, "[truncated]"))
			continue;
		nr_own += nr_own || !(nr_system || is_runtime(end + 1));
		*--first = plain_name(end + 1, nr_system);
	}
	/* Where the program's own frames are missing, the call into the kernel tells the most. */
	for (char **name = first + 1; !nr_own && name < names + MAX_FRAMES; name++)
		if (begins_with(*name, "entry_SYSCALL") || begins_with(*name, "el0t_64_sync"))
			return add_calls(catalog, first, name - first, 0, calls);
	return add_calls(catalog, first, names + MAX_FRAMES - first, nr_own, calls);
}

int pm_catalog_add_span(struct pm_catalog *catalog, const struct pm_span *span,
			const struct pm_calls **calls)
{
	catalog->text.size = 0;
	pm_frames_add(&catalog->text, span->name, span->name_size);
	return catalog->text.error ?: add_calls(catalog, &catalog->text.at, 1, 1, calls);
}

void pm_catalog_clear(struct pm_catalog *catalog)
{
	pm_dict_clear(&catalog->frames, NULL);
	pm_dict_clear(&catalog->calls, NULL);
	free(catalog->text.at);
}

/* A chain of addresses need be named only once. What is unwound or deferred is not such a chain. */
static int ask_for(struct pm_names *names, const struct pm_record *sample)
{
	const uint64_t more = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_BRANCH_STACK;
	bool has_chain = sample->sample.nr_callchain;
	const void *key = has_chain ? sample->sample.callchain : &sample->sample.ip;
	size_t size = pm_max(sample->sample.nr_callchain, 1) * sizeof(uint64_t);
	struct chain *chain = NULL, fresh = { .index = names->nr_chains };
	int err = 0;

	if (names->chains.bytes > CHAINS_BUDGET)
		pm_dict_clear(&names->chains, NULL);
	if (!(sample->event->attr.sample_type & more) && !pm_chain_is_deferred(sample)) {
		chain = pm_dict_get(&names->chains, (uint32_t)sample->pid, key, size);
		if (!chain) {
			chain = pm_dict_add(&names->chains, (uint32_t)sample->pid, key, size,
					    sizeof(*chain));
			(chain ?: &fresh)->index = fresh.index;
		}
	}
	chain = chain ?: &fresh;
	if (chain->index == fresh.index)
		err = pm_stacks_add(&names->stacks, (struct pm_stack_note){
			.tid = sample->tid, .weight = names->nr_chains++ }, NULL, sample);
	return err ?: pm_append(names->of_sample, names->nr_samples, names->samples_capacity,
				chain->index);
}

int pm_names_get(struct pm_names *names, const struct pm_record *sample,
		 const struct pm_calls **calls)
{
	*calls = NULL;
	if (!sample || !names->stacks.namer)
		return 0;
	if (!names->is_resolved)
		return ask_for(names, sample);
	if (names->position < names->nr_samples)
		*calls = names->of_chain[names->of_sample[names->position++]];
	return 0;
}

static int take_stack(void *context, const struct pm_stack_note *note, const struct strbuf *frames)
{
	struct pm_names *names = context;

	return add_stack(names->catalog, strbuf_str(frames), note->nr_system,
			 &names->of_chain[note->weight]);
}

int pm_names_resolve(struct pm_names *names)
{
	pm_dict_clear(&names->chains, NULL);
	names->is_resolved = true;
	names->of_chain = calloc(names->nr_chains + 1, sizeof(void *));
	if (!names->of_chain)
		return -ENOMEM;
	return names->stacks.namer ? pm_stacks_resolve(&names->stacks, take_stack, names) : 0;
}

void pm_names_clear(struct pm_names *names)
{
	pm_stacks_clear(&names->stacks);
	pm_dict_clear(&names->chains, NULL);
	free(names->of_sample);
	free(names->of_chain);
}
