// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/job_id.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"
#include "util/util.h"

/* PBS has up to 12, and any number of this many fits an int64_t. */
#define MAX_DIGITS 18
/* After its 's', in Crockford's base 32. */
#define SLUID_LENGTH 13
#define HOST_CHARACTERS TEXT_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-_."

/* Returns what follows the number, or NULL. */
static const char *take_number(const char *text, uint64_t *number)
{
	size_t length = strspn(text, TEXT_DIGITS);

	*number = strtoull(text, NULL, 10);
	return length && length <= MAX_DIGITS ? text + length : NULL;
}

static const char *take_index(const char *text, int64_t *index)
{
	uint64_t number;

	*index = UNKNOWN;
	if (text[0] != '[')
		return text;
	if (text[1] == ']')
		return text + 2;
	text = take_number(text + 1, &number);
	*index = (int64_t)number;
	return text ? text_after(text, "]") : NULL;
}

/* The server's port, and the server that a job was moved to, follow ':' and '@'. */
bool job_id_parse(const char *text, struct numbered_id *id)
{
	const char *rest = text ? take_number(text, &id->number) : NULL;

	rest = rest ? take_index(rest, &id->index) : NULL;
	id->server[0] = '\0';
	if (!rest || rest[0] != '.')
		return rest && !rest[0];
	snprintf(id->server, sizeof(id->server), "%.*s", (int)strcspn(rest + 1, ":@"), rest + 1);
	return text_is_made_of(id->server, HOST_CHARACTERS);
}

const char *job_id_format(const struct numbered_id *id, char room[TAG_SIZE])
{
	snprintf(room, TAG_SIZE, "%" PRIu64, id->number);
	if (id->index != UNKNOWN)
		text_append(room, TAG_SIZE, "[%" PRId64 "]", id->index);
	if (id->server[0])
		text_append(room, TAG_SIZE, ".%s", id->server);
	return room;
}

static const char *after_flux_prefix(const char *text)
{
	return text ? text_after(text, FLUX_PREFIX) ?: text_after(text, "f") : NULL;
}

bool job_id_parse_flux(const char *text, uint64_t *id)
{
	static const char digits[] = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";
	const char *at = after_flux_prefix(text);

	if (!text_is_made_of(at, digits))
		return false;
	for (*id = 0; *at; at++)
		if (__builtin_mul_overflow(*id, strlen(digits), id) ||
		    __builtin_add_overflow(*id, strchr(digits, *at) - digits, id))
			return false;
	return true;
}

const char *job_id_format_flux(const char *text, char room[TAG_SIZE])
{
	uint64_t id;

	if (!job_id_parse_flux(text, &id))
		return NULL;
	snprintf(room, TAG_SIZE, FLUX_PREFIX "%s", after_flux_prefix(text));
	return room;
}

bool job_id_is_sluid(const char *text)
{
	return text && text[0] == 's' && strlen(text + 1) == SLUID_LENGTH &&
	       text_is_made_of(text + 1, TEXT_DIGITS "ABCDEFGHJKMNPQRSTVWXYZ");
}

bool job_id_is_uuid(const char *text)
{
	return text_is_made_of(text, TEXT_DIGITS "abcdef-") && strlen(text) == UUID_LENGTH;
}
