// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The name of a recording, from what -o gives. */
#include "recording/sink.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"
#include "util/util.h"

/* `at` is just past a %. Returns where the pattern goes on, or NULL. */
static const char *add_variable(char *path, const char *at)
{
	const char *end = text_after(at, "q{") ? strchr(at, '}') : NULL, *value;
	char *name;

	if (!end) {
		log_line(
			"-o has '%%%.1s', which stands for nothing; use %%h, %%p, %%q{VARIABLE} or %%%%",
			at);
		return NULL;
	}
	name = must_have(strndup(at + 2, end - at - 2));
	value = getenv(name);
	if (value)
		text_append(path, PATH_MAX, "%s", value);
	else
		log_line(
			"-o has %%q{%s}, which is not set; export it, and keep it with sudo --preserve-env",
			name);
	free(name);
	return value ? end + 1 : NULL;
}

int pattern_expand(char path[PATH_MAX], const char *pattern, const char *host, pid_t pid)
{
	const char *at = pattern;

	path[0] = '\0';
	while (at && *at) {
		size_t length = strcspn(at, "%");

		text_append(path, PATH_MAX, "%.*s", (int)length, at);
		at += length;
		if (!*at++)
			break;
		if (*at == 'h')
			text_append(path, PATH_MAX, "%s", host);
		else if (*at == 'p')
			text_append(path, PATH_MAX, "%d", pid);
		else if (*at == '%')
			text_append(path, PATH_MAX, "%%");
		at = *at && strchr("hp%", *at) ? at + 1 : add_variable(path, at);
	}
	if (at && (!path[0] || strlen(path) == PATH_MAX - 1)) {
		log_line("-o gives a name that is %s; choose another",
			 path[0] ? "too long" : "empty");
		return -EINVAL;
	}
	return at ? 0 : -EINVAL;
}
