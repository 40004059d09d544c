// SPDX-License-Identifier: MIT
#include "base/proc.h"
#include "cache.h"
#include "cli/run/builds.h"

#define KERNEL "[kernel.kallsyms]"
/* Samples are matched with mappings by address alone. A false match only keeps one more file. */
#define PIECE_BITS 16
#define MAX_PIECES (1 << 20)
#define MAX_RANGES (1 << 20)
#define MAX_PIECES_IN_RANGE (1 << 14)
#define MAX_VISITS 256

/* Its key is the id. */
struct build {
	struct pm_dict_entry entry;
	bool is_done;
	/* The last that mapped it. */
	pid_t pid;
	char path[];
};

struct cache_range {
	struct build *build;
	uint64_t address;
	uint64_t size;
};

static void make_parents(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
}

static bool copy_to(int fd, const char *path)
{
	int to = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	static char buffer[1 << 16];
	ssize_t size;

	if (to < 0)
		return false;
	while ((size = read(fd, buffer, sizeof(buffer))) > 0 && !pm_write_all(to, buffer, size))
		continue;
	return !close(to) && !size;
}

/* As perf has it: PATH/ID/NAME, and a link to that directory from .build-id/, made last. */
static void store(int fd, const char *path, const uint8_t *id, size_t id_size, const char *name)
{
	char hex[2 * PM_BUILD_ID_SIZE + 1], link[PATH_MAX], file[3 * PATH_MAX], other[2 * PATH_MAX];
	const char *home = getenv("HOME");
	struct stat status;

	for (size_t i = 0; i < id_size; i++)
		snprintf(hex + 2 * i, sizeof(hex) - 2 * i, "%02x", id[i]);
	if (!home || strlen(home) > PATH_MAX / 2 || fstat(fd, &status))
		return;
	snprintf(link, sizeof(link), "%s/.debug/.build-id/%.2s/%s", home, hex, hex + 2);
	if (!access(link, F_OK))
		return;
	snprintf(file, sizeof(file), "%s/.debug/%s/%s/%s", home, path, hex, name);
	make_parents(file);
	unlink(file);
	snprintf(other, sizeof(other), "/proc/self/fd/%d", fd);
	/* A hard link would keep a privileged program usable after it was replaced. */
	if ((status.st_mode & (S_ISUID | S_ISGID) ||
	     linkat(AT_FDCWD, other, AT_FDCWD, file, AT_SYMLINK_FOLLOW)) && !copy_to(fd, file)) {
		unlink(file);
		return;
	}
	make_parents(link);
	snprintf(other, sizeof(other), "../../%s/%s", path + (*path == '/'), hex);
	unlink(link);
	if (symlink(other, link) && errno != EEXIST)
		unlink(file);
}

/* Keeps @source under the name @path. Fails unless it has the id of @wanted, if that is given. */
static bool keep_file(const char *source, const char *path, const struct build *wanted)
{
	uint8_t id[PM_BUILD_ID_SIZE];
	int fd = build_open(source);
	size_t size = fd < 0 ? 0 : build_id_read(fd, id);

	if (wanted && (size != wanted->entry.key_size || memcmp(id, wanted->entry.key, size) != 0))
		size = 0;
	if (size)
		store(fd, path, id, size, "elf");
	if (fd >= 0)
		close(fd);
	return size;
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
		keep_file(source, path, NULL);
}

void cache_keep_running(pid_t perf)
{
	pid_t pids[MAX_VISITS] = { getpid() };
	size_t count = 1, capacity = 0;
	char name[40], *word = NULL;

	for (size_t i = 0; i < count; i++) {
		FILE *children;

		if (pids[i] == perf)
			continue;
		keep_program(pids[i]);
		snprintf(name, sizeof(name), "task/%d/children", pids[i]);
		children = pm_proc_open(pids[i], name);
		while (children && count < MAX_VISITS &&
		       getdelim(&word, &capacity, ' ', children) > 0)
			pids[count++] = (pid_t)strtol(word, NULL, 10);
		if (children)
			fclose(children);
	}
	free(word);
}

static void note_address(struct cache *cache, uint64_t address)
{
	if (cache->pieces.count < MAX_PIECES && address < PERF_CONTEXT_MAX)
		pm_table_put(&cache->pieces, address >> PIECE_BITS, cache);
}

static void note_mapping(struct cache *cache, const struct pm_mapping *mapping)
{
	size_t id_size = pm_min(mapping->id_size, PM_BUILD_ID_SIZE);
	size_t size = strlen(mapping->path) + 1;
	const char *id = (const char *)mapping->id;
	struct build *build = pm_dict_get(&cache->builds, 0, id, id_size);

	if (!id_size || cache->nr_ranges == MAX_RANGES)
		return;
	if (!build) {
		build = pm_dict_add(&cache->builds, 0, id, id_size, sizeof(*build) + size);
		if (!build)
			return;
		memcpy(build->path, mapping->path, size);
	}
	build->pid = mapping->pid;
	if (!pm_reserve(&cache->ranges, &cache->capacity, cache->nr_ranges + 1,
			sizeof(*cache->ranges)))
		cache->ranges[cache->nr_ranges++] =
			(struct cache_range){ build, mapping->address, mapping->size };
}

void cache_follow(struct cache *cache, const struct pm_record *record)
{
	const struct pm_mapping *mapping = pm_mapping_of(record);

	if (mapping && mapping->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		note_mapping(cache, mapping);
	if (record->type != PERF_RECORD_SAMPLE)
		return;
	note_address(cache, record->sample.ip);
	for (uint32_t i = 0; i < record->sample.nr_callchain; i++)
		note_address(cache, record->sample.callchain[i]);
}

static bool has_samples(const struct cache *cache, const struct cache_range *range)
{
	uint64_t first = range->address >> PIECE_BITS;

	for (uint64_t i = 0; i <= pm_min((range->size >> PIECE_BITS) + 1, MAX_PIECES_IN_RANGE); i++)
		if (pm_table_get(&cache->pieces, first + i))
			return true;
	return false;
}

static void keep_build(const struct build *build)
{
	char source[PATH_MAX + 32];
	int fd;

	if (strncmp(build->path, KERNEL, strlen(KERNEL)) != 0) {
		snprintf(source, sizeof(source), "/proc/%d/root%s", build->pid, build->path);
		if (*build->path == '/' && !keep_file(build->path, build->path, build))
			keep_file(source, build->path, build);
		return;
	}
	fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	store(fd, KERNEL, (const uint8_t *)build->entry.key, build->entry.key_size, "kallsyms");
	close(fd);
}

void cache_finish(struct cache *cache)
{
	for (size_t i = 0; i < cache->nr_ranges; i++) {
		struct build *build = cache->ranges[i].build;

		/* To a user who may not see them, the kernel's addresses are all 0. */
		if (build->is_done || !cache->ranges[i].address ||
		    !has_samples(cache, &cache->ranges[i]))
			continue;
		build->is_done = true;
		keep_build(build);
	}
	pm_dict_clear(&cache->builds, NULL);
	pm_table_clear(&cache->pieces, NULL);
	free(cache->ranges);
}
