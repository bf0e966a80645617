// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/shorten.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/text.h"
#include "util/util.h"

#define SEPARATORS "-_./: "
/* Kubernetes ends the name of a replica with five characters. */
#define WORD_LENGTH 5

struct letter {
	const char *start;
	int size;
	int width;
	bool differs;
	bool is_kept;
};

struct cut {
	struct letter *letters;
	int count;
	int room;
};

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct long_name *)a)->text, ((const struct long_name *)b)->text);
}

/* In sorted order, a name parts from all those beyond its neighbour no later than from that one. */
static void inherit(const struct long_name *name, const struct long_name *neighbour)
{
	size_t at = 0;

	for (; name->text[at] && name->text[at] == neighbour->text[at]; at++)
		name->differs[at] |= neighbour->differs[at];
	name->differs[at] |= name->text[at] != neighbour->text[at] || neighbour->differs[at];
}

void shorten_compare(struct long_name *names, size_t count)
{
	if (!count)
		return;
	qsort(names, count, sizeof(*names), compare_names);
	for (size_t i = 1; i < count; i++)
		inherit(&names[i], &names[i - 1]);
	for (size_t i = count - 1; i > 0; i--)
		inherit(&names[i - 1], &names[i]);
}

static struct cut split(struct long_name name, int width)
{
	size_t length = strlen(name.text), size;
	/* With nothing kept, there is one '+'. */
	struct cut cut = { must_alloc((length + 1) * sizeof(*cut.letters)), 0, width - 1 };

	for (size_t at = 0; at < length; at += size) {
		struct letter *letter = &cut.letters[cut.count++];

		size = text_fit(name.text + at, 1);
		*letter = (struct letter){ .start = name.text + at, .width = size ? 1 : 2 };
		size = size ?: text_fit(letter->start, 2) ?: 1;
		letter->size = (int)size;
		letter->differs = name.differs &&
				  memchr(name.differs + at, true, size + (at + size == length));
	}
	return cut;
}

static bool is_missing(const struct cut *cut, int at)
{
	return at >= 0 && at < cut->count && !cut->letters[at].is_kept;
}

/* Returns false if there is no such letter, or no room. */
static bool keep(struct cut *cut, int at)
{
	int cost;

	if (!is_missing(cut, at))
		return at >= 0 && at < cut->count;
	/* It may split a gap in two, or close one. */
	cost = cut->letters[at].width + is_missing(cut, at - 1) + is_missing(cut, at + 1) - 1;
	if (cost > cut->room)
		return false;
	cut->room -= cost;
	return cut->letters[at].is_kept = true;
}

static bool is_in_word(const struct cut *cut, int at)
{
	return at >= 0 && at < cut->count && !strchr(SEPARATORS, cut->letters[at].start[0]);
}

static void keep_word_around(struct cut *cut, int at)
{
	int first = at, last = at;

	while (last - first + 1 < WORD_LENGTH && is_in_word(cut, last + 1) && keep(cut, last + 1))
		last++;
	while (last - first + 1 < WORD_LENGTH && is_in_word(cut, first) &&
	       is_in_word(cut, first - 1) && keep(cut, first - 1))
		first--;
}

/* A short last word is usually a replica's number. */
static void keep_short_last_word(struct cut *cut)
{
	int first = cut->count;

	while (is_in_word(cut, first - 1))
		first--;
	if (cut->count - first <= MIN(WORD_LENGTH, cut->room / 2))
		for (int at = cut->count - 1; at >= first; at--)
			keep(cut, at);
}

static void fill(struct cut *cut, bool keep_end)
{
	int start = keep_end ? cut->count : 0;

	/* A pod's own name says more than its namespace. */
	for (int at = cut->count - 1; !start && at >= 0; at--)
		if (cut->letters[at].start[0] == '/')
			start = at + 1;
	for (int at = start; keep(cut, at); at++)
		;
	for (int at = start - 1; keep(cut, at); at--)
		;
}

void shorten_name(char *to, struct long_name name, int width, bool keep_end)
{
	struct cut cut;

	if (text_width(name.text) <= width) {
		memmove(to, name.text, strlen(name.text) + 1);
		return;
	}
	cut = split(name, width);
	for (int at = cut.count - 1; at >= 0; at--)
		if (cut.letters[at].differs)
			keep(&cut, at);
	for (int at = cut.count - 1; at >= 0; at--)
		if (cut.letters[at].differs && cut.letters[at].is_kept)
			keep_word_around(&cut, at);
	keep_short_last_word(&cut);
	fill(&cut, keep_end);

	for (int at = 0; at < cut.count; at++) {
		const struct letter *letter = &cut.letters[at];

		if (letter->is_kept)
			to = (char *)memmove(to, letter->start, letter->size) + letter->size;
		else if (!is_missing(&cut, at - 1))
			*to++ = '+';
	}
	*to = '\0';
	free(cut.letters);
}
