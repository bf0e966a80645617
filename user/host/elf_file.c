// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/elf_file.h"

#include <errno.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

/* Linkers write about a dozen. */
#define MAX_SEGMENTS 256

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

static int check(Elf *elf, int fd, uint64_t offset)
{
	GElf_Phdr segment, unwind = {}, code = {};
	size_t count;

	if (gelf_getclass(elf) != ELFCLASS64 || elf_getphdrnum(elf, &count) || count > MAX_SEGMENTS)
		return -ENOEXEC;
	for (size_t i = 0; i < count && gelf_getphdr(elf, (int)i, &segment); i++) {
		if (segment.p_type == PT_GNU_EH_FRAME)
			unwind = segment;
		else if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
			 offset - segment.p_offset < segment.p_filesz)
			code = segment;
	}
	if (!unwind.p_type)
		return -ENOEXEC;
	if (!code.p_type)
		return -EFAULT;
	return search_table(fd, &unwind, offset - code.p_offset + code.p_vaddr);
}

int elf_file_check_function(int fd, uint64_t offset)
{
	Elf64_Ehdr header;
	Elf *elf;
	int err;

	/* libelf allocates for every section up front, and the extended count has no bound. */
	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || (!header.e_shnum && header.e_shoff))
		return -ENOEXEC;
	elf_version(EV_CURRENT);
	/* Not mapped: its owner could truncate it under us. */
	elf = elf_begin(fd, ELF_C_READ, NULL);
	err = elf ? check(elf, fd, offset) : -ENOEXEC;
	elf_end(elf);
	return err;
}
