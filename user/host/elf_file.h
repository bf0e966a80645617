/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Where functions start in a stripped ELF file. The file is untrusted, and is only ever read. */
#ifndef HOST_ELF_FILE_H
#define HOST_ELF_FILE_H

#include <stddef.h>
#include <stdint.h>

/*
 * Returns 0 if the unwind table has a function that starts at this offset in the file, -EFAULT
 * if it has none there, and -ENOEXEC if there is no table to ask.
 */
int elf_file_check_function(int fd, uint64_t offset);
/* Gives the offset in the file of each function that it exports, and zero for each other name. */
int elf_file_find_exports(int fd, const char *const *names, size_t count, uint64_t *offsets);

#endif
