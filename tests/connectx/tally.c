// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The count of each QP's work. A send WR counts when it leaves its queue, whether it succeeded,
 * failed, was flushed or was abandoned. A receive counts if it succeeded, without a GRH's bytes.
 */
#include <inttypes.h>

#include "table.h"
#include "tally.h"

static struct tally *tallies[OBJECTS];

struct tally *tally_open(u32 qpn)
{
	if (!tallies[qpn])
		tallies[qpn] = zalloc(sizeof(struct tally));
	tallies[qpn]->destroyed = false;
	return tallies[qpn];
}

void tally_forget_destroyed(void)
{
	for (u32 qpn = 0; qpn < OBJECTS; qpn++) {
		if (tallies[qpn] && tallies[qpn]->destroyed) {
			free(tallies[qpn]);
			tallies[qpn] = NULL;
		}
	}
}

static void print_one(FILE *file, u32 qpn, const struct tally *tally)
{
	static const char *const kinds[KINDS] = {
		"send", "write", "read", "atomic", "other", "recv"
	};
	const char *comma = "";

	fprintf(file, "{\"qpn\":%u,\"number\":%u,\"type\":\"%s\",\"uid\":%u,\"peer\":%u,", qpn,
		tally->number, tally->type, tally->uid, tally->peer);
	fprintf(file, "\"devx\":%s,\"destroyed\":%s,\"ops\":{", tally->devx ? "true" : "false",
		tally->destroyed ? "true" : "false");
	for (int kind = 0; kind < KINDS; kind++) {
		if (!tally->wrs[kind])
			continue;
		fprintf(file, "%s\"%s\":{\"wrs\":%" PRIu64 ",\"bytes\":%" PRIu64 "}", comma,
			kinds[kind], tally->wrs[kind], tally->bytes[kind]);
		comma = ",";
	}
	fprintf(file, "},\"wqebbs\":%" PRIu64 ",\"sq_psns\":%" PRIu64 ",\"rq_psns\":%" PRIu64,
		tally->wqebbs, tally->sq_psns, tally->rq_psns);
	fprintf(file, ",\"errors\":%" PRIu64 ",\"flushes\":%" PRIu64 ",\"abandoned\":%" PRIu64 "}",
		tally->errors, tally->flushes, tally->abandoned);
}

void tally_print(FILE *file)
{
	const char *comma = "";

	fputc('[', file);
	for (u32 qpn = 0; qpn < OBJECTS; qpn++) {
		if (!tallies[qpn] || !tallies[qpn]->type)
			continue;
		fputs(comma, file);
		print_one(file, qpn, tallies[qpn]);
		comma = ",\n";
	}
	fputs("]\n", file);
}
