// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A table gives the causes that each failure can have, by the InfiniBand specification's rules for
 * RC. A difference between the ends counts only against a failure that it can cause, and only if
 * the requester posted a WR that it affects.
 */
#include "model/mismatch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/names.h"
#include "util/text.h"

#define SMALLEST_MTU 256
#define WRITES (1 << OP_WRITE)
#define READS (1 << OP_READ)
#define SENDS (1 << OP_SEND)
#define ATOMICS (1 << OP_ATOMIC)

enum finding {
	RULED_OUT,
	POSSIBLE,
	SUSPECT, /* the ends differ, but it is not known that a WR ran into that */
	CERTAIN,
};

/* One direction of the connection, seen from the end that has failed. */
struct trial {
	const struct qp_end *own;
	const struct qp_end *other;
	const struct qp_attributes *requester;
	const struct qp_attributes *responder;
	const char *requesters_name;
	const char *responders_name;
	unsigned int ops; /* that the cause is about */
	char text[EVENT_HINT_SIZE];
};

#define SAY(trial, ...) text_append((trial)->text, sizeof((trial)->text), __VA_ARGS__)

/* Whether the requester posted one of these operations with more than so many bytes. */
static enum finding find_posts(const struct trial *trial, unsigned int ops, int32_t bytes)
{
	const struct qp_attributes *requester = trial->requester;

	for (int op = 0; op < OP_RECV; op++)
		if (ops & 1U << op && requester->posted[op] > bytes)
			return CERTAIN;
	return requester->has_all_posts > 0 ? RULED_OUT : SUSPECT;
}

static enum finding if_posted(const struct trial *trial, int32_t bytes)
{
	return find_posts(trial, trial->ops, bytes) ? POSSIBLE : RULED_OUT;
}

/* Every packet of a message but the last must have exactly the MTU, and none may have more. */
static enum finding try_mtu(struct trial *trial)
{
	int32_t own = trial->own->attributes.path_mtu, other = trial->other->attributes.path_mtu;

	if (own == UNKNOWN || other == UNKNOWN) {
		SAY(trial, "the two ends' path MTUs differ");
		return if_posted(trial, SMALLEST_MTU);
	}
	SAY(trial, "the path MTU is %d here and %d at the peer, so %s of more than %d bytes fail",
	    own, other, trial->ops == READS ? "reads" : "messages", MIN(own, other));
	return own == other ? RULED_OUT : find_posts(trial, trial->ops, MIN(own, other));
}

static enum finding try_access(struct trial *trial)
{
	static const struct {
		int32_t flag;
		unsigned int ops;
		const char *name;
	} rights[] = { { ACCESS_REMOTE_WRITE, WRITES, "IBV_ACCESS_REMOTE_WRITE" },
		       { ACCESS_REMOTE_READ, READS, "IBV_ACCESS_REMOTE_READ" },
		       { ACCESS_REMOTE_ATOMIC, ATOMICS, "IBV_ACCESS_REMOTE_ATOMIC" } };
	const struct qp_attributes *responder = trial->responder;
	/* With no room for reads and atomics, mlx5 reports their flags as clear. */
	size_t count = responder->max_dest_rd_atomic ? ARRAY_SIZE(rights) : 1;
	enum finding worst = RULED_OUT;
	const char *joint = "";

	if (responder->access == UNKNOWN) {
		SAY(trial, "%s does not allow that operation", trial->responders_name);
		return if_posted(trial, 0);
	}
	for (size_t i = 0; i < count; i++)
		if (!(responder->access & rights[i].flag))
			worst = MAX(worst, find_posts(trial, rights[i].ops, 0));
	SAY(trial, "%s %s an operation that %s does not allow, as its qp_access_flags lack ",
	    trial->requesters_name, worst == CERTAIN ? "posted" : "may have posted",
	    trial->responders_name);
	for (size_t i = 0; i < count; i++) {
		if (responder->access & rights[i].flag ||
		    find_posts(trial, rights[i].ops, 0) != worst)
			continue;
		SAY(trial, "%s%s", joint, rights[i].name);
		joint = " and ";
	}
	/* A query of an older QP on mlx5 shows the one just as it does the other. */
	if (responder->first_rq_psn == UNKNOWN && responder->max_dest_rd_atomic == 1 &&
	    responder->access == ACCESS_REMOTE_WRITE)
		SAY(trial, " (or its max_dest_rd_atomic is 0)");
	return worst;
}

static enum finding try_no_depth(struct trial *trial)
{
	SAY(trial, "%s accepts no reads or atomics, as its max_dest_rd_atomic is 0",
	    trial->responders_name);
	return trial->responder->max_dest_rd_atomic ? RULED_OUT : find_posts(trial, trial->ops, 0);
}

/* Drivers round a depth up to a power of two. */
static int32_t rounded(int32_t depth)
{
	int32_t power = 1;

	while (power < depth)
		power *= 2;
	return power;
}

/* How many were outstanding is not known, so this is never certain by itself. */
static enum finding try_depth(struct trial *trial)
{
	int32_t asked = trial->requester->max_rd_atomic,
		room = trial->responder->max_dest_rd_atomic;

	if (asked == UNKNOWN || room == UNKNOWN) {
		SAY(trial, "more reads or atomics were outstanding than max_dest_rd_atomic allows");
		return if_posted(trial, 0);
	}
	SAY(trial,
	    "%s may have %d reads or atomics outstanding (max_rd_atomic), but %s accepts only %d (max_dest_rd_atomic)",
	    trial->requesters_name, asked, trial->responders_name, room);
	if (!room || rounded(asked) <= rounded(room))
		return RULED_OUT;
	return MIN(find_posts(trial, trial->ops, 0), SUSPECT);
}

static bool is_ipv6(const char *gid)
{
	return strchr(gid, ':');
}

static const char *gid_of(const struct qp_end *end)
{
	return end->peer.gid[0] ? end->peer.gid : end->local.gid;
}

/* The kernel refuses a QP whose own GID and whose peer's are of different IP versions. */
static bool ip_versions_differ(const struct trial *trial)
{
	const char *own = gid_of(trial->own), *other = gid_of(trial->other);

	return !qp_end_mirrors_gids(trial->own, trial->other) && is_ipv6(own) != is_ipv6(other);
}

static bool numbers_mirror(const struct trial *trial)
{
	return trial->own->peer.qpn == trial->other->local.qpn &&
	       trial->own->local.qpn == trial->other->peer.qpn;
}

static enum finding try_numbers(struct trial *trial)
{
	const struct qp_end *own = trial->own, *other = trial->other;

	if (numbers_mirror(trial) || other->peer.qpn == UNKNOWN)
		return RULED_OUT;
	if (own->peer.qpn == other->local.qpn)
		SAY(trial,
		    "its dest_qp_num is %" PRId64 ", but this QP's number is %" PRId64
		    "; one end was given a wrong number, or the QP that it meant has gone",
		    other->peer.qpn, own->local.qpn);
	else
		SAY(trial,
		    "this QP's dest_qp_num is %" PRId64
		    ", but the QP there that is connected to this one is %" PRId64,
		    own->peer.qpn, other->local.qpn);
	return CERTAIN;
}

static enum finding try_ip_version(struct trial *trial)
{
	bool own = is_ipv6(gid_of(trial->own));

	SAY(trial, "this QP's GID is an IPv%d address, and the peer's an IPv%d one", own ? 6 : 4,
	    own ? 4 : 6);
	return ip_versions_differ(trial) ? CERTAIN : RULED_OUT;
}

static enum finding try_addresses(struct trial *trial)
{
	const struct qp_end *own = trial->own, *other = trial->other;

	if (qp_end_mirrors_gids(own, other) || ip_versions_differ(trial))
		return RULED_OUT;
	if (other->local.gid[0] && strcmp(own->peer.gid, other->local.gid) != 0)
		SAY(trial, "this QP sends to %s, but the peer's QP uses %s", own->peer.gid,
		    other->local.gid);
	else
		SAY(trial, "the peer's QP sends to %s, but this QP uses %s", other->peer.gid,
		    own->local.gid);
	return CERTAIN;
}

static enum finding try_gid_type(struct trial *trial)
{
	int32_t own = trial->own->attributes.gid_type, other = trial->other->attributes.gid_type;

	if (own == UNKNOWN || other == UNKNOWN) {
		SAY(trial, "the two ends use different RoCE versions");
		return trial->own->peer.lid == UNKNOWN ? POSSIBLE : RULED_OUT;
	}
	SAY(trial, "this QP's GID is of type %s, and the peer's of type %s", name_of_gid_type(own),
	    name_of_gid_type(other));
	return own == other ? RULED_OUT : CERTAIN;
}

/* A requester that begins a little behind is taken to repeat itself, and can catch up. */
static enum finding try_psns(struct trial *trial)
{
	int32_t sent = trial->requester->first_sq_psn, expected = trial->responder->first_rq_psn;

	if (trial->responder->has_received > 0)
		return RULED_OUT;
	if (sent == UNKNOWN || expected == UNKNOWN) {
		SAY(trial, "this QP's sq_psn was not the peer's rq_psn");
		return POSSIBLE;
	}
	SAY(trial, "this QP began at PSN %d (sq_psn), but the peer expected %d (rq_psn)", sent,
	    expected);
	return sent == expected ? RULED_OUT : CERTAIN;
}

static enum finding try_unconnected(struct trial *trial)
{
	SAY(trial, "its QP is not in RTR yet");
	return trial->other->stage == STAGE_UNCONNECTED ? CERTAIN : RULED_OUT;
}

static enum finding try_gone(struct trial *trial)
{
	SAY(trial, "its QP has gone, for it was destroyed or reset");
	return trial->other->stage == STAGE_GONE ? CERTAIN : RULED_OUT;
}

static enum finding try_stage(struct trial *trial)
{
	SAY(trial, "its QP has %s",
	    trial->other->stage == STAGE_CONNECTED ? "failed" :
						     "gone, failed or is not in RTR yet");
	return POSSIBLE;
}

static enum finding try_path(struct trial *trial)
{
	SAY(trial, "packets do not get through%s%s", trial->own->local.gid[0] ? " from " : "",
	    trial->own->local.gid);
	return POSSIBLE;
}

struct cause {
	const char *name; /* NULL unless it is a mismatch */
	enum finding (*try)(struct trial *trial);
	const char *text;   /* without `try`, the cause; else its fix, if that needs saying */
	unsigned int ops;   /* zero: it does not depend on what was posted */
	bool is_reversed;   /* the end that is otherwise the responder is the requester */
	bool ends_the_list; /* if it is certain, the other end is not this one's to compare with */
};

#define MTU_FIX "give both ends the same path_mtu"
#define GID_FIX "choose GID indices of one kind at both ends"

/* clang-format off */
static const struct cause invalid_request[] = {
	{ "remote_access", try_access, .ops = WRITES | READS | ATOMICS },
	{ "path_mtu", try_mtu, MTU_FIX, .ops = WRITES | SENDS },
	{ "read_depth", try_no_depth, .ops = READS | ATOMICS },
	{ "read_depth", try_depth, .ops = READS | ATOMICS },
	{ .ops = SENDS, .text = "the message is longer than its receive buffer" },
	{ .ops = ATOMICS, .text = "an atomic's address is not a multiple of 8" },
	{},
};

/* Some NICs answer an operation that the QP does not allow as they do a wrong rkey. */
static const struct cause remote_access[] = {
	{ "remote_access", try_access, .ops = WRITES | READS | ATOMICS },
	{ "read_depth", try_no_depth, .ops = READS | ATOMICS },
	{ .text = "the rkey is wrong or stale, the range is outside that MR, or the MR lacks the remote access flag" },
	{},
};

static const struct cause own_access[] = {
	{ "remote_access", try_access, .ops = WRITES | READS | ATOMICS },
	{ "read_depth", try_no_depth, .ops = READS | ATOMICS },
	{ .text = "the peer used a wrong rkey, range or access right on this process's memory" },
	{},
};

/* The responses to a read take the PSNs that the requester has set aside by its own MTU. */
static const struct cause no_answer[] = {
	{ "dest_qp_num", try_numbers, .ends_the_list = true },
	{ NULL, try_unconnected, .ends_the_list = true },
	{ .try = try_stage },
	{ .try = try_path },
	{ "ip_version", try_ip_version, .text = GID_FIX },
	{ "gid_type", try_gid_type, .text = GID_FIX },
	{ "address", .try = try_addresses },
	{ "psn", .try = try_psns },
	{ "path_mtu", try_mtu, MTU_FIX, .ops = READS },
	{ .try = try_gone },
	{},
};

static const struct cause wrong_length[] = {
	{ "path_mtu", try_mtu, MTU_FIX, .ops = READS },
	{ "path_mtu", try_mtu, MTU_FIX, SENDS, .is_reversed = true },
	{ .text = "a message was longer than the receive buffer, or than the port allows" },
	{},
};

static const struct cause bad_response[] = {
	{ "path_mtu", try_mtu, MTU_FIX, .ops = READS },
	{ .text = "its opcode does not fit the request" },
	{},
};

static const struct symptom {
	const char *error;
	bool is_responders;
	const char *lead; /* it follows the peer's name */
	const struct cause *causes;
} symptoms[] = {
	{ "REM_INV_REQ_ERR", false, "refused a request", invalid_request },
	{ "QP_REQ_ERR", true, "sent a request that this QP refused", invalid_request },
	{ "REM_ACCESS_ERR", false, "refused access to its memory", remote_access },
	{ "QP_ACCESS_ERR", true, "was refused access", own_access },
	{ "RETRY_EXC_ERR", false, "acknowledged nothing through all the retries", no_answer },
	{ "LOC_LEN_ERR", false, NULL, wrong_length },
	{ "BAD_RESP_ERR", false, "sent a bad response", bad_response },
};
/* clang-format on */

static const struct symptom *find_symptom(const char *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(symptoms); i++)
		if (!strcmp(symptoms[i].error, error))
			return &symptoms[i];
	return NULL;
}

bool mismatch_may_be_of_numbers(const char *error)
{
	const struct symptom *symptom = find_symptom(error);

	return symptom && symptom->causes == no_answer;
}

/* Soft-RoCE gives the responder's receive the status that the requester gets. */
static const struct symptom *symptom_at(const char *error, const struct qp_end *own,
					const struct qp_end *other)
{
	if (!strcmp(error, "REM_INV_REQ_ERR") && !qp_attributes_have_posts(&own->attributes) &&
	    qp_attributes_have_posts(&other->attributes))
		error = "QP_REQ_ERR";
	return find_symptom(error);
}

/* The causes of one finding, as a list. */
struct findings {
	const struct cause *first;
	const char *fix;
	size_t count;
	char text[EVENT_HINT_SIZE];
};

static void try_cause(const struct cause *cause, bool is_responders, const struct qp_end *own,
		      const struct qp_end *other, struct findings all[CERTAIN + 1])
{
	static const char *const names[] = { "this QP", "the peer's QP" };
	const struct qp_attributes *sides[] = { &own->attributes, &other->attributes };
	int from = is_responders != cause->is_reversed;
	struct trial trial = { own,	    other,	  sides[from], sides[!from],
			       names[from], names[!from], cause->ops,  "" };
	enum finding finding = cause->try ? cause->try(&trial) :
			       cause->ops ? if_posted(&trial, 0) :
					    POSSIBLE;
	struct findings *list = &all[finding];

	list->first = list->first ?: cause;
	list->fix = list->fix ?: cause->try ? cause->text : NULL;
	text_append(list->text, sizeof(list->text), "%s%s",
		    !list->count++     ? "" :
		    finding == CERTAIN ? "; and " :
					 "; or ",
		    cause->try ? trial.text : cause->text);
}

const char *mismatch_describe(char text[EVENT_HINT_SIZE], const char *error,
			      const struct qp_end *own, const struct qp_end *other)
{
	const struct symptom *symptom = symptom_at(error, own, other);
	struct findings all[CERTAIN + 1] = {}, *found = &all[CERTAIN];

	text[0] = '\0';
	if (!symptom)
		return NULL;
	for (const struct cause *cause = symptom->causes; cause->try || cause->text; cause++) {
		try_cause(cause, symptom->is_responders, own, other, all);
		if (found->count && cause->ends_the_list)
			break;
	}
	if (!found->count && all[SUSPECT].count == 1 && !all[POSSIBLE].count)
		found = &all[SUSPECT];
	if (found->count) {
		text_append(text, EVENT_HINT_SIZE, "%s%s%s", found->text, found->fix ? "; " : "",
			    found->fix ?: "");
		return found->first->name;
	}
	text_append(text, EVENT_HINT_SIZE, "%s%s%s", all[SUSPECT].text,
		    all[SUSPECT].count && all[POSSIBLE].count ? "; or " : "", all[POSSIBLE].text);
	if (!text[0])
		text_append(text, EVENT_HINT_SIZE,
			    "nothing that the two ends were given explains it");
	return NULL;
}

void mismatch_explain(struct rdma_event *event)
{
	struct comparison *ends = event->comparison;
	const struct symptom *symptom = symptom_at(event->error, &ends->own, &ends->other);
	char causes[EVENT_HINT_SIZE], peer[ENDPOINT_NAME_SIZE];

	ends->mismatch = mismatch_describe(causes, event->error, &ends->own, &ends->other);
	if (!symptom || (event->has_own_cause && !ends->mismatch))
		return;
	free(event->hint);
	event->hint = NULL;
	if (symptom->lead)
		rdma_event_hint(event, "the peer %s %s: ", name_endpoint(peer, &ends->own.peer),
				symptom->lead);
	rdma_event_hint(event, "%s", causes);
}
