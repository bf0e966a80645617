/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A file that is read from its start, gzipped or not, and without its byte-order mark. */
#ifndef RECORDING_INPUT_H
#define RECORDING_INPUT_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <zlib.h>

#define INPUT_STANDARD "-"

struct input {
	const char *path;
	struct stat status;
	gzFile file;
	char buffer[8192];
	size_t at;
	size_t size;
	uint64_t offset;     /* of the buffer, in the uncompressed text */
	const char *trouble; /* why reading failed; NULL if it did not, or was cut off */
	bool cut_off;	     /* in the middle of its compressed stream */
};

/* Logs its failure. Close it even then. */
int input_open(struct input *input, const char *path);
void input_close(struct input *input);
int input_rewind(struct input *input);

/* Returns how many bytes there are from `at` on, having read more if there were none. */
size_t input_fill(struct input *input);
/* Whether it is that very file. */
bool input_is(const struct input *input, const struct stat *status);

struct input_line {
	char *text; /* terminated, with no line feed; to be freed at the end */
	size_t length;
	size_t room;
	bool is_whole; /* it ended with a line feed */
};

/* Returns 1, or 0 at the end, or -E2BIG for one that is longer than `limit`. */
int input_read_line(struct input *input, struct input_line *line, size_t limit);

#endif
