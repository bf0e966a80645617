// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Adds to a diagnosis, and names what is in one. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/names.h"
#include "model/why/rules.h"

const char *name_of_verdict(enum verdict verdict)
{
	static const char *const names[] = { "idle", "healthy", "unknown", "straggler", "hung" };

	return names[verdict];
}

const char *name_of_cause(enum cause cause)
{
	static const char *const names[] = { "stopped",	    "gone", "failed", "not_polling",
					     "not_sending", "slow", "path" };

	return names[cause];
}

const char *owner_label(char text[OWNER_LABEL_SIZE], const struct owner_identity *owner)
{
	if (owner->rank != UNKNOWN)
		snprintf(text, OWNER_LABEL_SIZE, "rank %" PRId64, owner->rank);
	else if (owner->pid != UNKNOWN)
		snprintf(text, OWNER_LABEL_SIZE, "pid %" PRId64 " on %s", owner->pid, owner->host);
	else
		snprintf(text, OWNER_LABEL_SIZE, "%s on %s",
			 owner->comm[0] ? owner->comm : "a process", owner->host);
	return text;
}

const char *peer_label(char text[OWNER_LABEL_SIZE], const struct end *end)
{
	return end->peer ? owner_label(text, end->peer->process->owner) :
			   name_endpoint(text, &end->now->qp.peer);
}

void findings_raise(struct diagnosis *diagnosis, enum verdict verdict)
{
	diagnosis->verdict = MAX(diagnosis->verdict, verdict);
}

struct suspect *findings_blame(struct diagnosis *diagnosis, enum cause cause,
			       const struct owner_identity *owner, const char *format, ...)
{
	struct suspect *suspect;
	va_list arguments;

	diagnosis->suspects =
		must_grow(diagnosis->suspects, diagnosis->suspect_count, sizeof(*suspect));
	suspect = &diagnosis->suspects[diagnosis->suspect_count++];
	*suspect = (struct suspect){ .cause = cause, .party = { *owner, NULL, UNKNOWN } };
	va_start(arguments, format);
	vsnprintf(suspect->evidence, sizeof(suspect->evidence), format, arguments);
	va_end(arguments);
	return suspect;
}

struct owner_identity findings_host_of(const struct owner_identity *owner)
{
	struct owner_identity host = OWNER_UNKNOWN;

	host.host = owner->host;
	tags_share_job(&host.tags, &owner->tags);
	return host;
}

void findings_note(struct diagnosis *diagnosis, const char *format, ...)
{
	char text[EVIDENCE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	for (size_t i = 0; i < diagnosis->note_count; i++)
		if (!strcmp(diagnosis->notes[i], text))
			return;
	if (diagnosis->note_count < MAX_NOTES)
		diagnosis->notes[diagnosis->note_count++] = must_have(strdup(text));
}

void findings_look_at(struct diagnosis *diagnosis, const struct end *end)
{
	const struct qp_identity *qp = &end->now->qp;

	if (end->peer_state != PEER_UNSEEN)
		return;
	if (qp->peer.lid == qp->local.lid && !strcmp(qp->peer.gid, qp->local.gid))
		findings_note(
			diagnosis,
			"Some peers are on the same host, but were left out. Watch without a filter, or with --job.");
	diagnosis->addresses =
		must_grow(diagnosis->addresses, diagnosis->address_count, sizeof(struct endpoint));
	diagnosis->addresses[diagnosis->address_count] = end->now->qp.peer;
	diagnosis->addresses[diagnosis->address_count++].qpn = UNKNOWN;
}

void diagnosis_clear(struct diagnosis *diagnosis)
{
	for (size_t i = 0; i < diagnosis->note_count; i++)
		free(diagnosis->notes[i]);
	free(diagnosis->suspects);
	free(diagnosis->waits);
	free(diagnosis->addresses);
}
