// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/elf_file.h"

#include <errno.h>
#include <gelf.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

/* Linkers write about a dozen. */
#define MAX_SEGMENTS 256
/* libelf reads a symbol or string table whole. UCX's are about 50 kB. */
#define MAX_TABLE_SIZE (4 << 20)

/* The start of .eh_frame_hdr, in the one encoding that linkers use for its sorted table. */
struct unwind_header {
	uint8_t version;
	uint8_t frame_encoding;
	uint8_t count_encoding;
	uint8_t table_encoding;
	int32_t frames;
	uint32_t count;
};

#define ENCODING_UDATA4 0x03
#define ENCODING_PCREL_SDATA4 0x1b
#define ENCODING_DATAREL_SDATA4 0x3b

/* Both are relative to the header. */
struct unwind_entry {
	int32_t function;
	int32_t frame;
};

static int search_table(int fd, const GElf_Phdr *segment, uint64_t address)
{
	struct unwind_header header;
	struct unwind_entry entry;
	uint64_t low = 0, high;

	if (pread(fd, &header, sizeof(header), (off_t)segment->p_offset) != sizeof(header) ||
	    header.version != 1 || header.frame_encoding != ENCODING_PCREL_SDATA4 ||
	    header.count_encoding != ENCODING_UDATA4 ||
	    header.table_encoding != ENCODING_DATAREL_SDATA4 ||
	    sizeof(header) + header.count * sizeof(entry) > segment->p_filesz)
		return -ENOEXEC;

	for (high = header.count; low < high;) {
		uint64_t middle = (low + high) / 2, start;
		uint64_t at = segment->p_offset + sizeof(header) + middle * sizeof(entry);

		if (pread(fd, &entry, sizeof(entry), (off_t)at) != sizeof(entry))
			return -ENOEXEC;
		start = segment->p_vaddr + entry.function;
		if (start == address)
			return 0;
		if (start < address)
			low = middle + 1;
		else
			high = middle;
	}
	return -EFAULT;
}

static size_t count_segments(Elf *elf)
{
	size_t count;

	return elf_getphdrnum(elf, &count) || count > MAX_SEGMENTS ? 0 : count;
}

static bool is_code(const GElf_Phdr *segment)
{
	return segment->p_type == PT_LOAD && segment->p_flags & PF_X;
}

static int check(Elf *elf, int fd, uint64_t offset)
{
	GElf_Phdr segment, unwind = {}, code = {};

	for (size_t i = 0; i < count_segments(elf) && gelf_getphdr(elf, (int)i, &segment); i++) {
		if (segment.p_type == PT_GNU_EH_FRAME)
			unwind = segment;
		else if (is_code(&segment) && offset - segment.p_offset < segment.p_filesz)
			code = segment;
	}
	if (!unwind.p_type)
		return -ENOEXEC;
	if (!code.p_type)
		return -EFAULT;
	return search_table(fd, &unwind, offset - code.p_offset + code.p_vaddr);
}

static Elf *begin(int fd)
{
	Elf64_Ehdr header;

	/* libelf allocates for every section up front, and the extended count has no bound. */
	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || (!header.e_shnum && header.e_shoff))
		return NULL;
	elf_version(EV_CURRENT);
	/* The file is read and not mapped, since its owner could truncate it meanwhile. */
	return elf_begin(fd, ELF_C_READ, NULL);
}

int elf_file_check_function(int fd, uint64_t offset)
{
	Elf *elf = begin(fd);
	int err = elf ? check(elf, fd, offset) : -ENOEXEC;

	elf_end(elf);
	return err;
}

/* Zero if it is not in the file's code. */
static uint64_t offset_of(Elf *elf, uint64_t address)
{
	GElf_Phdr segment;

	for (size_t i = 0; i < count_segments(elf) && gelf_getphdr(elf, (int)i, &segment); i++)
		if (is_code(&segment) && address - segment.p_vaddr < segment.p_filesz)
			return address - segment.p_vaddr + segment.p_offset;
	return 0;
}

static Elf_Data *read_table(Elf_Scn *section, GElf_Word type, GElf_Shdr *header)
{
	if (!section || !gelf_getshdr(section, header) || header->sh_type != type ||
	    header->sh_size > MAX_TABLE_SIZE)
		return NULL;
	return elf_getdata(section, NULL);
}

static bool has_text_at(const Elf_Data *texts, size_t at, const char *text)
{
	size_t size = strlen(text) + 1;

	return at + size <= texts->d_size && !memcmp((const char *)texts->d_buf + at, text, size);
}

int elf_file_find_exports(int fd, const char *const *names, size_t count, uint64_t *offsets)
{
	Elf_Data *symbols = NULL, *texts = NULL;
	Elf_Scn *section = NULL;
	Elf *elf = begin(fd);
	GElf_Shdr header;
	GElf_Sym symbol;

	memset(offsets, 0, count * sizeof(*offsets));
	while (elf && !symbols && (section = elf_nextscn(elf, section)))
		symbols = read_table(section, SHT_DYNSYM, &header);
	if (symbols)
		texts = read_table(elf_getscn(elf, header.sh_link), SHT_STRTAB, &header);
	for (int i = 0; texts && gelf_getsym(symbols, i, &symbol); i++)
		for (size_t k = 0; k < count; k++)
			if (!offsets[k] && GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
			    symbol.st_shndx != SHN_UNDEF &&
			    has_text_at(texts, symbol.st_name, names[k]))
				offsets[k] = offset_of(elf, symbol.st_value);
	elf_end(elf);
	return texts ? 0 : -ENOEXEC;
}
