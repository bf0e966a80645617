/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Where functions start in a stripped ELF file. The file is untrusted, and is only ever read. */
#ifndef HOST_ELF_FILE_H
#define HOST_ELF_FILE_H

#include <stdint.h>

/*
 * Returns 0 if the unwind table has a function that starts at this offset in the file, -EFAULT
 * if it has none there, and -ENOEXEC if there is no table to ask.
 */
int elf_file_check_function(int fd, uint64_t offset);

#endif
