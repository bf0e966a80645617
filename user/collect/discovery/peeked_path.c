// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An ib_qp_attr has the path in a struct rdma_ah_attr, whose place is not assumed. That has, in
 * this order: a pointer, the peer's GID, the rest of the GRH, the port, flags, the kind of address,
 * and on InfiniBand the LID. The port, the flags and the kind identify it. The alternate path
 * follows, and then the read depths, which the timers and the port after them identify.
 */
#include "collect/discovery/peeked_path.h"

#include <string.h>

#include "util/util.h"

/* The kernel's enum rdma_ah_attr_type, and its IB_AH_GRH. */
#define ADDRESS_IB 1
#define ADDRESS_ROCE 2
#define HAS_GRH 1

#define MAX_UNICAST_LID 0xbfff
/* Its enum ib_gid_type has no more. */
#define GID_TYPES 3
/* In bytes: only the flow label lies between the two. */
#define GID_TO_SGID_INDEX (GID_SIZE + 4)

/* In units of 32 bits: a pointer and a GID, and what follows them up to `sl`. */
#define POINTER_WORDS 2
#define GID_WORDS 4
#define GRH_REST_WORDS 2
/* The access flags, the capabilities and the GRH come before `sl`. */
#define FIRST_SL_WORD 16
/* How much a vendor may have added between the GID and `sl`. */
#define MAX_EXTRA_WORDS 16
/* The length of a path whose port is a byte, and from its kind of address to its end. */
#define PATH_WORDS 12
#define KIND_TO_END_WORDS 3
/* The RNR timer and the ACK timeout have five bits, and the retry counts three. */
#define MAX_TIMER 31
#define MAX_RETRIES 7

static bool is_ipv4(const void *gid)
{
	static const uint8_t prefix[] = { [10] = 0xff, 0xff };

	return !memcmp(gid, prefix, sizeof(prefix));
}

/* Of an IPv4 address, or a link-local, site-local, unique local or global IPv6 one. */
static bool is_unicast_gid(const void *gid)
{
	const uint8_t *bytes = gid;

	/* The lowest byte of a kernel pointer can be anything, and these are its highest. */
	if (bytes[6] == 0xff && bytes[7] == 0xff)
		return false;
	return is_ipv4(gid) || (bytes[0] == 0xfe && bytes[1] >= 0x80) ||
	       (bytes[0] & 0xfe) == 0xfc || (bytes[0] & 0xe0) == 0x20;
}

static bool is_kind(uint32_t word)
{
	return word == ADDRESS_IB || word == ADDRESS_ROCE;
}

static bool is_kernel_pointer_or_null(const uint32_t *words)
{
	return words[1] >> 24 == 0xff || (!words[0] && !words[1]);
}

/* `words[sl]` has `sl` and `static_rate`. Returns the GID that comes before them, or NULL. */
static const void *find_gid(const uint32_t *words, size_t sl)
{
	size_t back = POINTER_WORDS + GID_WORDS + GRH_REST_WORDS;

	for (size_t extra = 0; extra <= MAX_EXTRA_WORDS && back + extra <= sl; extra += 2) {
		const uint32_t *pointer = &words[sl - back - extra];

		if (is_kernel_pointer_or_null(pointer) && is_unicast_gid(pointer + POINTER_WORDS))
			return pointer + POINTER_WORDS;
	}
	return NULL;
}

/* A QP that has a GRH points to the entry of its port's table that the GRH names. */
static void find_local_gid(const struct qp_peek *peek, const uint8_t *peer_gid, uint32_t port,
			   struct qp_path *path)
{
	for (const struct peeked_gid *entry = peek->gids; entry < peek->gids + PEEK_GIDS; entry++)
		if (entry->device && entry->type < GID_TYPES && is_unicast_gid(entry->gid) &&
		    is_ipv4(entry->gid) == is_ipv4(peer_gid) &&
		    entry->index == peer_gid[GID_TO_SGID_INDEX] &&
		    (entry->byte_port ?: entry->port) == port) {
			memcpy(path->local_gid, entry->gid, GID_SIZE);
			path->gid_type = entry->type;
		}
}

/* The end of an ib_qp_attr. Its port was a byte before Linux 5.13, and the rest followed at once.
 */
struct tail {
	uint16_t pkey_indices[2];
	uint8_t drain_flags[2];
	uint8_t max_rd_atomic;
	uint8_t max_dest_rd_atomic;
	uint8_t min_rnr_timer;
	uint8_t byte_port;
	uint8_t byte_retries[2];
	uint32_t port;
	uint8_t retries[4];
};

static bool is_tail(const struct tail *tail, uint32_t port)
{
	const uint8_t *retries = tail->byte_port ? tail->byte_retries : tail->retries;

	return (tail->byte_port ?: tail->port) == port && tail->min_rnr_timer <= MAX_TIMER &&
	       tail->drain_flags[0] <= 1 && tail->drain_flags[1] <= 1 && retries[0] <= MAX_TIMER &&
	       retries[1] <= MAX_RETRIES;
}

/* The search begins at `rest[first]`, where an alternate path without additions would end. */
static void find_rights(const struct peeked_attributes *attributes, size_t first, uint32_t port,
			struct qp_path *path)
{
	struct tail tail;

	for (size_t at = first; at * sizeof(uint32_t) + sizeof(tail) <= sizeof(attributes->rest);
	     at += 2) {
		memcpy(&tail, &attributes->rest[at], sizeof(tail));
		if (!is_tail(&tail, port))
			continue;
		path->has_rights = true;
		path->access = attributes->rest[0];
		path->max_rd_atomic = tail.max_rd_atomic;
		path->max_dest_rd_atomic = tail.max_dest_rd_atomic;
		return;
	}
}

/* Tries `words[sl]` as the word that begins with `sl`. A port was a byte before Linux 5.13. */
static bool match_path(const struct qp_peek *peek, size_t sl, uint32_t port, struct qp_path *path)
{
	const uint32_t *words = peek->attributes.rest;
	bool is_packed = (uint8_t)(words[sl] >> 16) == port && is_kind(words[sl + 1]) &&
			 !(words[sl + 1] == port && (uint8_t)words[sl + 2] <= HAS_GRH &&
			   is_kind(words[sl + 3]));
	uint8_t flags = is_packed ? words[sl] >> 24 : words[sl + 2];
	const uint32_t *kind = &words[sl + (is_packed ? 1 : 3)];
	uint16_t lid = kind[1];
	const void *gid;

	if ((!is_packed && words[sl + 1] != port) || flags > HAS_GRH || !is_kind(*kind))
		return false;
	gid = flags ? find_gid(words, sl) : NULL;
	if (*kind == ADDRESS_ROCE ? !gid : (flags && !gid) || !lid || lid > MAX_UNICAST_LID)
		return true;
	path->is_known = true;
	path->peer_lid = *kind == ADDRESS_IB ? lid : 0;
	path->peer_qpn = peek->attributes.peer_qpn & QPN_MASK;
	find_rights(&peek->attributes,
		    kind - words + KIND_TO_END_WORDS + PATH_WORDS + (is_packed ? 0 : 2), port,
		    path);
	if (gid) {
		memcpy(path->peer_gid, gid, GID_SIZE);
		find_local_gid(peek, gid, port, path);
	}
	return true;
}

struct qp_path peeked_path(const struct qp_peek *peek, const struct nldev_resource *answer)
{
	const struct peeked_attributes *attributes = &peek->attributes;
	struct qp_path path = {};

	/* These agree only if the kprobe saw this query, and the ib_qp_attr begins as expected. */
	if (answer->state < QP_STATE_RTR || attributes->state != answer->state ||
	    attributes->sq_psn != answer->sq_psn ||
	    (answer->peer_qpn != UNKNOWN && attributes->peer_qpn != answer->peer_qpn))
		return path;
	/* The alternate path follows, so the search ends at the first even if that is of no use. */
	for (size_t sl = FIRST_SL_WORD; sl + 4 < ARRAY_SIZE(attributes->rest); sl += 2)
		if (match_path(peek, sl, answer->port, &path))
			break;
	return path;
}
