// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "recording/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "util/util.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static int refuse(const struct input *input, int number)
{
	log_line("cannot read %s: %s; %s", input->path, strerror(number),
		 number == EISDIR ? "name the files in it" :
		 number == EMFILE ? "raise `ulimit -Hn`, or give fewer files" :
				    "check its name and its rights");
	return -number;
}

int input_open(struct input *input, const char *path)
{
	int fd = strcmp(path, INPUT_STANDARD) != 0 ? open(path, O_RDONLY | O_CLOEXEC) :
						     dup(STDIN_FILENO);

	*input = (struct input){ .path = path };
	if (fd < 0)
		return refuse(input, errno);
	input->file = must_have(gzdopen(fd, "r"));
	if (fstat(fd, &input->status))
		return refuse(input, errno);
	return S_ISDIR(input->status.st_mode) ? refuse(input, EISDIR) : 0;
}

void input_close(struct input *input)
{
	if (input->file)
		gzclose(input->file);
	input->file = NULL;
}

int input_rewind(struct input *input)
{
	input->at = input->size = input->offset = 0;
	return gzrewind(input->file) ? refuse(input, ESPIPE) : 0;
}

size_t input_fill(struct input *input)
{
	size_t mark = strlen(BYTE_ORDER_MARK);
	int size, number;

	if (input->at < input->size || input->trouble)
		return input->size - input->at;
	input->offset += input->size;
	size = gzread(input->file, input->buffer, sizeof(input->buffer));
	input->size = size > 0 ? size : 0;
	input->at = !input->offset && input->size >= mark &&
				    !memcmp(input->buffer, BYTE_ORDER_MARK, mark) ?
			    mark :
			    0;
	gzerror(input->file, &number);
	input->cut_off |= number == Z_BUF_ERROR;
	if (size < 0)
		input->trouble = number == Z_ERRNO ? strerror(errno) : "its compression is damaged";
	return input->size - input->at;
}

bool input_is(const struct input *input, const struct stat *status)
{
	return S_ISREG(status->st_mode) && input->status.st_dev == status->st_dev &&
	       input->status.st_ino == status->st_ino;
}

int input_read_line(struct input *input, struct input_line *line, size_t limit)
{
	size_t left;

	line->length = 0;
	line->is_whole = false;
	while (!line->is_whole && (left = input_fill(input))) {
		const char *start = input->buffer + input->at, *end = memchr(start, '\n', left);
		size_t length = end ? (size_t)(end - start) : left;

		if (line->length + length > limit)
			return -E2BIG;
		if (line->length + length >= line->room) {
			line->room = 2 * (line->length + length) + 1;
			line->text = must_resize(line->text, line->room, 1);
		}
		memcpy(line->text + line->length, start, length);
		line->length += length;
		line->text[line->length] = '\0';
		line->is_whole = end;
		input->at += length + line->is_whole;
	}
	return line->is_whole || line->length;
}
