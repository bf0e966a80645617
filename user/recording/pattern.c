// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The name of a recording, from what -o gives. */
#include "recording/sink.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"
#include "util/util.h"

/* `at` is just past a %. Returns where the closing brace is, or NULL. */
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
	return value ? end : NULL;
}

int pattern_expand(char path[PATH_MAX], const char *pattern, const char *host, pid_t pid)
{
	path[0] = '\0';
	for (const char *at = pattern; *at; at++) {
		if (*at != '%' || *++at == '%')
			text_append(path, PATH_MAX, "%c", *at);
		else if (*at == 'h')
			text_append(path, PATH_MAX, "%s", host);
		else if (*at == 'p')
			text_append(path, PATH_MAX, "%d", pid);
		else if (!(at = add_variable(path, at)))
			return -EINVAL;
	}
	if (!path[0] || strlen(path) == PATH_MAX - 1) {
		log_line("-o gives a name that is %s; choose another",
			 path[0] ? "too long" : "empty");
		return -EINVAL;
	}
	return 0;
}
