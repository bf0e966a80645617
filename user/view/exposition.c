// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/exposition.h"

#include "model/counter.h"
#include "model/tags.h"
#include "util/text.h"

void exposition_heading(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void exposition_label(FILE *out, const char *name, const char *raw)
{
	char text[TEXT_ESCAPED_SIZE(TAG_SIZE)];

	text_escape(text, sizeof(text), raw, TEXT_PLAIN);
	fprintf(out, "%s=\"", name);
	for (const char *at = text; *at; at++) {
		if (*at == '"' || *at == '\\')
			fputc('\\', out);
		fputc(*at, out);
	}
	fputc('"', out);
}

const char *exposition_direction(int way)
{
	return way == SUM_TX_BYTES ? "tx" : "rx";
}
