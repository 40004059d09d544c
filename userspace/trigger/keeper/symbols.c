// SPDX-License-Identifier: MIT
/* Finding the functions that func: triggers name, in whatever a process has mapped. */
#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <link.h>

#include "tracee.h"

#define LOADER_HOOK "_dl_debug_state"

struct scan {
	const struct trigger_plan *plan;
	struct image *image;
	/* The files that are mapped now. */
	uint64_t *keys;
	size_t nr_keys;
	size_t capacity;
	bool changed;
};

/* One file's search. */
struct search {
	struct scan *scan;
	uint64_t key;
	const char *path;
	Elf *elf;
};

static uint32_t found, found_file, refused;
static struct near_names near_functions[TRIGGER_MAX], near_files[TRIGGER_MAX];

/* Returns a string to free, or NULL. Only C++ programs make us load its library. */
static char *demangle(const char *name)
{
	static char *(*cxa_demangle)(const char *name, char *buffer, size_t *size, int *status);
	static bool tried;
	int status;

	if (strncmp(name, "_Z", 2))
		return NULL;
	if (!tried) {
		void *library = dlopen("libstdc++.so.6", RTLD_LAZY);

		cxa_demangle = library ? dlsym(library, "__cxa_demangle") : NULL;
		tried = true;
	}
	return cxa_demangle ? cxa_demangle(name, NULL, NULL, &status) : NULL;
}

/* Without a symbol version, or what the compiler adds to a copy that stands in for it. */
static size_t plain_length(const char *name)
{
	static const char *const suffixes[] = { ".isra.", ".constprop.", ".lto_priv.", ".llvm." };
	size_t length = strcspn(name, "@");

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		const char *suffix = strstr(name, suffixes[i]);

		length = suffix ? pm_min(length, suffix - name) : length;
	}
	return length;
}

/* Returns what follows @wanted at the start of @text, or NULL. Spaces do not count. */
static const char *after(const char *text, const char *wanted)
{
	for (; *wanted; wanted++) {
		if (*wanted == ' ')
			continue;
		text += strspn(text, " ");
		if (*text++ != *wanted)
			return NULL;
	}
	return text;
}

/* The return type, template arguments, ABI tag and parameters may each be left out. */
static bool is_cxx_match(const char *readable, const char *wanted)
{
	int depth = 0;

	for (const char *at = readable; *at; at++) {
		bool begins = !depth &&
			      (at == readable || at[-1] == ' ' || at[-1] == '*' || at[-1] == '&');
		const char *rest = begins ? after(at, wanted) : NULL;

		/*
		 * What is local to a function, as a lambda is, has that function's
		 * name in its own.
		 */
		if (rest && strchr("(<[", *rest) && !strstr(rest, ")::") && !strstr(rest, ">::") &&
		    strncmp(rest, "::", 2))
			return true;
		depth += (*at == '(' || *at == '<') - (*at == ')' || *at == '>');
	}
	return false;
}

static bool has_section(Elf *elf, const char *name)
{
	Elf_Scn *section;
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return false;
	for (section = elf_nextscn(elf, NULL); section;
	     section = elf_nextscn(elf, section))
		if (gelf_getshdr(section, &header) &&
		    !strcmp(elf_strptr(elf, names, header.sh_name) ?: "", name))
			return true;
	return false;
}

static bool is_go(Elf *elf)
{
	return has_section(elf, ".go.buildinfo");
}

/*
 * An IFUNC only chooses the code for this processor. If we have the same library
 * loaded, our own loader tells what it chooses. Returns 0 otherwise.
 */
static uint64_t resolve_ifunc(const char *path, const char *name, uint64_t bias)
{
	void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD), *code;
	struct link_map *ours, *holder;
	Dl_info info;

	if (!library || dlinfo(library, RTLD_DI_LINKMAP, &ours))
		return 0;
	code = dlsym(library, name);
	if (!code || !dladdr1(code, &info, (void **)&holder, RTLD_DL_LINKMAP) || holder != ours)
		return 0;
	return (uintptr_t)code - ours->l_addr + bias;
}

static const char *obstacle(const struct search *search, const struct trigger *trigger,
			    uint64_t address)
{
	if (!address)
		return "only chooses among variants for each processor (an IFUNC); name the variant, as perf report shows it";
	if (gelf_getclass(search->elf) != ELFCLASS64)
		return "is in a 32-bit program, which func: cannot watch";
	if (trigger->role == TRIGGER_DURING && is_go(search->elf))
		return "is in a Go program, whose calls may return on another stack and thread; use --start and --stop with --scope process";
	return NULL;
}

static void add_site(const struct search *search, unsigned int index, const GElf_Sym *symbol,
		     uint64_t address)
{
	const struct trigger *trigger = &search->scan->plan->list.at[index];
	struct image *image = search->scan->image;
	struct site *site = image->sites;
	const char *why;

	if (GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
		address = resolve_ifunc(search->path, trigger->name, address - symbol->st_value);
	why = obstacle(search, trigger, address);
	while (site < image->sites + image->nr_sites && site->address != address)
		site++;
	if (!why && site == image->sites + NR_BREAKPOINTS)
		why = "takes the triggers beyond the 4 functions that can be watched at once; use fewer, or give its FILE: or its C++ parameters";
	found |= BIT(index);
	if (why) {
		report_fault(trigger, "%s", why);
		refused |= BIT(index);
		return;
	}
	if (site == image->sites + image->nr_sites)
		image->sites[image->nr_sites++] = (struct site){ address, 0, search->key };
	site->triggers |= BIT(index);
	search->scan->changed = true;
}

static void consider_symbol(const struct search *search, uint32_t set, const char *full_name,
			    const GElf_Sym *symbol, uint64_t address)
{
	char *name = strndup(full_name, plain_length(full_name));
	/* These are pieces of a function, which it jumps to or calls. */
	bool is_piece = strstr(full_name, ".cold") || strstr(full_name, ".part.");
	char *readable = name && !is_piece ? demangle(name) : NULL;

	for_each_bit(i, name ? set : 0) {
		const char *wanted = search->scan->plan->list.at[i].name;

		if (!strcmp(full_name, wanted) || (!is_piece && !strcmp(name, wanted)) ||
		    (readable && is_cxx_match(readable, wanted)))
			add_site(search, i, symbol, address);
		else if (!(found & BIT(i)) && !is_piece)
			near_consider(&near_functions[i], readable ?: name,
				      readable && !strchr(wanted, '(') ? strcspn(readable, "(") :
									 strlen(readable ?: name));
	}
	free(readable);
	free(name);
}

/* By a path to it, or by its name up to a dot or a dash: libz, libz.so, libz.so.1. */
static bool is_named(const char *path, const char *wanted)
{
	const char *name = basename(path);
	size_t length = strlen(wanted);
	struct stat a, b;

	if (strchr(wanted, '/'))
		return !stat(path, &a) && !stat(wanted, &b) && a.st_dev == b.st_dev &&
		       a.st_ino == b.st_ino;
	return !strncmp(name, wanted, length) && strchr(".-", name[length]);
}

/* The loader has private copies of libc's functions, which nobody means. */
static uint32_t triggers_for(const struct trigger_plan *plan, const char *path)
{
	const char *name = basename(path);
	uint32_t set = 0;

	for_each_bit(i, triggers_of(plan, TRIGGER_FUNC)) {
		const char *file = plan->list.at[i].file;

		near_functions[i].wanted = plan->list.at[i].name;
		near_files[i].wanted = file;
		if (file ? is_named(path, file) : !!strncmp(name, "ld-linux", strlen("ld-linux")))
			set |= BIT(i);
		else if (file)
			near_consider(&near_files[i], name, strlen(name));
	}
	found_file |= set;
	return set;
}

static void search_file(struct search *search, Dwfl_Module *module)
{
	bool is_loader = !strncmp(basename(search->path), "ld-", strlen("ld-"));
	uint32_t set = triggers_for(search->scan->plan, search->path);
	int nr_symbols = set || is_loader ? dwfl_module_getsymtab(module) : 0;
	GElf_Addr address;

	search->elf = nr_symbols > 0 ? dwfl_module_getelf(module, &address) : NULL;
	for (int i = 1; search->elf && i < nr_symbols; i++) {
		GElf_Sym symbol;
		const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL,
							   NULL);
		int type = name ? GELF_ST_TYPE(symbol.st_info) : STT_NOTYPE;

		if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF)
			continue;
		if (is_loader && !strncmp(name, LOADER_HOOK, strlen(LOADER_HOOK)))
			search->scan->image->loader = address;
		if (set)
			consider_symbol(search, set, name, &symbol, address);
	}
}

static bool has_key(const uint64_t *keys, size_t nr, uint64_t key)
{
	while (nr && keys[nr - 1] != key)
		nr--;
	return nr;
}

static uint64_t key_of(const char *path, uint64_t start)
{
	while (*path)
		start = (start ^ (unsigned char)*path++) * 0x100000001b3ULL;
	return start;
}

static int note_file(Dwfl_Module *module, void **data, const char *path, Dwarf_Addr start,
		     void *arg)
{
	struct scan *scan = arg;

	(void)module;
	(void)data;
	pm_append(scan->keys, scan->nr_keys, scan->capacity, key_of(path, start));
	return DWARF_CB_OK;
}

static int visit_file(Dwfl_Module *module, void **data, const char *path, Dwarf_Addr start,
		      void *arg)
{
	struct search search = { .scan = arg, .key = key_of(path, start), .path = path };
	const struct image *image = search.scan->image;

	(void)data;
	if (*path == '/' && !has_key(image->file_keys, image->nr_files, search.key))
		search_file(&search, module);
	return DWARF_CB_OK;
}

static void drop_unmapped(struct scan *scan)
{
	struct image *image = scan->image;
	unsigned int kept = 0;

	for (unsigned int i = 0; i < image->nr_sites; i++)
		if (has_key(scan->keys, scan->nr_keys, image->sites[i].file_key))
			image->sites[kept++] = image->sites[i];
	scan->changed = kept != image->nr_sites;
	image->nr_sites = kept;
}

bool symbols_scan(const struct tracee *tracee)
{
	static const Dwfl_Callbacks callbacks = {
		.find_elf = dwfl_linux_proc_find_elf,
		.find_debuginfo = dwfl_build_id_find_debuginfo,
	};
	struct image *image = tracee->image;
	struct scan scan = { .plan = tracee->plan, .image = image };
	Dwfl *dwfl = dwfl_begin(&callbacks);

	if (dwfl && !dwfl_linux_proc_report(dwfl, tracee->tid) &&
	    !dwfl_report_end(dwfl, NULL, NULL)) {
		dwfl_getmodules(dwfl, note_file, &scan, 0);
		drop_unmapped(&scan);
		dwfl_getmodules(dwfl, visit_file, &scan, 0);
		free(image->file_keys);
		image->file_keys = scan.keys;
		image->nr_files = scan.nr_keys;
	}
	dwfl_end(dwfl);
	return scan.changed;
}

void symbols_warn_of_missing(const struct trigger_plan *plan)
{
	static bool warned;

	for_each_bit(i, warned ? 0 : triggers_of(plan, TRIGGER_FUNC) & ~found)
		report_note(&plan->list.at[i], "is not loaded so far, and waits for dlopen() or exec()",
			    NEAR_WORDS(&near_functions[i]));
	warned = true;
}

uint32_t symbols_finish(const struct trigger_plan *plan)
{
	uint32_t missing = triggers_of(plan, TRIGGER_FUNC) & ~found;

	for_each_bit(i, missing) {
		if (plan->list.at[i].file && !(found_file & BIT(i)))
			report_fault(&plan->list.at[i],
				     "never fired: the program loaded no such file%s",
				     NEAR_WORDS(&near_files[i]));
		else
			report_fault(&plan->list.at[i], "never fired: there is no such symbol%s",
				     near_functions[i].best[0].distance ?
				     NEAR_WORDS(&near_functions[i]) :
				     "; a function that is inlined or stripped has none");
	}
	return missing | refused;
}

static bool has_interpreter(Elf *elf)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(elf, i, &header); i++)
		if (header.p_type == PT_INTERP)
			return true;
	return false;
}

const char *symbols_preload_obstacle(const char *path)
{
	int fd PM_CLOSE = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	const char *why = NULL;
	Elf *elf;

	if (fd < 0)
		return NULL;
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (elf_kind(elf) == ELF_K_ELF)
		why = is_go(elf) ? "a Go program, which makes its own system calls" :
		      !has_interpreter(elf) ? "linked statically" :
		      gelf_getclass(elf) != ELFCLASS64 ? "a 32-bit program" : NULL;
	elf_end(elf);
	return why;
}
