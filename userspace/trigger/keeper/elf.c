// SPDX-License-Identifier: MIT
/* What a program's file says besides its symbols. It may say anything. */
#include "site.h"

#define NT_STAPSDT 3

Elf_Scn *elf_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return NULL;
	while ((section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, header) &&
		    !strcmp(elf_strptr(elf, names, header->sh_name) ?: "", name))
			break;
	return section;
}

uint64_t elf_offset(Elf *elf, uint64_t address)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(elf, i, &header); i++)
		if (header.p_type == PT_LOAD && address - header.p_vaddr < header.p_filesz)
			return address - header.p_vaddr + header.p_offset;
	return 0;
}

bool elf_is_go(Elf *elf)
{
	return elf_section(elf, ".go.buildinfo", &(GElf_Shdr){});
}

bool elf_next_usdt(Elf *elf, struct usdt *usdt)
{
	GElf_Shdr header, base;
	Elf_Data *data = elf_getdata(elf_section(elf, ".note.stapsdt", &header), NULL);
	size_t owner, body;
	GElf_Nhdr note;

	while ((usdt->position = gelf_getnote(data, usdt->position, &note, &owner, &body))) {
		struct pm_bytes bytes = pm_bytes_of((char *)data->d_buf + body, note.n_descsz);
		uint64_t address = pm_take_u64(&bytes), old_base = pm_take_u64(&bytes);
		uint64_t semaphore = pm_take_u64(&bytes);
		const char *provider = pm_take_string(&bytes), *name = pm_take_string(&bytes);
		/* A tool that has moved the code since, such as prelink, left the notes alone. */
		uint64_t shift = elf_section(elf, ".stapsdt.base", &base) ? base.sh_addr - old_base : 0;

		usdt->operands = pm_take_string(&bytes);
		usdt->address = address + shift;
		usdt->semaphore = semaphore ? semaphore + shift : 0;
		snprintf(usdt->trigger, sizeof(usdt->trigger), "usdt:%s:%s", provider, name);
		if (note.n_type == NT_STAPSDT && !bytes.overrun && gelf_getclass(elf) == ELFCLASS64)
			return true;
	}
	return false;
}

static Elf *open_elf(int fd)
{
	elf_version(EV_CURRENT);
	return elf_begin(fd, ELF_C_READ_MMAP, NULL);
}

int elf_list_usdt(const char *path,
		  void (*each)(const char *trigger, const char *operands, bool how), bool how)
{
	int fd PM_CLOSE = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	int nr = fd < 0 ? -errno : 0;
	Elf *elf = open_elf(fd);

	if (!nr && elf_kind(elf) != ELF_K_ELF)
		nr = -ENOEXEC;
	for (struct usdt usdt = {}; nr >= 0 && elf_next_usdt(elf, &usdt); nr++)
		each(usdt.trigger, usdt.operands, how);
	elf_end(elf);
	return nr;
}

static bool has_interpreter(Elf *elf)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(elf, i, &header); i++)
		if (header.p_type == PT_INTERP)
			return true;
	return false;
}

static bool has_name(Elf *elf, const char *section, const char *name)
{
	const Elf_Data *data = elf_getdata(elf_section(elf, section, &(GElf_Shdr){}), NULL);

	return data && data->d_buf && memmem(data->d_buf, data->d_size, name, strlen(name));
}

struct program_traits elf_traits(const char *path)
{
	int fd PM_CLOSE = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct program_traits traits = {};
	Elf *elf = open_elf(fd);

	if (elf_kind(elf) == ELF_K_ELF) {
		traits.preload_obstacle =
			elf_is_go(elf) ? "a Go program, which makes its own system calls" :
			!has_interpreter(elf) ? "linked statically" :
			gelf_getclass(elf) != ELFCLASS64 ? "a 32-bit program" : NULL;
		traits.checks_leaks = has_name(elf, ".dynstr", "__asan_init") ||
				      has_name(elf, ".dynstr", "__lsan_init") ||
				      has_name(elf, ".dynstr", "liblsan.so") ||
				      has_name(elf, ".strtab", "__lsan_do_leak_check");
	}
	elf_end(elf);
	return traits;
}
