// SPDX-License-Identifier: MIT
#include <sys/file.h>

#include "base/outfile.h"
#include "base/proc.h"
#include "output.h"

/* It is absolute, since the program may change its directory; or it is empty. */
static char path[PATH_MAX];
/* The process that writes to the bare path. Any other adds its id to the name. */
static pid_t owner;

/*
 * A path without %p goes to the first process that locks it. A mapping holds the
 * lock, where the program cannot close it and children do not inherit it.
 */
static int claim_path(void)
{
	int fd PM_CLOSE = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
	void *hold;

	if (fd < 0)
		return -errno;
	if (!flock(fd, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK)
		owner = getpid();
	hold = mmap(NULL, 1, PROT_NONE, MAP_SHARED, fd, 0);
	if (hold != MAP_FAILED)
		madvise(hold, 1, MADV_DONTFORK);
	return 0;
}

/* The program's inputs, as far as they can be known: itself, standard input and its arguments. */
static bool is_an_input(struct pm_error *error)
{
	pm_for_each_piece(word, fopen("/proc/self/cmdline", "re"), '\0')
		if (pm_outfile_spare_argument(path, word.at, error))
			return true;
	return pm_outfile_spare(path, "-", error) ||
	       pm_outfile_spare(path, "/proc/self/exe", error);
}

static int make_absolute(const char *name)
{
	char *directory PM_FREE = *name == '/' ? strdup("") : getcwd(NULL, 0);
	struct stat file;
	int length;

	if (!directory)
		return -errno;
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not know PM_FREE */
	length = snprintf(path, sizeof(path), "%s%s%s%s", directory, *name == '/' ? "" : "/", name,
			  !stat(name, &file) && S_ISDIR(file.st_mode) ? "/perfmark-%p.json" : "");
	return length < (int)sizeof(path) ? 0 : -ENAMETOOLONG;
}

int pmc_output_choose(const char *name, struct pm_error *error)
{
	int err = make_absolute(name);

	if (!err && is_an_input(error))
		return -EEXIST;
	if (!err && !strstr(path, "%p") && !pm_outfile_is_stream(path))
		err = claim_path();
	return err ? pm_fail(error, err, "cannot write to %s: %s", name, strerror(-err)) : 0;
}

static void name_own_file(char *name, size_t size)
{
	const char *mark = strstr(path, "%p");

	if (!*path)
		snprintf(name, size, "/dev/fd/%d", STDERR_FILENO);
	else if (mark)
		snprintf(name, size, "%.*s%d%s", (int)(mark - path), path, getpid(), mark + 2);
	else if (getpid() == owner || pm_outfile_is_stream(path))
		snprintf(name, size, "%s", path);
	else
		snprintf(name, size, "%s.%d", path, getpid());
}

static int print(const struct pmc_totals *totals, int fd)
{
	/* The thread that exits may have a small stack. */
	static struct out out;

	out.fd = fd;
	if (*path) {
		pmc_print_fields(&out, totals, false);
	} else {
		out_str(&out, "Counts for the spans of ");
		out_escaped(&out, program_invocation_short_name,
			    strlen(program_invocation_short_name), ESCAPE_NUMERIC);
		out_printf(&out, ", process %d:\n", getpid());
		pmc_print_table(&out, totals);
	}
	return out_flush(&out);
}

int pmc_output_write(const struct pmc_totals *totals, struct pm_error *error)
{
	static char name[PATH_MAX + 16];
	static struct pm_outfile file;
	int err;

	name_own_file(name, sizeof(name));
	err = pm_outfile_open(&file, name, 0, error);
	if (err)
		return err;
	err = print(totals, file.fd);
	if (!err)
		return pm_outfile_commit(&file, error);
	pm_outfile_drop(&file);
	return pm_fail(error, err, "cannot write to %.400s: %s", name, strerror(-err));
}
