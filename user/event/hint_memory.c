// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Why memory could not be pinned, for a region or for a queue. */
#include <errno.h>
#include <inttypes.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <sys/resource.h>
#include <unistd.h>

#include "event/hint.h"
#include "util/units.h"

#define WRITES                                                          \
	(IB_UVERBS_ACCESS_LOCAL_WRITE | IB_UVERBS_ACCESS_REMOTE_WRITE | \
	 IB_UVERBS_ACCESS_REMOTE_ATOMIC | IB_UVERBS_ACCESS_MW_BIND)

/* What counts against the limit. Its length is zero if the command pinned nothing that is known. */
static struct call_region pinned_by(const struct call_facts *call)
{
	const struct call_region *region = &call->region;

	if (call->pinning.length || region->dmabuf || !region->has_address ||
	    region->access & IB_UVERBS_ACCESS_ON_DEMAND)
		return (struct call_region){ .address = call->pinning.address,
					     .length = call->pinning.length };
	return *region;
}

/* As the kernel reckons it, in whole pages. */
static bool is_over_limit(const struct memory_facts *facts, struct call_region region)
{
	const struct call_pinning *pinning = &facts->call->pinning;
	uint64_t page = facts->page_size;
	uint64_t pages = region.length / page +
			 (region.address % page + region.length % page + page - 1) / page;

	if (pinning->exempt || pinning->limit == RLIM_INFINITY)
		return false;
	return facts->error == EPERM ? !pinning->limit :
				       pinning->pinned_pages + pages > pinning->limit / page;
}

static void blame_limit(struct incident *incident, const struct memory_facts *facts,
			struct call_region region)
{
	const struct call_pinning *pinning = &facts->call->pinning;
	uint64_t pinned = pinning->pinned_pages * facts->page_size;
	char sizes[3][UNITS_SIZE];

	if (pinning->limit == RLIM_INFINITY)
		incident_add_text(incident, "memlock_limit", NULL);
	else
		incident_add(incident, "memlock_limit", DETAIL_BYTES, pinning->limit);
	incident_add(incident, "pinned_bytes", DETAIL_BYTES, pinned);
	if (is_over_limit(facts, region))
		incident_hint(
			incident,
			"%s more, with %s pinned already, is over the process's memlock limit of %s; " MEMORY_RAISE_LIMIT,
			units_size(sizes[0], (double)region.length),
			units_size(sizes[1], (double)pinned),
			units_size(sizes[2], (double)pinning->limit));
}

static void blame_gpu(struct incident *incident, const char *verb, const char *peer_memory)
{
	if (peer_memory)
		incident_hint(
			incident,
			" %s a GPU's memory, which %s did not pin; check that it was built for this RDMA driver, or register a dma-buf",
			verb, peer_memory);
	else
		incident_hint(
			incident,
			" %s a GPU's memory, and no peer-memory module is loaded; load nvidia-peermem, or register a dma-buf",
			verb);
}

static void blame_mapping(struct incident *incident, const struct memory_facts *facts)
{
	const struct call_region *region = &facts->call->region;
	const struct memory_range *range = &facts->range;
	bool read_only = range->read_only && region->access & WRITES;

	incident_add_text(incident, "peer_memory", facts->peer_memory);
	if (region->dmabuf ||
	    (range->known && !range->hole && !range->gpu && !range->no_access && !read_only))
		return;
	incident_hint(incident, "the range of %" PRIu64 " bytes at %#" PRIx64,
		      (uint64_t)region->length, (uint64_t)region->address);
	if (!range->known)
		incident_hint(
			incident,
			" could not be pinned, as when it is not mapped, is read-only or is a GPU's; the process ended before its mappings were read");
	else if (range->hole)
		incident_hint(incident,
			      " is not all mapped in the process, which has nothing at %#" PRIx64
			      "; check the pointer and the length",
			      range->hole_address);
	else if (range->gpu)
		blame_gpu(incident, "is", facts->peer_memory);
	else if (range->no_access && range->uses_gpu)
		blame_gpu(incident, "is closed to the CPU and so may be", facts->peer_memory);
	else if (range->no_access)
		incident_hint(incident, " is mapped with no access (PROT_NONE)");
	else
		incident_hint(incident,
			      " is mapped read-only, and the access flags ask to write it");
}

void hint_memory(struct incident *incident, const struct memory_facts *facts)
{
	struct call_region region = pinned_by(facts->call);

	if ((facts->error == ENOMEM || facts->error == EPERM) && region.length)
		blame_limit(incident, facts, region);
	else if (facts->error == EFAULT && facts->call->region.has_address)
		blame_mapping(incident, facts);
}

void hint_call(struct incident *incident, const struct notice *notice, pid_t thread)
{
	const struct call_region *region = &notice->call.region;
	struct memory_facts facts = { &notice->call, notice->error, .page_size = getpagesize() };

	if (notice->error == EFAULT && region->has_address) {
		facts.peer_memory = memory_peer_module();
		if (thread)
			facts.range = memory_look_up(thread, region->address, region->length);
	}
	hint_memory(incident, &facts);
}
