// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A verdict in a few lines: who is at fault, the evidence, and what to do next. */
#include <inttypes.h>

#include "model/names.h"
#include "view/text.h"
#include "view/why.h"

/* JSON has them all. */
#define MAX_SHOWN_SUSPECTS 5
#define MAX_SHOWN_ADDRESSES 8

const char *why_advice(char text[EVIDENCE_SIZE], const struct suspect *suspect)
{
	static const char *const stack =
		"see where it is, with `py-spy dump -p PID` or `gdb -p PID`";
	static const char *const advice[] = {
		[CAUSE_STOPPED] =
			"find the debugger, signal or freezer that holds it; `kill -CONT PID` undoes a SIGSTOP",
		[CAUSE_GONE] =
			"look in its log, and in `dmesg` for an OOM kill, a segfault or a GPU's Xid",
		[CAUSE_FAILED] =
			"look in its log; `rdmasnoop events --failed` explains failures as they happen",
		[CAUSE_SLOW] =
			"compare its GPU's clocks, its CPU and its input with another rank's",
		[CAUSE_PATH] = "check `rdmasnoop ports -a`, the cable and the switch's port",
	};
	const struct owner_identity *owner = &suspect->party.owner;
	const char *what = advice[suspect->cause] ?: stack;

	if (suspect->lives_on)
		what = "look in its log for why it closed the connection";
	if (suspect->has_ended && suspect->cause == CAUSE_STOPPED)
		what = "look in its log and the scheduler's for the debugger, signal or freezer that held it";
	if (suspect->has_ended && what == stack)
		what = "look in the job's logs for what it did last, and in `dmesg` for a GPU's Xid";
	if (what == stack && owner->pid == UNKNOWN)
		what = "compare the stacks of the job's ranks, with `py-spy dump` or `gdb`, and check `nvidia-smi`";
	snprintf(text, EVIDENCE_SIZE, "On %s", owner->host);
	if (suspect->peer.owner.host && suspect->peer.owner.host != owner->host)
		text_append(text, EVIDENCE_SIZE, " and %s", suspect->peer.owner.host);
	text_append(text, EVIDENCE_SIZE, ", ");
	for (const char *at = what; *at; at++) {
		if (text_after(at, "PID") && owner->pid != UNKNOWN) {
			text_append(text, EVIDENCE_SIZE, "%" PRId64, owner->pid);
			at += 2;
		} else {
			text_append(text, EVIDENCE_SIZE, "%c", *at);
		}
	}
	text_append(text, EVIDENCE_SIZE, ".");
	return text;
}

static void append_party(char text[NOTE_SIZE], const struct party *party)
{
	static const struct {
		enum tag tag;
		const char *name;
	} tenants[] = { { TAG_JOB_ID, "job" },
			{ TAG_POD_NAME, "pod" },
			{ TAG_CONTAINER_NAME, "container" } };
	const struct owner_identity *owner = &party->owner;
	char room[TAG_SIZE];

	if (owner->rank != UNKNOWN)
		text_append(text, NOTE_SIZE, "rank %" PRId64 ", ", owner->rank);
	text_append(text, NOTE_SIZE, "host %s", owner->host);
	if (party->device)
		text_append(text, NOTE_SIZE, ", port %s", party->device);
	if (party->device && party->port != UNKNOWN)
		text_append(text, NOTE_SIZE, "/%" PRId64, party->port);
	if (owner->pid != UNKNOWN)
		text_append(text, NOTE_SIZE, ", pid %" PRId64, owner->pid);
	if (owner->comm[0])
		text_append(text, NOTE_SIZE, " (%s)", owner->comm);
	for (size_t i = 0; i < ARRAY_SIZE(tenants); i++)
		if (tags_show(&owner->tags, tenants[i].tag, room)[0])
			text_append(text, NOTE_SIZE, ", %s %s", tenants[i].name,
				    tags_show(&owner->tags, tenants[i].tag, room));
}

static void append_claim(char text[EVIDENCE_SIZE], const struct suspect *suspect,
			 enum verdict verdict)
{
	static const char *const claims[] = {
		[CAUSE_STOPPED] = "is stopped",		[CAUSE_GONE] = "has gone",
		[CAUSE_FAILED] = "has a failed QP",	[CAUSE_NOT_POLLING] = "is not polling",
		[CAUSE_NOT_SENDING] = "is not sending", [CAUSE_SLOW] = "is slow",
	};
	char label[OWNER_LABEL_SIZE], peer[OWNER_LABEL_SIZE];

	owner_label(label, &suspect->party.owner);
	if (suspect->cause != CAUSE_PATH) {
		text_append(text, EVIDENCE_SIZE, "%s %s", label,
			    suspect->lives_on ? "has destroyed a QP that its peer still uses" :
						claims[suspect->cause]);
		return;
	}
	if (suspect->peer.owner.host)
		text_append(text, EVIDENCE_SIZE, "the path between %s and %s", label,
			    owner_label(peer, &suspect->peer.owner));
	else
		text_append(text, EVIDENCE_SIZE, "the link of %s on %s", suspect->party.device,
			    suspect->party.owner.host);
	text_append(text, EVIDENCE_SIZE, verdict == VERDICT_HUNG ? " is at fault" : " is slow");
}

const char *why_claim(char text[EVIDENCE_SIZE], const struct diagnosis *diagnosis)
{
	static const char *const plain[] = {
		[VERDICT_IDLE] = "nothing moves, and nobody is seen to wait on RDMA",
		[VERDICT_HEALTHY] = "traffic moves, and nobody is seen to hold the others up",
		[VERDICT_UNKNOWN] = "what was seen is not enough for a verdict",
		[VERDICT_HUNG] = "some waits never ended, and their cause is unknown",
	};

	text[0] = '\0';
	if (diagnosis->suspect_count)
		append_claim(text, diagnosis->suspects, diagnosis->verdict);
	else
		string_copy_sized(text, EVIDENCE_SIZE, plain[diagnosis->verdict]);
	if (diagnosis->suspect_count > 1)
		text_append(text, EVIDENCE_SIZE, ", and there %s %zu more suspect%s",
			    diagnosis->suspect_count == 2 ? "is" : "are",
			    diagnosis->suspect_count - 1, diagnosis->suspect_count == 2 ? "" : "s");
	return text;
}

static void print_verdict(const struct view *view, const struct diagnosis *diagnosis)
{
	char text[EVIDENCE_SIZE], mark[16], seconds[UNITS_SIZE];

	snprintf(mark, sizeof(mark), "%s:", name_of_verdict(diagnosis->verdict));
	notes_print_wrapped(view, mark, "%s.", why_claim(text, diagnosis));
	if (diagnosis->host_count)
		fprintf(view->out,
			"  watched:  %zu process%s with connections, on %zu host%s, for %s\n",
			diagnosis->process_count, diagnosis->process_count == 1 ? "" : "es",
			diagnosis->host_count, diagnosis->host_count == 1 ? "" : "s",
			units_time(seconds, diagnosis->seconds));
}

static void print_suspect(const struct view *view, const struct suspect *suspect, bool is_alone)
{
	char text[NOTE_SIZE] = "";

	append_party(text, &suspect->party);
	if (!is_alone) {
		fputc('\n', view->out);
		text_append(text, sizeof(text), ": %s", name_of_cause(suspect->cause));
	}
	notes_print_wrapped(view, "  suspect: ", "%s", text);
	if (suspect->peer.owner.host) {
		text[0] = '\0';
		append_party(text, &suspect->peer);
		notes_print_wrapped(view, "  or:      ", "%s", text);
	}
	notes_print_wrapped(view, "  evidence:", "%s.", suspect->evidence);
	notes_print_wrapped(view, "  next:    ", "%s", why_advice(text, suspect));
}

static void print_addresses(const struct view *view, const struct diagnosis *diagnosis)
{
	char text[NOTE_SIZE] = "", address[ENDPOINT_NAME_SIZE];

	for (size_t i = 0; i < diagnosis->address_count && i < MAX_SHOWN_ADDRESSES; i++)
		text_append(text, sizeof(text), "%s%s", i ? ", " : "",
			    name_endpoint(address, &diagnosis->addresses[i]));
	if (diagnosis->address_count > MAX_SHOWN_ADDRESSES)
		text_append(text, sizeof(text), " and %zu more",
			    diagnosis->address_count - MAX_SHOWN_ADDRESSES);
	notes_print_wrapped(
		view, "  next:    ",
		"The waits lead to %s, where the peers were not seen. Look there next: run `rdmasnoop record --duration 5` on each of the job's hosts, with no -p, and give all the files to `rdmasnoop why`.",
		text);
}

void why_print_text(const struct view *view, const struct diagnosis *diagnosis)
{
	print_verdict(view, diagnosis);
	for (size_t i = 0; i < diagnosis->suspect_count && i < MAX_SHOWN_SUSPECTS; i++)
		print_suspect(view, &diagnosis->suspects[i], diagnosis->suspect_count == 1);
	if (diagnosis->suspect_count > 1)
		fputc('\n', view->out);
	if (diagnosis->suspect_count > MAX_SHOWN_SUSPECTS)
		notes_print_wrapped(view, "  note:    ", "-j lists all %zu suspects.",
				    diagnosis->suspect_count);
	for (size_t i = 0; i < diagnosis->note_count; i++)
		notes_print_wrapped(view, "  note:    ", "%s", diagnosis->notes[i]);
	if (diagnosis->address_count)
		print_addresses(view, diagnosis);
}
