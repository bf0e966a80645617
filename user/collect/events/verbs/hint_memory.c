// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Hints for memory that could not be pinned or registered. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/resource.h>

#include "collect/events/verbs/hint.h"
#include "util/units.h"

#define REMOTE_WRITES (IB_UVERBS_ACCESS_REMOTE_WRITE | IB_UVERBS_ACCESS_REMOTE_ATOMIC)
#define WRITES (IB_UVERBS_ACCESS_LOCAL_WRITE | REMOTE_WRITES | IB_UVERBS_ACCESS_MW_BIND)
/* From Linux 6.2, and so not in every build host's headers. */
#define ACCESS_FLUSHES (3U << 8)
#define KNOWN_ACCESS \
	(((IB_UVERBS_ACCESS_HUGETLB << 1) - 1) | ACCESS_FLUSHES | IB_UVERBS_ACCESS_OPTIONAL_RANGE)
#define DMABUF_ACCESS                                                                  \
	(IB_UVERBS_ACCESS_LOCAL_WRITE | IB_UVERBS_ACCESS_REMOTE_READ | REMOTE_WRITES | \
	 IB_UVERBS_ACCESS_RELAXED_ORDERING)

/* What counts against the limit. Its length is zero if the command pinned nothing that is known. */
static struct call_mr pinned_by(const struct failure *failure)
{
	const struct arguments *asked = &failure->asked;

	if (failure->pinning.length || asked->has[ARG_fd] || !asked->has[ARG_address] ||
	    asked->of[ARG_access] & IB_UVERBS_ACCESS_ON_DEMAND)
		return (struct call_mr){ .address = failure->pinning.address,
					 .length = failure->pinning.length };
	return (struct call_mr){ .address = asked->of[ARG_address],
				 .length = asked->of[ARG_length] };
}

/* As the kernel reckons it, in whole pages. */
static bool is_over_limit(const struct failure *failure, struct call_mr mr)
{
	const struct call_pinning *pinning = &failure->pinning;
	uint64_t page = failure->page_size;
	uint64_t pages =
		mr.length / page + (mr.address % page + mr.length % page + page - 1) / page;

	if (pinning->exempt || pinning->limit == RLIM_INFINITY)
		return false;
	return failure->error == EPERM ? !pinning->limit :
					 pinning->pinned_pages + pages > pinning->limit / page;
}

static void hint_memlock(struct rdma_event *event, const struct failure *failure, struct call_mr mr)
{
	const struct call_pinning *pinning = &failure->pinning;
	uint64_t pinned = pinning->pinned_pages * failure->page_size;
	char sizes[3][UNITS_SIZE];

	if (pinning->limit == RLIM_INFINITY)
		rdma_event_add_text(event, "memlock_limit", NULL);
	else
		rdma_event_add(event, "memlock_limit", DETAIL_BYTES, pinning->limit);
	rdma_event_add(event, "pinned_bytes", DETAIL_BYTES, pinned);
	if (is_over_limit(failure, mr))
		rdma_event_hint(
			event,
			"%s more, with %s pinned already, is over the process's memlock limit of %s; " MEMORY_RAISE_LIMIT,
			units_size(sizes[0], (double)mr.length),
			units_size(sizes[1], (double)pinned),
			units_size(sizes[2], (double)pinning->limit));
}

static void hint_gpu(struct rdma_event *event, const char *verb, const char *peer_memory)
{
	if (peer_memory)
		rdma_event_hint(
			event,
			" %s a GPU's memory, which %s did not pin; check that it was built for this RDMA driver, or register a dma-buf",
			verb, peer_memory);
	else
		rdma_event_hint(
			event,
			" %s a GPU's memory, and no peer-memory module is loaded; load nvidia-peermem, or register a dma-buf",
			verb);
}

static void name_range(struct rdma_event *event, const struct failure *failure)
{
	rdma_event_hint(event, "the range of %" PRIu64 " bytes at %#" PRIx64,
			failure->asked.of[ARG_length], failure->asked.of[ARG_address]);
}

/* A re-registration that names no access keeps the MR's own, which may write. */
static bool may_write(const struct failure *failure)
{
	return !failure->asked.has[ARG_access] || failure->asked.of[ARG_access] & WRITES;
}

static void hint_file(struct rdma_event *event, const struct failure *failure)
{
	const struct mapped_file *file = &failure->range.file;
	bool is_refused = file->is_written_back && failure->refuses_file_pins && may_write(failure);

	if (!file->is_device && !is_refused && !file->is_too_short)
		return;
	name_range(event, failure);
	if (file->is_device)
		rdma_event_hint(
			event,
			" is mapped from the device %s, whose memory cannot be pinned by address",
			file->path);
	else if (is_refused)
		rdma_event_hint(
			event,
			" is a shared mapping of %s, and Linux does not pin for writing a page that it writes back to a file; use MAP_PRIVATE, tmpfs or hugetlbfs, or on-demand paging",
			file->path);
	else
		rdma_event_hint(event, " goes beyond the end of the mapped file %s", file->path);
}

static void hint_mapping(struct rdma_event *event, const struct failure *failure)
{
	const struct memory_range *range = &failure->range;
	bool read_only = range->read_only && may_write(failure);

	rdma_event_add_text(event, "peer_memory", failure->peer_memory);
	if (range->known && !range->hole && !range->gpu && !range->no_access && !read_only) {
		hint_file(event, failure);
		return;
	}
	name_range(event, failure);
	if (!range->known)
		rdma_event_hint(
			event,
			" could not be pinned, as when it is not mapped%s%s or is a GPU's; the process ended before its mappings were read",
			may_write(failure) ? ", is read-only" : "",
			may_write(failure) && failure->refuses_file_pins ?
				", is a shared mapping of a file on disk" :
				"");
	else if (range->hole)
		rdma_event_hint(event,
				" is not all mapped in the process, which has nothing at %#" PRIx64
				"; check the pointer and the length",
				range->hole_address);
	else if (range->gpu)
		hint_gpu(event, "is", failure->peer_memory);
	else if (range->no_access && range->uses_gpu)
		hint_gpu(event, "is closed to the CPU and so may be", failure->peer_memory);
	else if (range->no_access)
		rdma_event_hint(event, " is mapped with no access (PROT_NONE)");
	else
		rdma_event_hint(event,
				" is mapped read-only, and the access flags ask to write it");
}

static void hint_invalid_access(struct rdma_event *event, const struct arguments *asked)
{
	uint64_t access = asked->of[ARG_access];
	uint64_t refused = access & ~(uint64_t)(asked->has[ARG_fd] ? DMABUF_ACCESS : KNOWN_ACCESS);

	if (access & REMOTE_WRITES && !(access & IB_UVERBS_ACCESS_LOCAL_WRITE))
		rdma_event_hint(event, "IBV_ACCESS_REMOTE_%s needs IBV_ACCESS_LOCAL_WRITE too",
				access & IB_UVERBS_ACCESS_REMOTE_WRITE ? "WRITE" : "ATOMIC");
	else if (refused)
		rdma_event_hint(event, "the access flags %#" PRIx64 " are %s", refused,
				asked->has[ARG_fd] ? "not allowed for a dma-buf" : "unknown");
}

static void hint_invalid_range(struct rdma_event *event, const struct failure *failure)
{
	const struct arguments *asked = &failure->asked;
	enum argument origin = asked->has[ARG_fd] ? ARG_offset : ARG_address;
	uint64_t start = asked->of[origin], length = asked->of[ARG_length];
	bool is_implicit = asked->of[ARG_access] & IB_UVERBS_ACCESS_ON_DEMAND && !start && !~length;
	uint64_t page = failure->page_size;

	if (!asked->has[origin])
		return;
	if (asked->has[ARG_iova] && (start - asked->of[ARG_iova]) % page)
		rdma_event_hint(event, "iova and %s must be at the same offset within a page",
				argument_name(origin));
	else if (!length && !(start % page))
		rdma_event_hint(event, "the length is 0");
	else if (!is_implicit && (length > UINT64_MAX - page || start > UINT64_MAX - page - length))
		rdma_event_hint(
			event,
			"the range wraps around the address space, as with a negative length");
	else if (asked->has[ARG_fd])
		rdma_event_hint(
			event,
			"check that descriptor %d is a dma-buf, and that it holds offset plus length",
			(int)asked->of[ARG_fd]);
}

static void hint_unsupported(struct rdma_event *event, const struct failure *failure)
{
	const struct arguments *asked = &failure->asked;
	uint64_t access = asked->of[ARG_access];

	if (access & ACCESS_FLUSHES && !(access & IB_UVERBS_ACCESS_ON_DEMAND)) {
		rdma_event_hint(event, "the device does not support the FLUSH access flags");
	} else if (access & IB_UVERBS_ACCESS_ON_DEMAND && !(access & ACCESS_FLUSHES)) {
		rdma_event_hint(
			event,
			"the device does not support on-demand paging%s; leave out IBV_ACCESS_ON_DEMAND",
			~asked->of[ARG_length] ? "" : " of the whole address space");
	}
}

static void hint_registration(struct rdma_event *event, const struct failure *failure)
{
	const struct arguments *asked = &failure->asked;
	int error = failure->error;

	if (error == EINVAL && asked->has[ARG_attr_mask] && !asked->of[ARG_attr_mask])
		rdma_event_hint(event, "the flags ask for no change");
	else if (error == EINVAL)
		hint_invalid_access(event, asked);
	else if (error == EBADF && asked->has[ARG_fd])
		rdma_event_hint(event, "descriptor %d is not open", (int)asked->of[ARG_fd]);
	else if (error == EPROTONOSUPPORT && asked->has[ARG_fd])
		rdma_event_hint(event, "this kernel or driver cannot register a dma-buf");
	else if (failure_is(failure, "reg_mr", EOPNOTSUPP))
		hint_unsupported(event, failure);
	if (error == EINVAL && !event->hint)
		hint_invalid_range(event, failure);
}

void hint_memory(struct rdma_event *event, const struct failure *failure)
{
	const struct arguments *asked = &failure->asked;
	struct call_mr mr = pinned_by(failure);

	if ((failure->error == ENOMEM || failure->error == EPERM) && mr.length)
		hint_memlock(event, failure, mr);
	else if (failure->error == EFAULT && asked->has[ARG_address] && !asked->has[ARG_fd])
		hint_mapping(event, failure);
	else if (!strcmp(failure->verb, "reg_mr") || !strcmp(failure->verb, "rereg_mr"))
		hint_registration(event, failure);
}
