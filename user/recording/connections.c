// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A connection in a recording, in both directions. What is unknown, zero or false is left out. */
#include <stddef.h>
#include <string.h>
#include <sys/param.h>

#include "model/fields.h"
#include "recording/qp_end.h"
#include "recording/reader.h"
#include "recording/writer.h"
#include "view/json.h"
#include "view/json_put.h"
#include "view/json_ends.h"

/* Keeps sums over a job from overflowing. */
#define MAX_NUMBER INT32_MAX
#define MAX_COUNT (1ULL << 44)

#define MEMBER(name, type, member)                                         \
	{                                                                  \
		name, FIELD_IS_##type, offsetof(struct connection, member) \
	}
/* NOLINTBEGIN(bugprone-macro-parentheses): `member` is a name within offsetof(). */
#define PENDING(name, member)                                                                 \
	MEMBER(name, NUMBER, member.count), MEMBER(name "_seconds", SECONDS, member.seconds), \
		MEMBER(name "_stuck_seconds", SECONDS, member.stuck_seconds),                 \
		MEMBER(name "_longest_seconds", SECONDS, member.longest_seconds)
/* NOLINTEND(bugprone-macro-parentheses) */

static const struct member {
	const char *name;
	enum field_type type;
	size_t offset;
} members[] = {
	MEMBER("world_size", COUNT, owner.world_size),
	MEMBER("ended", FLAG, has_ended),
	MEMBER("stopped", FLAG, is_stopped),
	MEMBER("peer_gone", FLAG, peer_is_gone),
	MEMBER("error", WORD, error),
	PENDING("credits", credits),
	PENDING("in_flight", in_flight),
	PENDING("unpolled", unpolled),
	MEMBER("outstanding", NUMBER, progress.outstanding),
	MEMBER("idle_since_start", FLAG, progress.since_start),
	MEMBER("has_unpolled_receives", FLAG, has_unpolled_receives),
	MEMBER("needs_receive", FLAG, needs_receive),
	MEMBER("receives", NUMBER, receives),
	MEMBER("delivered", NUMBER, delivered),
	MEMBER("sq_psn", NUMBER, sq_psn),
	MEMBER("rq_psn", NUMBER, rq_psn),
	MEMBER("samples", COUNT, samples),
	MEMBER("moved", FLAG, has_moved),
	MEMBER("wrs", COUNT, wrs),
	MEMBER("bytes", COUNT, bytes),
	MEMBER("waiting_seconds", SECONDS, waiting_seconds),
};

static const char *const roles[] = { [NCCL_SENDER] = "sender", [NCCL_RECEIVER] = "receiver" };
static const char *const scopes[] = {
	[SCOPE_SOME] = "some", [SCOPE_TENANTS] = "tenants", [SCOPE_ALL] = "all"
};

static json_object *new_member(const struct member *member, const void *value)
{
	switch (member->type) {
	case FIELD_IS_FLAG:
		return new_flag(true, *(const bool *)value);
	case FIELD_IS_WORD:
		return new_text(*(const char *const *)value);
	case FIELD_IS_NUMBER:
		return new_count(*(const int64_t *)value, *(const int64_t *)value != UNKNOWN);
	case FIELD_IS_SECONDS:
		return *(const double *)value > 0 ? new_real("%.6f", *(const double *)value) : NULL;
	default:
		return new_count(*(const uint64_t *)value, *(const uint64_t *)value);
	}
}

json_object *encode_connection(const struct connection *connection)
{
	const struct row row = { .owner = connection->owner, .qp = connection->qp };
	json_object *object = json_put_row(new_object(), &row, IN_EVENT);

	put_number(object, "start", connection->owner.start);
	put_number(object, "serial", connection->qp.serial);
	put_text(object, "role", roles[connection->role]);
	for (const struct member *member = members; member < members + ARRAY_SIZE(members);
	     member++)
		put(object, member->name,
		    new_member(member, (const char *)connection + member->offset));
	put_seconds(object, "stalled_seconds", connection->progress.stalled_seconds);
	put_seconds(object, "idle_seconds", connection->progress.idle_seconds);
	if (qp_attributes_are_known(&connection->attributes))
		put(object, "attributes",
		    encode_without_nulls(
			    json_put_attributes(new_object(), &connection->attributes)));
	return object;
}

void encode_scope(json_object *interval, enum connection_scope scope)
{
	if (scope != SCOPE_NONE)
		put_text(interval, "connections_of", scopes[scope]);
}

/* Zero if it is none of the words. */
static int get_choice(struct json_reader *json, json_object *object, const char *name,
		      const char *const *words, int count)
{
	char text[16];

	get_into(json, object, name, text);
	while (--count && strcmp(text, words[count]) != 0)
		;
	return count;
}

static void get_member(struct json_reader *json, json_object *object, const struct member *member,
		       void *value)
{
	switch (member->type) {
	case FIELD_IS_FLAG:
		*(bool *)value = get_flag(json, object, member->name);
		break;
	case FIELD_IS_WORD:
		*(const char **)value = get_word(json, object, member->name);
		break;
	case FIELD_IS_NUMBER:
		*(int64_t *)value = MIN(get_number(json, object, member->name), MAX_NUMBER);
		break;
	case FIELD_IS_SECONDS:
		*(double *)value = MAX(get_seconds(json, object, member->name), 0);
		break;
	default:
		*(uint64_t *)value = MIN(get_count(json, object, member->name), MAX_COUNT);
	}
}

void decode_connection(struct json_reader *json, struct snapshot *snapshot, json_object *object)
{
	struct connection connection = connection_blank;

	decode_identity(json, snapshot, object, &connection.owner, &connection.qp);
	connection.qp.serial = get_number(json, object, "serial");
	json->failed |= connection.qp.serial == UNKNOWN;
	connection.attributes = decode_attributes(json, get_inner(json, object, "attributes"));
	connection.role = get_choice(json, object, "role", roles, ARRAY_SIZE(roles));
	for (const struct member *member = members; member < members + ARRAY_SIZE(members);
	     member++)
		get_member(json, object, member, (char *)&connection + member->offset);
	connection.progress.stalled_seconds = get_seconds(json, object, "stalled_seconds");
	connection.progress.idle_seconds = get_seconds(json, object, "idle_seconds");
	snapshot_add_connection(snapshot, &connection);
}

enum connection_scope decode_scope(struct json_reader *json, json_object *interval)
{
	return get_choice(json, interval, "connections_of", scopes, ARRAY_SIZE(scopes));
}
