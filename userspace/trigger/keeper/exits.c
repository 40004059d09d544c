// SPDX-License-Identifier: MIT
/*
 * Where a function returns: in its own code, or in any that it jumps to. A probe in the
 * middle of an instruction would wreck the program, so the unwind tables must agree with
 * each one that we find, and at any doubt we find none.
 */
#include <dwarf.h>

#include "site.h"

#ifdef __x86_64__

#define MAX_RANGES 16
#define DWARF_SP 7

/*
 * What follows each opcode:
 *
 *	.  nothing      b  a byte       z  2 or 4 bytes   v  2, 4 or 8   a  8   e  3
 *	m  ModRM        B  it and b     Z  it and z       f  it, and b or z for a test
 *	j  a short jump J  a long one   c  a call         r  a return    t  a trap
 *	p  a prefix     0 8 A  another opcode             2 3 4  VEX or EVEX of that length
 *	x  we do not know it
 */
static const char one_byte[][17] = {
	"mmmmbzxxmmmmbzx0", "mmmmbzxxmmmmbzxx", "mmmmbzpxmmmmbzpx", "mmmmbzpxmmmmbzpx",
	"pppppppppppppppp", "................", "xx4mppppzZbB....", "jjjjjjjjjjjjjjjj",
	"BZxBmmmmmmmmmmmx", "..........x.....", "aaaa....bz......", "bbbbbbbbvvvvvvvv",
	"BBxr32BZe.xxtbxx", "mmmmxxx.mmmmmmmm", "jjjjbbbbcJxj....", "p.ppt.ff......mm",
};
static const char two_bytes[][17] = {
	"mmmmx.....xtxm.x", "mmmmmmmmmmmmmmmm", "xxxxxxxxmmmmmmmm", "......x.8xAxxxxx",
	"mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "BBBBmmm.xxxxmmmm",
	"JJJJJJJJJJJJJJJJ", "mmmmmmmmmmmmmmmm", "...mBmxx...mBmmm", "mmmmmmmmmmBmmmmm",
	"mmBmBBBm........", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm",
};

struct instruction {
	char form;
	/* Its first byte after the prefixes. */
	uint8_t opcode;
	uint8_t modrm;
	int32_t distance;
};

struct range {
	uint64_t start;
	uint64_t end;
};

struct walk {
	Elf *elf;
	Dwarf_CFI *frames;
	unsigned int nr_ranges;
	struct range ranges[MAX_RANGES];
	int nr_exits;
	uint64_t *exits;
};

static char form_in(const char table[][17], uint8_t opcode)
{
	return table[opcode / 16][opcode % 16];
}

static uint8_t take_byte(struct pm_bytes *code)
{
	uint8_t byte;

	pm_take_copy(code, &byte, 1);
	return byte;
}

static char take_vector_opcode(struct pm_bytes *code, int length)
{
	uint8_t first = take_byte(code), opcode;
	int map = length == 2 ? 1 : first & (length == 3 ? 31 : 7);

	pm_take(code, length - 2);
	opcode = take_byte(code);
	if (map == 1)
		return (char)(opcode == 0x77 ? '.' : form_in(two_bytes, opcode) == 'B' ? 'B' : 'm');
	return (char)(map < 7 ? "xxmBxmm"[map] : 'x');
}

static uint8_t take_modrm(struct pm_bytes *code)
{
	uint8_t modrm = take_byte(code), mode = modrm >> 6, base = modrm & 7;

	if (mode != 3 && base == 4)
		base = take_byte(code) & 7;
	pm_take(code, mode == 1 ? 1 : mode == 2 || (!mode && base == 5) ? 4 : 0);
	return modrm;
}

static struct instruction take_instruction(struct pm_bytes *code)
{
	bool is_narrow = false, is_wide = false;
	struct instruction is = {};

	while ((is.form = form_in(one_byte, is.opcode = take_byte(code))) == 'p') {
		is_narrow |= is.opcode == 0x66;
		is_wide = (is.opcode & 0xf8) == 0x48;
	}
	if (is.form == '0')
		is.form = form_in(two_bytes, take_byte(code));
	if (is.form == '8' || is.form == 'A') {
		take_byte(code);
		is.form = is.form == '8' ? 'm' : 'B';
	} else if (strchr("234", is.form)) {
		is.form = take_vector_opcode(code, is.form - '0');
	}
	if (strchr("mBZf", is.form))
		is.modrm = take_modrm(code);
	if (is.form == 'f' && !(is.modrm & 0x30))
		is.form = is.opcode & 1 ? 'Z' : 'B';
	if (strchr("bBj", is.form))
		is.distance = (take_byte(code) ^ 0x80) - 0x80;
	else if (strchr("Jc", is.form))
		is.distance = (int32_t)pm_take_u32(code);
	else if (strchr("zZv", is.form))
		pm_take(code, is_wide && is.form == 'v' ? 8 : is_narrow && !is_wide ? 2 : 4);
	else if (strchr("ae", is.form))
		pm_take(code, is.form == 'a' ? 8 : 3);
	return is;
}

static struct pm_bytes code_at(Elf *elf, uint64_t address, uint64_t size)
{
	size_t file_size = 0;
	const char *file = elf_rawfile(elf, &file_size);
	struct pm_bytes bytes = pm_bytes_of(file, file_size);

	pm_take(&bytes, elf_offset(elf, address) ?: UINT64_MAX);
	bytes.left = pm_min(bytes.left, size);
	return bytes;
}

/* It refuses some prefixes, and older kernels take some vector instructions for jumps. */
bool exits_may_probe(Elf *elf, uint64_t address)
{
	static const uint8_t refused[] = { 0xc4, 0xc5, 0x62, 0xf0, 0x26, 0x2e, 0x36, 0x3e };
	struct pm_bytes code = code_at(elf, address, 1);

	return code.left && !memchr(refused, *code.at, sizeof(refused));
}

/* The piece of code that holds @address, by .eh_frame in its usual encoding; or all zero. */
static struct range range_of(Elf *elf, uint64_t address)
{
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(elf_section(elf, ".eh_frame", &header), NULL);
	const unsigned char *ident = (const unsigned char *)elf_getident(elf, NULL);
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off at = 0; data && data->d_buf &&
			       !dwarf_next_cfi(ident, data, true, at, &at, &entry);) {
		struct pm_bytes fde;
		uint64_t start, size;

		if (dwarf_cfi_cie_p(&entry))
			continue;
		fde = pm_bytes_of(entry.fde.start, entry.fde.end - entry.fde.start);
		start = header.sh_addr + (fde.at - (uint8_t *)data->d_buf);
		start += (int32_t)pm_take_u32(&fde);
		size = pm_take_u32(&fde);
		if (address - start < size)
			return (struct range){ start, start + size };
	}
	return (struct range){};
}

/* 1 if the function has something on the stack there, 0 if it has not, -1 if that is unknown. */
static int has_frame(const struct walk *walk, uint64_t address)
{
	struct Dwarf_Frame_s *frame PM_FREE = NULL;
	Dwarf_Op *rule;
	size_t nr;

	if (dwarf_cfi_addrframe(walk->frames, address, &frame) ||
	    dwarf_frame_cfa(frame, &rule, &nr) || nr != 1 || rule->atom != DW_OP_bregx)
		return -1;
	return rule->number != DWARF_SP || rule->number2 != sizeof(uint64_t);
}

static bool follow(struct walk *walk, uint64_t address)
{
	for (unsigned int i = 0; i < walk->nr_ranges; i++)
		if (address >= walk->ranges[i].start && address < walk->ranges[i].end)
			return true;
	if (walk->nr_ranges == MAX_RANGES)
		return false;
	walk->ranges[walk->nr_ranges] = range_of(walk->elf, address);
	return walk->ranges[walk->nr_ranges++].end;
}

static bool sweep(struct walk *walk, struct range range, uint64_t entry)
{
	struct pm_bytes code = code_at(walk->elf, range.start, range.end - range.start);
	bool goes_on = true, has_added = false;

	if (code.left != range.end - range.start)
		return false;
	while (code.left) {
		uint64_t address = range.end - code.left;
		struct instruction is = take_instruction(&code);
		uint64_t target = range.end - code.left + is.distance;
		bool is_indirect = is.opcode == 0xff && (is.modrm & 0x30) == 0x20;

		if (is.form == 'x' || code.overrun)
			return false;
		/* A jump to the entry would look like another call. */
		if (strchr("jJ", is.form) && (target == entry || !follow(walk, target)))
			return false;
		/* It is a tail call to nobody knows where, unless it is a switch. */
		if (is_indirect && !(has_added && is.modrm >= 0xc0) && has_frame(walk, address) != 1)
			return false;
		if (is.form == 'r' && (walk->nr_exits == MAX_EXITS || has_frame(walk, address)))
			return false;
		if (is.form == 'r')
			walk->exits[walk->nr_exits++] = address;
		has_added = is.opcode == 0x01 && is.modrm >= 0xc0;
		goes_on = !strchr("rct", is.form) && is.opcode != 0xff && is.opcode != 0xe9 &&
			  is.opcode != 0xeb;
	}
	return !goes_on || follow(walk, range.end);
}

int exits_find(Elf *elf, uint64_t entry, uint64_t exits[MAX_EXITS])
{
	struct walk walk = { .elf = elf, .frames = dwarf_getcfi_elf(elf), .exits = exits };
	bool is_sure = walk.frames && !has_frame(&walk, entry) && follow(&walk, entry);

	for (unsigned int i = 0; is_sure && i < walk.nr_ranges; i++)
		is_sure = sweep(&walk, walk.ranges[i], entry);
	dwarf_cfi_end(walk.frames);
	return is_sure ? walk.nr_exits : -1;
}

#else

bool exits_may_probe(Elf *elf, uint64_t address)
{
	return elf_offset(elf, address);
}

int exits_find(Elf *elf, uint64_t entry, uint64_t exits[MAX_EXITS])
{
	(void)elf;
	(void)entry;
	(void)exits;
	return -1;
}

#endif
