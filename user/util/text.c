// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "util/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

/* The length of the UTF-8 character at `text`, or 0. mbrtowc() would follow the locale. */
static size_t decode(const char *text, wchar_t *code)
{
	static const wchar_t min_code[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *byte = (const unsigned char *)text;
	size_t length = byte[0] >= 0xf0 ? 4 : byte[0] >= 0xe0 ? 3 : 2;

	*code = byte[0];
	if (byte[0] < 0x80)
		return 1;
	if (byte[0] < 0xc0 || byte[0] > 0xf4)
		return 0;
	*code &= 0x7f >> length;
	for (size_t i = 1; i < length; i++) {
		if ((byte[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (byte[i] & 0x3f);
	}
	if (*code < min_code[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

static bool is_allowed(wchar_t code, enum text_level level)
{
	bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
	bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);

	if (level >= TEXT_PLAIN && (control || reorders))
		return false;
	return level < TEXT_TERMINAL || wcwidth(code) > 0;
}

void text_escape(char *to, size_t size, const char *from, enum text_level level)
{
	size_t used = 0;

	/* Neither a character nor an escape takes more than four bytes. */
	while (*from && used + 4 < size) {
		wchar_t code;
		size_t length = decode(from, &code);

		if (length && is_allowed(code, level)) {
			memcpy(to + used, from, length);
			used += length;
			from += length;
		} else {
			used += snprintf(to + used, size - used, "\\x%02x", (unsigned char)*from++);
		}
	}
	to[used] = '\0';
}

void text_unescape(char *to, size_t size, const char *from)
{
	size_t used = 0;

	for (; *from && used + 1 < size; used++) {
		const char *digits = *from == '\\' ? text_after(from, "\\x") : NULL;

		if (digits && digits[0] >= '8' && strspn(digits, "0123456789abcdef") >= 2) {
			to[used] = (char)strtol((char[]){ digits[0], digits[1], '\0' }, NULL, 16);
			from = digits + 2;
		} else {
			to[used] = *from++;
		}
	}
	to[used] = '\0';
}

void text_append(char *to, size_t size, const char *format, ...)
{
	size_t used = strlen(to);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(to + used, size - used, format, arguments);
	va_end(arguments);
}

const char *text_after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) != 0 ? NULL : text + length;
}

bool text_ends_with(const char *text, const char *suffix)
{
	return strlen(text) >= strlen(suffix) &&
	       !strcasecmp(text + strlen(text) - strlen(suffix), suffix);
}

bool text_is_among(const char *text, const char *const *list)
{
	while (*list && strcmp(*list, text) != 0)
		list++;
	return *list;
}

bool text_is_made_of(const char *text, const char *characters)
{
	return text && text[0] && !text[strspn(text, characters)];
}

static size_t measure(const char *text, int limit, int *width)
{
	size_t used = 0, length;
	wchar_t code;

	*width = 0;
	while (text[used] && (length = decode(text + used, &code)) &&
	       *width + wcwidth(code) <= limit) {
		*width += wcwidth(code);
		used += length;
	}
	return used;
}

int text_width(const char *text)
{
	int width;

	measure(text, (int)strlen(text), &width);
	return width;
}

size_t text_fit(const char *text, int columns)
{
	int width;

	return measure(text, columns, &width);
}
