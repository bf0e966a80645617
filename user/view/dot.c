// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/dot.h"

#include "model/tags.h"
#include "util/text.h"

/* Graphviz takes backslashes for commands, and entities even outside HTML. */
void dot_print_text(FILE *out, const char *raw)
{
	char text[TEXT_ESCAPED_SIZE(TAG_SIZE)];

	text_escape(text, sizeof(text), raw, TEXT_PLAIN);
	for (const char *at = text; *at; at++) {
		if (*at == '"' || *at == '\\')
			fputc('\\', out);
		if (*at == '&')
			fputs("&amp;", out);
		else
			fputc(*at, out);
	}
}
