// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Standard error while the screen is up, where anything written to it would spoil the picture. */
#include "cli/top/terminal.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "util/util.h"

static int real_stderr = -1;
static int held = -1; /* a pipe's end. What does not fit the pipe is dropped, and stalls nobody. */
static char kept[16384];
static size_t kept_size;
static uint64_t latest_ns;

void messages_hold(void)
{
	int ends[2];

	if (!isatty(STDERR_FILENO) || pipe2(ends, O_CLOEXEC | O_NONBLOCK))
		return;
	real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	if (real_stderr >= 0 && dup2(ends[1], STDERR_FILENO) >= 0)
		held = ends[0];
	else
		close(ends[0]);
	close(ends[1]);
}

/* When there is no more room, the older half goes. */
static void read_held(void)
{
	ssize_t length;

	while (held >= 0 && (length = read(held, kept + kept_size, sizeof(kept) - kept_size)) > 0) {
		kept_size += length;
		latest_ns = clock_ns();
		if (kept_size == sizeof(kept)) {
			kept_size /= 2;
			memmove(kept, kept + kept_size, kept_size);
		}
	}
}

void messages_release(void)
{
	ssize_t ignored;

	if (held < 0)
		return;
	read_held();
	dup2(real_stderr, STDERR_FILENO);
	close(real_stderr);
	close(held);
	held = -1;
	ignored = write(STDERR_FILENO, kept, kept_size);
	(void)ignored;
}

const char *messages_latest(uint64_t max_age_ns)
{
	static char line[1024];
	size_t end, start;

	read_held();
	if (clock_ns() - latest_ns > max_age_ns)
		return "";
	end = kept_size - (kept_size && kept[kept_size - 1] == '\n');
	for (start = end; start && kept[start - 1] != '\n';)
		start--;
	string_copy_sized(line, end - start < sizeof(line) ? end - start + 1 : sizeof(line),
			  kept + start);
	return line;
}
