// SPDX-License-Identifier: MIT
/* The lines of a text file, which can be read more than once. */
#include "reader.h"

#define BOM "\xef\xbb\xbf"

/* Returns a descriptor for what @fd has still to give, which can seek, or a negative errno. */
static int make_seekable(struct pm_log *log, int fd)
{
	int copy, err;

	log->start = lseek(fd, 0, SEEK_CUR);
	if (log->start >= 0) {
		copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
		return copy < 0 ? pm_fail_plainly(log->error, -errno) : copy;
	}
	log->start = 0;
	copy = pm_temporary_file(log->error);
	err = copy < 0 ? 0 : pm_copy_file(fd, copy);
	if (!err)
		return copy;
	close(copy);
	return pm_temporary_file_failed(log->error, err);
}

static int check_encoding(const struct pm_log *log)
{
	static const struct {
		const char *magic;
		const char *what;
		const char *remedy;
	} formats[] = {
		{ "\xff\xfe", "UTF-16", "iconv -f utf-16 -t utf-8" },
		{ "\xfe\xff", "UTF-16", "iconv -f utf-16 -t utf-8" },
		{ "\x1f\x8b", "compressed", "zcat" },
		{ "\x28\xb5\x2f\xfd", "compressed", "zstdcat" },
		{ "\3757zXZ", "compressed", "xzcat" },
		{ "LPKSHHRH", "a binary journal", "journalctl -o short-iso-precise --file" },
	};
	char head[8] = "";

	if (pread(fileno(log->file), head, sizeof(head), log->start) < 0)
		return pm_fail_plainly(log->error, -errno);
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (!strncmp(head, formats[i].magic, strlen(formats[i].magic)))
			return pm_fail(log->error, -EILSEQ, "it is %s; give it as <(%s FILE)",
				       formats[i].what, formats[i].remedy);
	return 0;
}

int pm_lines_open(struct pm_log *log, int fd)
{
	fd = make_seekable(log, fd);
	if (fd < 0)
		return fd;
	log->file = fdopen(fd, "r");
	if (!log->file) {
		close(fd);
		return pm_out_of_memory(log->error);
	}
	pm_lines_rewind(log);
	return check_encoding(log);
}

static bool take_line(struct pm_log *log)
{
	size_t size = 0;
	int c;

	log->is_piece = log->is_cut;
	log->number += !log->is_piece;
	while ((c = getc_unlocked(log->file)) != EOF && c != '\n' && c != '\r' &&
	       size < PM_LOG_MAX_LINE) {
		/* A file that was emptied under its writer begins with zeros. */
		if (c || size || log->is_piece)
			log->text[size++] = (char)c;
		/* Files that were joined have many BOMs. */
		if (size == 3 && !log->is_piece && !memcmp(log->text, BOM, 3))
			size = 0;
	}
	log->text[size] = '\0';
	log->size = size;
	log->is_cut = c != EOF && c != '\n' && c != '\r';
	if (c == '\r')
		c = getc_unlocked(log->file);
	if (c != '\n')
		ungetc(c, log->file);
	return size || c != EOF;
}

static void strip_colours(const char *text, char *plain)
{
	for (const char *code; (code = strstr(text, "\033[")); text += !!*text) {
		plain = mempcpy(plain, text, code - text);
		text = code + 2 + strspn(code + 2, "0123456789;:?");
	}
	strcpy(plain, text);
}

bool pm_lines_next(struct pm_log *log)
{
	do {
		if (!take_line(log))
			return false;
	} while (strspn(log->text, " \t") == log->size);
	return true;
}

void pm_lines_rewind(struct pm_log *log)
{
	fseeko(log->file, log->start, SEEK_SET);
	log->number = 0;
	log->is_cut = false;
}

bool pm_lines_stamp(struct pm_log *log, struct pm_stamp *stamp)
{
	strip_colours(log->text, log->plain);
	return !log->is_piece && pm_stamp_find(log->plain, &log->rules, stamp);
}

bool pm_lines_next_stamp(struct pm_log *log, struct pm_stamp *stamp)
{
	while (pm_lines_next(log))
		if (pm_lines_stamp(log, stamp))
			return true;
	return false;
}
