// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/quality.h"

#include <string.h>

#include "util/index.h"
#include "util/text.h"

#define NOTE_SIZE 512

static const struct reason_entry {
	const char *code;
	enum effect effect;
	const char *text;
	const char *fix;
} table[] = {
#define DEFINE_REASON(code, effect, text, fix) { #code, EFFECT_##effect, text, fix },
#include "model/reasons.def"
#undef DEFINE_REASON
};

_Static_assert(REASON_COUNT <= 8 * sizeof(reason_set), "a reason_set has a bit for each reason");

static const enum accuracy accuracy_of[] = {
	[EFFECT_NONE] = ACCURACY_EXACT,		[EFFECT_UNCERTAIN] = ACCURACY_ESTIMATED,
	[EFFECT_TOO_HIGH] = ACCURACY_ESTIMATED, [EFFECT_SAMPLED] = ACCURACY_ESTIMATED,
	[EFFECT_TOO_LOW] = ACCURACY_PARTIAL,	[EFFECT_UNSEEN] = ACCURACY_UNSEEN,
};

static reason_set with_effect(reason_set reasons, enum effect effect)
{
	reason_set found = 0;

	for (int i = 0; reasons >> i; i++)
		if (table[i].effect == effect)
			found |= reasons & (reason_set)1 << i;
	return found;
}

bool reasons_have_effect(reason_set reasons, enum effect effect)
{
	return with_effect(reasons, effect) != 0;
}

/* NULL if there are none. */
static const struct reason_entry *main_reason(reason_set reasons)
{
	const struct reason_entry *worst = NULL;

	for (int i = 0; reasons >> i; i++)
		if (reasons >> i & 1 && (!worst || table[i].effect > worst->effect))
			worst = &table[i];
	return worst;
}

/* Notes outlive their snapshots. They are made of the table's texts, so there are few to keep. */
static const char *keep_note(const char *first, const char *joint, const char *second)
{
	static struct index notes;
	char note[NOTE_SIZE] = "";

	text_append(note, sizeof(note), "%s%s%s", first, second[0] ? joint : "", second);
	return index_keep_text(&notes, note);
}

const char *reasons_note(reason_set reasons)
{
	const struct reason_entry *reason = main_reason(reasons & ~REASON(not_collected));
	const char *note = reason ? keep_note(reason->text, "; ", reason->fix) : NULL;

	if (note && reasons & REASON(queue_not_found))
		return keep_note(table[REASON_queue_not_found].text, ", and ", note);
	return note;
}

struct quality quality_judge(bool covered, reason_set reasons)
{
	const struct reason_entry *reason = main_reason(reasons);
	enum accuracy accuracy = accuracy_of[reason ? reason->effect : EFFECT_NONE];

	if (accuracy == ACCURACY_EXACT)
		return covered ? (struct quality){} : (struct quality)QUALITY_NOT_COLLECTED;
	/* With no figure, what would have made it inexact does not matter. */
	if (accuracy == ACCURACY_UNSEEN)
		reasons = with_effect(reasons, EFFECT_UNSEEN);
	return (struct quality){ reasons, reasons_note(reasons),
				 covered ? accuracy : ACCURACY_UNSEEN };
}

void quality_merge(struct quality *group, const struct quality *member)
{
	bool mixed = (group->accuracy == ACCURACY_UNSEEN) != (member->accuracy == ACCURACY_UNSEEN);
	reason_set reasons = group->reasons | member->reasons;

	if (member->accuracy > group->accuracy)
		*group = *member;
	if (mixed)
		group->accuracy = ACCURACY_PARTIAL;
	group->reasons = reasons;
}

void quality_lower(struct quality *quality, reason_set reasons)
{
	struct quality lower = quality_judge(true, reasons);

	if (quality->accuracy != ACCURACY_UNSEEN)
		quality_merge(quality, &lower);
}

struct quality quality_from_port(const struct quality *unseen)
{
	return (struct quality){ unseen->reasons | REASON(port_bytes),
				 keep_note(table[REASON_port_bytes].text, ": ", unseen->note ?: ""),
				 ACCURACY_ESTIMATED };
}

const char *reason_code(enum reason reason)
{
	return table[reason].code;
}

reason_set reason_from_code(const char *code)
{
	for (int i = 0; i < REASON_COUNT; i++)
		if (!strcmp(code, table[i].code))
			return (reason_set)1 << i;
	return REASON(unspecified);
}
