// SPDX-License-Identifier: MIT
#include <sys/stat.h>

#include "base/proc.h"
#include "builds.h"
#include "cache.h"
#include "cli/ui/cli.h"

#define KERNEL "[kernel.kallsyms]"
/* Samples are matched with mappings by address alone. A false match only keeps one more file. */
#define PIECE_BITS 16
#define MAX_PIECES (1 << 20)
#define MAX_RANGES (1 << 20)
#define MAX_PIECES_IN_RANGE (1 << 14)
#define MAX_VISITS 256
#define HEX_SIZE (2 * PM_BUILD_ID_SIZE + 1)

/* Its key is the id in hex, or else the path. */
struct build {
	struct pm_dict_entry entry;
	bool is_done;
	/* The last that mapped it. */
	pid_t pid;
	char path[];
};

/* The builds that were mapped, where they were, and the pieces of memory that ran. */
struct census {
	struct pm_dict builds;
	struct range {
		struct build *build;
		uint64_t address;
		uint64_t size;
	} *ranges;
	size_t nr_ranges;
	size_t capacity;
	struct pm_table pieces;
};

static const char *spell_id(const uint8_t *id, size_t size, char hex[HEX_SIZE])
{
	*hex = '\0';
	for (size_t i = 0; i < pm_min(size, PM_BUILD_ID_SIZE); i++)
		snprintf(hex + 2 * i, 3, "%02x", id[i]);
	return hex;
}

static void make_parents(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
}

/* A hard link would keep a privileged program usable after it was replaced. */
static bool copy_to(int fd, const char *path, bool may_link)
{
	struct stat status;
	char source[32];
	ssize_t size;
	int to;

	snprintf(source, sizeof(source), "/proc/self/fd/%d", fd);
	if (may_link && !fstat(fd, &status) && !(status.st_mode & (S_ISUID | S_ISGID)) &&
	    !linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW))
		return true;
	to = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (to < 0)
		return false;
	/* The size of /proc/kallsyms is 0. */
	for (char piece[1 << 16]; (size = read(fd, piece, sizeof(piece))) > 0 &&
	     !pm_write_all(to, piece, size);)
		continue;
	return !close(to) && !size;
}

/*
 * As perf has it: PATH/ID/NAME, and a link to that directory from .build-id/, made last. A path
 * from a recording must not lead out of the cache.
 */
static bool store(int fd, const char *pack, const char *path, const char *hex, const char *name)
{
	char link[PATH_MAX], file[3 * PATH_MAX], target[2 * PATH_MAX];
	const char *root = pack ?: getenv("HOME");

	if (!root || strlen(root) > PATH_MAX / 2 || strlen(hex) < 4)
		return false;
	if (strstr(path, "/.."))
		path = "/elsewhere";
	snprintf(link, sizeof(link), "%s/" CACHE_NAME "/.build-id/%.2s/%s", root, hex, hex + 2);
	if (!pack && !access(link, F_OK))
		return true;
	snprintf(file, sizeof(file), "%s/" CACHE_NAME "/%s/%s/%s", root, path, hex, name);
	make_parents(file);
	unlink(file);
	make_parents(link);
	unlink(link);
	snprintf(target, sizeof(target), "../../%s/%s", path + (*path == '/'), hex);
	if (copy_to(fd, file, !pack) && (!symlink(target, link) || errno == EEXIST))
		return true;
	unlink(file);
	return false;
}

/* Keeps @source under the name @path. Fails unless it has the id @wanted, if that is given. */
static bool keep_file(const char *source, const char *pack, const char *path, const char *wanted,
		      const char *name)
{
	int fd PM_CLOSE = build_open(source);
	uint8_t id[PM_BUILD_ID_SIZE] = {};
	char hex[HEX_SIZE];

	spell_id(id, fd < 0 ? 0 : build_id_read(fd, id), hex);
	return (!wanted || !strcmp(hex, wanted)) && store(fd, pack, path, hex, name);
}

static bool is_same(const struct stat *status, const char *path)
{
	struct stat other;

	return !stat(path, &other) && other.st_dev == status->st_dev &&
	       other.st_ino == status->st_ino;
}

/* Copying disturbs what is measured, so another user's file that is in its place can wait. */
static void keep_program(pid_t pid)
{
	static struct pm_table seen;
	char source[32], path[PATH_MAX] = "";
	struct stat status;
	uint64_t key;

	snprintf(source, sizeof(source), "/proc/%d/exe", pid);
	if (stat(source, &status))
		return;
	key = status.st_ino ^ status.st_dev << 32 ^ (uint64_t)status.st_mtim.tv_nsec << 16;
	if (pm_table_get(&seen, key) || pm_table_put(&seen, key, &seen) ||
	    is_same(&status, "/proc/self/exe") || readlink(source, path, sizeof(path) - 1) <= 0)
		return;
	if (status.st_uid == geteuid() || !is_same(&status, path))
		keep_file(source, NULL, path, NULL, "elf");
}

void cache_keep_running(pid_t perf)
{
	pid_t pids[MAX_VISITS] = { getpid() };
	size_t count = 1;
	char name[40];

	for (size_t i = 0; i < count; i++) {
		if (pids[i] == perf)
			continue;
		keep_program(pids[i]);
		snprintf(name, sizeof(name), "task/%d/children", pids[i]);
		pm_for_each_piece(word, pm_proc_open(pids[i], name), ' ')
			if (count < MAX_VISITS)
				pids[count++] = (pid_t)strtol(word.at, NULL, 10);
	}
}

static void note_address(struct census *census, uint64_t address)
{
	if (census->pieces.count < MAX_PIECES && address < PERF_CONTEXT_MAX)
		pm_table_put(&census->pieces, address >> PIECE_BITS, census);
}

static void note_mapping(struct census *census, const struct pm_mapping *mapping)
{
	bool has_id = mapping->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID && mapping->id_size;
	size_t size = strlen(mapping->path) + 1;
	char hex[HEX_SIZE];
	const char *key = has_id ? spell_id(mapping->id, mapping->id_size, hex) : mapping->path;
	struct build *build = pm_dict_get(&census->builds, has_id, key, strlen(key));

	if (census->nr_ranges == MAX_RANGES || size > PATH_MAX ||
	    (!has_id && mapping->header.misc & PERF_RECORD_MISC_MMAP_DATA))
		return;
	if (!build) {
		build = pm_dict_add(&census->builds, has_id, key, strlen(key), sizeof(*build) + size);
		if (!build)
			return;
		memcpy(build->path, mapping->path, size);
	}
	build->pid = mapping->pid;
	pm_append(census->ranges, census->nr_ranges, census->capacity,
		  ((struct range){ build, mapping->address, mapping->size }));
}

static bool has_samples(const struct census *census, const struct range *range)
{
	uint64_t first = range->address >> PIECE_BITS;

	for (uint64_t i = 0; i <= pm_min((range->size >> PIECE_BITS) + 1, MAX_PIECES_IN_RANGE); i++)
		if (pm_table_get(&census->pieces, first + i))
			return true;
	return false;
}

/* By the time of packing, the machine may have booted again, with the kernel elsewhere. */
static bool keep_kernel(const char *pack, const char *hex)
{
	char source[PATH_MAX];
	int fd PM_CLOSE = -1;

	snprintf(source, sizeof(source), "%s/" CACHE_NAME "/" KERNEL "/%s/kallsyms",
		 getenv("HOME") ?: "", hex);
	fd = build_open(pack ? source : "/proc/kallsyms");
	return fd >= 0 && store(fd, pack, KERNEL, hex, "kallsyms");
}

static bool keep_build(const struct build *build, const char *pack, const char *hex)
{
	char in_container[PATH_MAX + 32], in_cache[2 * PATH_MAX], debug[128];

	if (!strncmp(build->path, KERNEL, strlen(KERNEL)))
		return keep_kernel(pack, hex);
	snprintf(in_container, sizeof(in_container), "/proc/%d/root%s", build->pid, build->path);
	snprintf(in_cache, sizeof(in_cache), "%s/" CACHE_NAME "/.build-id/%.2s/%s/elf",
		 getenv("HOME") ?: "", hex, hex + 2);
	snprintf(debug, sizeof(debug), "/usr/lib/debug/.build-id/%.2s/%s.debug", hex, hex + 2);
	if (pack)
		keep_file(debug, pack, build->path, hex, "debug");
	return keep_file(build->path, pack, build->path, hex, "elf") ||
	       keep_file(in_container, pack, build->path, hex, "elf") ||
	       keep_file(in_cache, pack, build->path, hex, "elf");
}

/* Stock perf notes the ids at its end, and has then filled the user's cache itself. */
static bool keep_if_file(struct pm_file *file, const struct build *build, const char *pack)
{
	char hex[HEX_SIZE] = "";
	uint8_t id[PM_BUILD_ID_SIZE] = {};

	if ((build->path[0] != '/' || build->path[1] == '/') &&
	    strncmp(build->path, KERNEL, strlen(KERNEL)))
		return false;
	if (build->entry.tag)
		snprintf(hex, sizeof(hex), "%s", build->entry.key);
	else if (pack && build_find_noted_id(file, build->path, id))
		spell_id(id, sizeof(id), hex);
	if (*hex && keep_build(build, pack, hex))
		return true;
	if (pack)
		cli_warn("%s is left out, so its frames will have no names: %s", build->path,
			 *hex ? "the build that ran could not be found or copied" :
				"the recording has no build id for it");
	return false;
}

/* Such a sample has a copy of the stack, whose frames may be in any file. */
static bool unwinds(const struct pm_meta *meta)
{
	for (size_t i = 0; i < meta->nr_events; i++)
		if (meta->events[i]->attr.sample_type & PERF_SAMPLE_STACK_USER)
			return true;
	return false;
}

size_t cache_keep_builds(struct pm_file *file, const char *pack)
{
	struct census census = {};
	struct pm_record record;
	size_t count = 0;

	while (pm_file_next(file, &record) > 0) {
		if (pm_mapping_of(&record))
			note_mapping(&census, pm_mapping_of(&record));
		if (record.type != PERF_RECORD_SAMPLE)
			continue;
		note_address(&census, record.sample.ip);
		for (uint32_t i = 0; i < record.sample.nr_callchain; i++)
			note_address(&census, record.sample.callchain[i]);
	}
	for (const struct range *range = census.ranges; census.nr_ranges--; range++) {
		/* To a user who may not see them, the kernel's addresses are all 0. */
		if (range->build->is_done || !range->address ||
		    !(has_samples(&census, range) || (pack && unwinds(&file->meta))))
			continue;
		range->build->is_done = true;
		count += keep_if_file(file, range->build, pack);
	}
	pm_dict_clear(&census.builds, NULL);
	pm_table_clear(&census.pieces, NULL);
	free(census.ranges);
	return count;
}
