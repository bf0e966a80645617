// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Every device hands out much the same QP numbers, so those identify nothing by themselves. The
 * search goes from the peer's address to the devices that have it, and only then by number.
 */
#include "model/qp_ends.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* More devices than this have no address in common, unless a recording is forged. */
#define MAX_SITES 64

/* The devices that have a GID or a LID. */
struct address {
	struct endpoint address;
	struct site *sites;
	size_t count;
};

/* A device's ends that have a QP number as their own, or as their peer's. */
struct number {
	struct site site;
	int64_t qpn;
	bool is_peers;
	struct seen_end **ends; /* the list for its own number owns an end */
	size_t count;
};

/* How well an end answers to the one that failed. */
enum fit {
	FIT_NONE,
	FIT_NAMED,   /* the failed end names it, but it is connected to another or to none */
	FIT_NAMING,  /* it names the failed end, which names another */
	FIT_NUMBERS, /* their numbers mirror each other, and their GIDs do not */
	FIT_MIRROR,
};

struct search {
	const struct qp_ends *ends;
	const struct qp_end *own;
	struct site site;
	uint64_t connected_ns;
	uint64_t failed_ns;
};

struct candidate {
	const struct seen_end *seen;
	enum fit fit;
	int nearness;	      /* of its device to the failed end's */
	bool was_reconnected; /* to the failed end, which may have been past its first PSN */
};

static int compare_sites(const struct site *a, const struct site *b)
{
	return strcmp(a->host, b->host) ?: strcmp(a->device, b->device);
}

static int compare_addresses(const void *a, const void *b)
{
	return endpoint_compare(&((const struct address *)a)->address,
				&((const struct address *)b)->address);
}

static int compare_numbers(const void *first, const void *second)
{
	const struct number *a = first, *b = second;

	return COMPARE(a->qpn, b->qpn)			 ?:
		       COMPARE(a->is_peers, b->is_peers) ?:
							   compare_sites(&a->site, &b->site);
}

static struct address address_of(int64_t lid, const char *gid)
{
	struct address key = { .address = { UNKNOWN, lid, "" } };

	string_copy(key.address.gid, gid);
	return key;
}

static struct site keep_site(struct qp_ends *ends, struct site site)
{
	ends->addresses.compare = compare_addresses;
	ends->numbers.compare = compare_numbers;
	return (struct site){ index_keep_text(&ends->texts, site.host),
			      index_keep_text(&ends->texts, site.device) };
}

static void add_site(struct qp_ends *ends, struct address key, struct site site)
{
	struct address *address = index_keep(&ends->addresses, &key, sizeof(key));

	for (size_t i = 0; i < address->count; i++)
		if (!compare_sites(&address->sites[i], &site))
			return;
	if (address->count == MAX_SITES)
		return;
	address->sites = must_resize(address->sites, address->count + 1, sizeof(site));
	address->sites[address->count++] = site;
}

void qp_ends_add_address(struct qp_ends *ends, struct site site, const struct endpoint *address)
{
	site = keep_site(ends, site);
	if (address->lid != UNKNOWN)
		add_site(ends, address_of(address->lid, ""), site);
	if (address->gid[0])
		add_site(ends, address_of(UNKNOWN, address->gid), site);
}

static void add_number(struct qp_ends *ends, struct number key, struct seen_end *seen)
{
	struct number *number = index_keep(&ends->numbers, &key, sizeof(key));

	number->ends = must_resize(number->ends, number->count + 1, sizeof(struct seen_end *));
	number->ends[number->count++] = seen;
}

struct seen_end *qp_ends_add(struct qp_ends *ends, struct site site, const struct seen_end *seen)
{
	struct seen_end *kept = must_copy(seen, sizeof(*seen));

	site = keep_site(ends, site);
	qp_ends_add_address(ends, site, &seen->end.local);
	add_number(ends, (struct number){ site, seen->end.local.qpn, .is_peers = false }, kept);
	if (seen->end.peer.qpn != UNKNOWN)
		add_number(ends, (struct number){ site, seen->end.peer.qpn, .is_peers = true },
			   kept);
	return kept;
}

static bool lids_differ(const struct endpoint *a, const struct endpoint *b)
{
	return a->lid != UNKNOWN && b->lid != UNKNOWN && a->lid != b->lid;
}

/* An end that went before the failed one was connected belonged to an earlier connection. */
static bool was_there(const struct search *search, const struct seen_end *seen, uint64_t since_ns)
{
	uint64_t slack_ns = search->ends->slack_ns;

	return seen->since_ns <= search->failed_ns + slack_ns &&
	       (!seen->until_ns || (seen->until_ns + slack_ns >= since_ns &&
				    seen->until_ns + END_KEPT_NS >= search->failed_ns));
}

static enum fit fit_of(const struct search *search, const struct seen_end *seen)
{
	const struct qp_end *own = search->own, *end = &seen->end;
	bool is_named = end->local.qpn == own->peer.qpn,
	     is_naming = end->peer.qpn == own->local.qpn;
	bool mirrors_gids = qp_end_mirrors_gids(own, end);

	if (!was_there(search, seen,
		       is_named && is_naming ? search->connected_ns : search->failed_ns))
		return FIT_NONE;
	/* A port with an LMC has more LIDs than the one that is known, so they prove nothing. */
	if (is_naming && lids_differ(&end->peer, &own->local))
		return FIT_NONE;
	if (is_named && is_naming)
		return mirrors_gids ? FIT_MIRROR : FIT_NUMBERS;
	if (is_naming)
		return mirrors_gids && end->local.qpn != UNKNOWN ? FIT_NAMING : FIT_NONE;
	return end->peer.qpn != UNKNOWN || end->stage == STAGE_UNCONNECTED ? FIT_NAMED : FIT_NONE;
}

/* Of two ends that fit alike, the later is taken, unless it may have come after the failure. */
static bool is_later(const struct search *search, const struct seen_end *a,
		     const struct seen_end *b)
{
	if (a->since_ns > search->failed_ns || b->since_ns > search->failed_ns)
		return a->since_ns < b->since_ns;
	return a->since_ns > b->since_ns;
}

static void search_number(const struct search *search, struct number key, struct candidate *best)
{
	const struct number *number = index_find(&search->ends->numbers, &key);
	bool is_own_site = !compare_sites(&key.site, &search->site);

	for (size_t i = 0; number && i < number->count; i++) {
		const struct seen_end *seen = number->ends[i];
		enum fit fit = fit_of(search, seen);

		if (!fit || (is_own_site && seen->end.local.qpn == search->own->local.qpn))
			continue;
		if (fit == FIT_MIRROR && best->fit == fit && seen != best->seen &&
		    MAX(seen->since_ns, best->seen->since_ns) <= search->failed_ns)
			best->was_reconnected = true;
		if (fit > best->fit || (fit == best->fit && is_later(search, seen, best->seen))) {
			best->seen = seen;
			best->fit = fit;
		}
	}
}

static struct candidate search_site(const struct search *search, struct site site, bool is_certain)
{
	const struct qp_end *own = search->own;
	bool is_own_host = !strcmp(site.host, search->site.host);
	bool is_own_site = !compare_sites(&site, &search->site);
	struct candidate best = { .nearness = is_own_host + is_own_site };

	search_number(search, (struct number){ site, own->peer.qpn, .is_peers = false }, &best);
	search_number(search, (struct number){ site, own->local.qpn, .is_peers = true }, &best);
	/* Another port of this host may be on another subnet, where that LID is another host's. */
	is_certain &= own->peer.lid == UNKNOWN || !is_own_host;
	return best.fit == FIT_MIRROR || is_certain || is_own_site ? best : (struct candidate){};
}

static struct candidate search_all(const struct search *search)
{
	const struct endpoint *peer = &search->own->peer;
	struct address key = address_of(peer->lid, peer->lid == UNKNOWN ? peer->gid : "");
	const struct address *address = index_find(&search->ends->addresses, &key);
	struct candidate best = {};

	for (size_t i = 0; address && i < address->count; i++) {
		struct candidate next = search_site(search, address->sites[i], address->count == 1);
		int order = COMPARE(next.fit, best.fit) ?: COMPARE(next.nearness, best.nearness);

		if (order > 0)
			best = next;
		else if (!order)
			best.seen = NULL;
	}
	return best;
}

static enum end_stage stage_at_failure(const struct search *search, const struct seen_end *seen)
{
	uint64_t slack_ns = search->ends->slack_ns;

	if (seen->until_ns && seen->until_ns + slack_ns <= search->failed_ns)
		return seen->end.stage == STAGE_GONE ? STAGE_GONE : STAGE_UNKNOWN;
	if (seen->since_ns + slack_ns > search->failed_ns ||
	    (seen->until_ns && seen->until_ns < search->failed_ns + slack_ns))
		return STAGE_UNKNOWN;
	if (seen->end.stage != STAGE_GONE)
		return seen->end.stage;
	return seen->end.peer.qpn == UNKNOWN ? STAGE_UNKNOWN : STAGE_CONNECTED;
}

bool qp_ends_find(const struct qp_ends *ends, struct site site, uint64_t time_ns, bool is_lenient,
		  struct comparison *comparison)
{
	const struct qp_end *own = &comparison->own;
	struct search search = { ends, own, site, .failed_ns = time_ns };
	struct candidate best;

	if (own->local.qpn == UNKNOWN || own->peer.qpn == UNKNOWN || !ends->numbers.count)
		return false;
	if (comparison->age_ns != UNKNOWN && (uint64_t)comparison->age_ns < time_ns)
		search.connected_ns = time_ns - comparison->age_ns;
	best = search_all(&search);
	if (!best.seen || (best.fit < FIT_NUMBERS && !is_lenient))
		return false;
	comparison->has_other = true;
	comparison->other = best.seen->end;
	comparison->other.stage = stage_at_failure(&search, best.seen);
	if (best.was_reconnected)
		comparison->other.attributes.first_rq_psn =
			comparison->other.attributes.has_received = UNKNOWN;
	return true;
}

static void free_address(void *address)
{
	free(((struct address *)address)->sites);
	free(address);
}

static void free_number(void *item)
{
	struct number *number = item;

	for (size_t i = 0; !number->is_peers && i < number->count; i++)
		free(number->ends[i]);
	free(number->ends);
	free(number);
}

void qp_ends_clear(struct qp_ends *ends)
{
	index_destroy(&ends->addresses, free_address);
	index_destroy(&ends->numbers, free_number);
	index_destroy(&ends->texts, free);
}
