// SPDX-License-Identifier: MIT
#include "lines.h"

#define BOM "\xef\xbb\xbf"

/* Returns a descriptor for what @fd has still to give, which can seek, or a negative errno. */
static int make_seekable(struct pm_lines *lines, int fd, struct pm_error *error)
{
	ssize_t size;
	int copy;

	lines->start = lseek(fd, 0, SEEK_CUR);
	if (lines->start >= 0) {
		copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
		return copy < 0 ? pm_fail(error, -errno, "%s", strerror(errno)) : copy;
	}
	lines->start = 0;
	copy = pm_temporary_file(error);
	while (copy >= 0 && (size = read(fd, lines->text, sizeof(lines->text)))) {
		int err = size < 0 ? -errno : pm_write_all(copy, lines->text, size);

		if (err) {
			close(copy);
			return size < 0 ? pm_fail(error, err, "%s", strerror(-err)) :
					  pm_temporary_file_failed(error, err);
		}
	}
	return copy;
}

static int check_encoding(const struct pm_lines *lines, struct pm_error *error)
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

	if (pread(fileno(lines->file), head, sizeof(head), lines->start) < 0)
		return pm_fail(error, -errno, "%s", strerror(errno));
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (!strncmp(head, formats[i].magic, strlen(formats[i].magic)))
			return pm_fail(error, -EILSEQ, "it is %s; give it as <(%s FILE)",
				       formats[i].what, formats[i].remedy);
	return 0;
}

int pm_lines_open(struct pm_lines *lines, int fd, struct pm_error *error)
{
	fd = make_seekable(lines, fd, error);
	if (fd < 0)
		return fd;
	lines->file = fdopen(fd, "r");
	if (!lines->file) {
		close(fd);
		return pm_fail(error, -ENOMEM, "out of memory");
	}
	pm_lines_rewind(lines);
	return check_encoding(lines, error);
}

static bool take_line(struct pm_lines *lines)
{
	size_t size = 0;
	int c;

	lines->is_piece = lines->is_cut;
	lines->number += !lines->is_piece;
	while ((c = getc_unlocked(lines->file)) != EOF && c != '\n' && c != '\r' &&
	       size < PM_LOG_MAX_LINE) {
		/* A file that was emptied under its writer begins with zeros. */
		if (c || size || lines->is_piece)
			lines->text[size++] = (char)c;
		/* Files that were joined have many BOMs. */
		if (size == 3 && !lines->is_piece && !memcmp(lines->text, BOM, 3))
			size = 0;
	}
	lines->text[size] = '\0';
	lines->size = size;
	lines->is_cut = c != EOF && c != '\n' && c != '\r';
	if (c == '\r')
		c = getc_unlocked(lines->file);
	if (c != '\n')
		ungetc(c, lines->file);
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

bool pm_lines_next(struct pm_lines *lines)
{
	do {
		if (!take_line(lines))
			return false;
	} while (strspn(lines->text, " \t") == lines->size);
	strip_colours(lines->text, lines->plain);
	return true;
}

void pm_lines_rewind(struct pm_lines *lines)
{
	fseeko(lines->file, lines->start, SEEK_SET);
	lines->number = 0;
	lines->is_cut = false;
}

void pm_lines_close(struct pm_lines *lines)
{
	if (lines->file)
		fclose(lines->file);
}
