// SPDX-License-Identifier: MIT
/* Finding the sites of func: and usdt: triggers in the files that a process has mapped. */
#include <dlfcn.h>
#include <link.h>

#include "base/table.h"
#include "site.h"

#define LOADER_HOOK "_dl_debug_state"

/* One file's search. */
struct search {
	const struct trigger_plan *plan;
	struct file *file;
	/* By which we reach it. */
	const char *path;
	Dwfl_Module *module;
	Elf *elf;
	uint32_t refused;
};

static uint32_t found, found_file, refused;
static struct near_names near_symbols[TRIGGER_MAX], near_files[TRIGGER_MAX];
static char unreadable[256];

/*
 * An IFUNC only chooses the code for this processor. If we have the same library
 * loaded, our own loader tells what it chooses. Returns 0 otherwise.
 */
static uint64_t resolve_ifunc(const char *path, const char *name)
{
	void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD), *code;
	struct link_map *ours, *holder;
	Dl_info info;

	if (!library || dlinfo(library, RTLD_DI_LINKMAP, &ours))
		return 0;
	code = dlsym(library, name);
	if (!code || !dladdr1(code, &info, (void **)&holder, RTLD_DL_LINKMAP) || holder != ours)
		return 0;
	return (uintptr_t)code - ours->l_addr;
}

static void refuse(struct search *search, unsigned int index, const char *why)
{
	report_fault(&search->plan->list.at[index], "%s", why);
	search->file->triggers |= BIT(index);
	search->refused |= BIT(index);
}

/* @usdt is NULL for a function. */
static void add_site(struct search *search, unsigned int index, uint64_t address,
		     const struct usdt *usdt)
{
	const struct trigger_plan *plan = search->plan;
	struct site *site = search->file->sites;

	while (site && site->address != address)
		site = site->next;
	if (!site) {
		site = keeper_alloc(sizeof(*site));
		*site = (struct site){ .next = search->file->sites, .address = address };
		site->offset = elf_offset(search->elf, address);
		search->file->sites = site;
	}
	site->triggers |= BIT(index);
	search->file->triggers |= BIT(index);
	if (usdt && usdt->semaphore) {
		site->semaphore = usdt->semaphore;
		site->semaphore_offset = elf_offset(search->elf, usdt->semaphore);
	}
	for_each_bit(i, plan->args_of[index]) {
		site->operands[i] = usdt ? registers_parse(usdt->operands, plan->args[i].number) :
					   registers_argument(plan->args[i].number);
		if (!site->operands[i].size)
			report_fault(&plan->list.at[index], "has no arg%u that can be read; its arguments are '%.200s'",
				     plan->args[i].number, usdt ? usdt->operands : "");
	}
}

static void search_notes(struct search *search, uint32_t set)
{
	struct usdt usdt = {};
	const char *name = usdt.trigger + strlen("usdt:");

	while (set && elf_next_usdt(search->elf, &usdt))
		for_each_bit(i, set)
			if (!strcmp(name, search->plan->list.at[i].name))
				add_site(search, i, usdt.address, &usdt);
			else
				near_consider(&near_symbols[i], name, strlen(name));
}

/* The name of the module's symbol @index if that is a function; else NULL. */
static const char *function_at(const struct search *search, int index, GElf_Sym *symbol)
{
	GElf_Addr address;
	const char *name = dwfl_module_getsym_info(search->module, index, symbol, &address, NULL,
						   NULL, NULL);
	int type = name ? GELF_ST_TYPE(symbol->st_info) : STT_NOTYPE;

	return (type == STT_FUNC || type == STT_GNU_IFUNC) && symbol->st_shndx != SHN_UNDEF ?
	       name : NULL;
}

/* A library's own aliases, such as __libc_malloc, are weak or look alike. */
static bool is_alias(const char *name, const GElf_Sym *symbol, const char *other)
{
	return GELF_ST_BIND(symbol->st_info) == STB_WEAK || !strncmp(name, "__", 2) ||
	       strstr(name, other);
}

/* Functions of equal code may have been folded into one, whose calls are then those of all. */
static void name_twins(const struct search *search, unsigned int index, const char *readable,
		       const GElf_Sym *symbol)
{
	const struct trigger *trigger = &search->plan->list.at[index];
	GElf_Sym twin;

	for (int i = dwfl_module_getsymtab(search->module); i-- > 1;) {
		const char *name = function_at(search, i, &twin);
		char *other PM_FREE = name && twin.st_value == symbol->st_value ?
				      names_readable(name) : NULL;

		if (other && !names_match(trigger->name, name, other) &&
		    !is_alias(other, &twin, readable) && !is_alias(readable, symbol, other))
			report_twin(index, other);
	}
}

static void add_function(struct search *search, unsigned int index, const char *readable,
			 const GElf_Sym *symbol)
{
	const struct trigger *trigger = &search->plan->list.at[index];
	bool is_ifunc = GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
	uint64_t address = is_ifunc ? resolve_ifunc(search->path, trigger->name) : symbol->st_value;

	if (!address) {
		refuse(search, index, "only chooses among variants for each processor (an IFUNC); name the variant, as perf report shows it");
	} else if (gelf_getclass(search->elf) != ELFCLASS64) {
		refuse(search, index, "is in a 32-bit program, which func: cannot watch");
	} else if (trigger->role == TRIGGER_DURING && elf_is_go(search->elf)) {
		refuse(search, index, "is in a Go program, whose calls may return on another stack and thread; use --start and --stop with --scope process");
	} else {
		add_site(search, index, address, NULL);
		name_twins(search, index, readable, symbol);
	}
}

static void consider_symbol(struct search *search, uint32_t set, const char *name,
			    const GElf_Sym *symbol)
{
	/* The compiler has split these off a function, which jumps to the first sort. */
	const char *cold = strstr(name, ".cold"), *part = strstr(name, ".part.");
	char *whole = strndup(name, part ? (size_t)(part - name) : strlen(name));
	char *readable PM_FREE = whole && !cold ? names_readable(whole) : NULL;
	char why[512];

	for_each_bit(i, readable ? set : 0) {
		const char *wanted = search->plan->list.at[i].name;
		bool matches = names_match(wanted, whole, readable);

		if (!strcmp(name, wanted) || (matches && !part)) {
			add_function(search, i, readable, symbol);
		} else if (matches) {
			snprintf(why, sizeof(why), "was split by the compiler, and some callers have its beginning inlined; build with -fno-partial-inlining, or watch the rest as func:%.300s",
				 name);
			refuse(search, i, why);
		} else if (!part) {
			near_consider(&near_symbols[i], readable,
				      strcspn(readable, strchr(wanted, '(') ? "" : "("));
		}
	}
	free(whole);
}

static void search_symbols(struct search *search, uint32_t set)
{
	int nr = set || search->file->is_loader ? dwfl_module_getsymtab(search->module) : 0;
	GElf_Sym symbol;

	for (int i = 1; i < nr; i++) {
		const char *name = function_at(search, i, &symbol);

		if (name && search->file->is_loader && !strncmp(name, LOADER_HOOK, strlen(LOADER_HOOK)))
			search->file->loader = elf_offset(search->elf, symbol.st_value);
		if (name && set)
			consider_symbol(search, set, name, &symbol);
	}
}

/* A site that cannot have probes is left to stop the thread. */
static void add_probes(const struct search *search, struct site *site)
{
	const struct trigger_plan *plan = search->plan;
	const struct trigger *trigger = &plan->list.at[__builtin_ctz(site->triggers)];
	int fd PM_CLOSE = open(search->path, O_PATH | O_CLOEXEC);
	uint64_t exits[MAX_EXITS];
	int nr = site->triggers & plan->during ? exits_find(search->elf, site->address, exits) : 0;
	int err;

	if (nr < 0 || !exits_may_probe(search->elf, site->address)) {
		report_note(trigger, "has code that probes cannot follow, so " TRIGGER_STOP_COST, "");
		return;
	}
	for (int i = 0; i < nr; i++)
		exits[i] = elf_offset(search->elf, exits[i]);
	err = tracefs_add(plan, site, fd, exits, nr);
	if (err)
		report_note(trigger, "got no probe, so " TRIGGER_STOP_COST ": ", strerror(-err));
}

/* The sample of a debug register has the thread's registers, but none of its memory. */
static void find_places(const struct search *search, struct site *site)
{
	uint64_t exits[MAX_EXITS];
	int nr = site->triggers & search->plan->during ? exits_find(search->elf, site->address, exits) : 0;

	for (unsigned int i = 0; i < search->plan->nr_args; i++)
		nr = site->operands[i].is_in_memory ? -1 : nr;
	if (nr < 0 || nr >= NR_BREAKPOINTS)
		return;
	site->is_empty = nr == 1 && *exits == site->address;
	site->nr_places = site->is_empty ? 1 : 1 + nr;
	site->places[0] = site->address;
	memcpy(site->places + 1, exits, nr * sizeof(*exits));
}

/* By a path to it, or by its name up to a dot or a dash: libz, libz.so, libz.so.1. */
static bool is_named(const char *path, const struct stat *file, const char *wanted)
{
	const char *name = strchr(wanted, '/') ? path : basename(path);
	size_t length = strlen(wanted);
	struct stat other;

	if (!strncmp(name, wanted, length) &&
	    (!strcmp(name + length, " (deleted)") || strchr(name == path ? "" : ".-", name[length])))
		return true;
	return name == path && !stat(wanted, &other) && file->st_dev == other.st_dev &&
	       file->st_ino == other.st_ino;
}

/* The loader has private copies of libc's functions, which nobody means. */
static uint32_t triggers_for(const struct trigger_plan *plan, const char *path,
			     const struct stat *status)
{
	const char *name = basename(path);
	uint32_t set = 0;

	for_each_bit(i, triggers_in_files(plan)) {
		const char *file = plan->list.at[i].file;

		near_symbols[i].wanted = plan->list.at[i].name;
		near_files[i].wanted = file;
		if (file ? is_named(path, status, file) : !!strncmp(name, "ld-linux", strlen("ld-linux")))
			set |= BIT(i);
		else if (file)
			near_consider(&near_files[i], name, strlen(name));
	}
	found_file |= set;
	return set;
}

/* A debug file is looked for as the process would see it, and then as we do. */
static void search_file(struct search *search, const struct mapping *mapping, uint32_t set)
{
	char name[PATH_MAX + 32], places[96], *list = places;
	const Dwfl_Callbacks callbacks = {
		.find_debuginfo = dwfl_standard_find_debuginfo, .debuginfo_path = &list,
	};
	int fd = open(search->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	Dwfl *dwfl = dwfl_begin(&callbacks);

	snprintf(name, sizeof(name), "/proc/%d/root%s", mapping->tid, mapping->path);
	snprintf(places, sizeof(places), ":.debug:/proc/%d/root/usr/lib/debug:/usr/lib/debug",
		 mapping->tid);
	search->module = fd < 0 ? NULL : dwfl_report_elf(dwfl, name, name, fd, 0, true);
	if (!search->module)
		pm_close_at(&fd);
	search->elf = dwfl_module_getelf(search->module, &(GElf_Addr){ 0 });
	if (search->elf) {
		search_symbols(search, set & triggers_of(search->plan, TRIGGER_FUNC));
		search_notes(search, set & triggers_of(search->plan, TRIGGER_USDT));
	}
	for (struct site *site = search->file->sites; site; site = site->next) {
		site->triggers &= ~search->refused;
		if (site->triggers && search->plan->uses_uprobes)
			add_probes(search, site);
		if (site->triggers && search->plan->uses_registers)
			find_places(search, site);
	}
	dwfl_end(dwfl);
}

/* Its name may mean another file by now, or another to us than to the process. */
static bool reach(const struct mapping *mapping, char path[PATH_MAX], struct stat *status)
{
	snprintf(path, PATH_MAX, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mapping->tid,
		 mapping->start, mapping->end);
	if (!stat(path, status))
		return true;
	for (int way = 0; way < 3; way++) {
		if (way < 2)
			snprintf(path, PATH_MAX, "/proc/%d/%s%s", mapping->tid, way ? "exe" : "root",
				 way ? "" : mapping->path);
		else
			snprintf(path, PATH_MAX, "%s", mapping->path);
		if (!stat(path, status) && status->st_ino == mapping->inode)
			return true;
	}
	snprintf(unreadable, sizeof(unreadable), "%s", mapping->path);
	return false;
}

const struct file *symbols_of(const struct trigger_plan *plan, const struct mapping *mapping)
{
	static struct pm_table files;
	char path[PATH_MAX];
	struct search search = { .plan = plan, .path = path };
	struct stat status;
	uint64_t key;

	if (*mapping->path != '/' || !mapping->inode || !reach(mapping, path, &status) ||
	    !S_ISREG(status.st_mode))
		return NULL;
	key = (status.st_ino * 0x9e3779b97f4a7c15ULL + status.st_dev) * 0x9e3779b97f4a7c15ULL +
	      status.st_mtim.tv_sec * NSEC_PER_SEC + status.st_mtim.tv_nsec;
	search.file = pm_table_get(&files, key);
	if (search.file)
		return search.file;
	while (!(search.file = pm_table_add(&files, key, sizeof(*search.file))))
		sleep(1);
	search.file->is_loader = !strncmp(basename(mapping->path), "ld-", strlen("ld-"));
	search_file(&search, mapping, triggers_for(plan, mapping->path, &status));
	found |= search.file->triggers;
	refused |= search.refused;
	return search.file;
}

void symbols_warn_of_missing(const struct trigger_plan *plan)
{
	static bool warned;

	for_each_bit(i, warned ? 0 : triggers_in_files(plan) & ~found)
		report_note(&plan->list.at[i], plan->uses_uprobes ?
			    "is not loaded so far, so system calls stop until a dlopen() or exec() brings it" :
			    "is not loaded so far, and waits for dlopen() or exec()",
			    NEAR_WORDS(&near_symbols[i]));
	warned = true;
}

uint32_t symbols_finish(const struct trigger_plan *plan)
{
	uint32_t missing = triggers_in_files(plan) & ~found;

	for_each_bit(i, missing) {
		const struct trigger *trigger = &plan->list.at[i];

		if (*unreadable)
			report_fault(trigger, "may be in %s, which only root can still read", unreadable);
		if (trigger->file && !(found_file & BIT(i)))
			report_fault(trigger, "never fired: the program loaded no such file%s",
				     NEAR_WORDS(&near_files[i]));
		else
			report_fault(trigger, "never fired: there is no such %s%s",
				     trigger->kind == TRIGGER_USDT ? "probe" : "symbol",
				     near_symbols[i].best[0].distance ? NEAR_WORDS(&near_symbols[i]) :
				     trigger->kind == TRIGGER_USDT ?
				     "; 'perfmark events usdt:FILE' lists those of a file" :
				     "; a function that is inlined or stripped has none");
	}
	return missing | refused;
}
