// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "programs.h"

#include "helpers.h"

struct host host;

#include "lib/count.h"

static void count_and_tell(const struct qp_id *qp, __u32 kind, __u32 index, __u64 count,
			   __u64 bytes)
{
	count_add(qp, kind, index, count, bytes);
	if (host.on_count)
		host.on_count(&(struct cell_key){ *qp, kind & ~CELL_OF_READER, index },
			      (struct cell){ count, bytes });
}
#define count_add count_and_tell

static __u64 pinned_address(__u64 mm, __u64 address)
{
	return host.unpinned && address >> 12 == host.unpinned >> 12 ? 0 : address;
}

static bool is_pinned(__u64 address)
{
	return pinned_address(0, address);
}

#include "source/mlx5/life.h"
#include "source/mlx5/sample.h"

void programs_clear(void)
{
	entries_clear();
	host = (struct host){ .now_ns = 1000000000 };
	slots_used = 1;
	fast_count = 0;
}

void programs_add_qp(const struct qp_id *qp, const struct mlx5_places *all)
{
	bpf_map_update_elem(&qps, &qp->address, &(struct qp_binding){ .id = *qp }, BPF_ANY);
	bpf_map_update_elem(&places, &qp->address, all, BPF_ANY);
}

void programs_remove_qp(const struct qp_id *qp)
{
	bpf_map_delete_elem(&qps, &qp->address);
	bpf_map_delete_elem(&places, &qp->address);
}

void programs_qp_enters(const struct qp_id *qp, enum verbs_qp_state entered)
{
	qp_entering(qp->address, entered);
}

void programs_qp_begins_to_end(const struct qp_id *qp)
{
	qp_set_ending(qp->address, host.now_ns);
}

void programs_qp_has_ended(const struct qp_id *qp, uint64_t began_ns, bool at_rest)
{
	qp_ended(qp->address, began_ns, true, at_rest);
}

void programs_qp_ends(const struct qp_id *qp, bool at_rest)
{
	programs_qp_begins_to_end(qp);
	programs_qp_has_ended(qp, host.now_ns, at_rest);
}

void programs_cq_resized(uint64_t mm, uint64_t object, uint64_t address, uint32_t entries)
{
	cq_resizing((struct queue_name){ mm, object }, address, entries);
	cq_resized((struct queue_name){ mm, object });
}

void programs_verbs_cq_of_devx_resized(uint64_t mm, uint64_t object)
{
	cq_give_up(mm, object);
}

void programs_set_lock(const struct qp_id *qp, bool of_cq, bool is_held)
{
	__u32 slot = slot_named(0, qp->address);

	watch_at(of_cq ? queue_at(slot)->sq.cqs[0].slot : slot)->lock = is_held;
}

static bool back_off(struct backoff *backoff)
{
	if (!backoff->is_due)
		return false;
	backoff->is_due = false;
	if (host.on_backoff)
		host.on_backoff();
	return true;
}

struct reader_request programs_ask(enum reader_command command, const struct qp_id *qp,
				   uint32_t qpn)
{
	request = (struct reader_request){ .qp = *qp, .qpn = qpn };
	do
		run_command(command);
	while (back_off(&request.backoff));
	return request;
}

struct pass programs_pass(enum pass_kind kind, enum throttle throttle)
{
	pass = (struct pass){ kind, throttle, .due_ns = IDLE_PERIOD_NS, .urgent_ns = UINT32_MAX };
	do
		run_command(READER_PASS);
	while (back_off(&pass.backoff) || pass.cursor);
	return pass;
}

void programs_report(enum throttle throttle)
{
	for (enum pass_kind kind = PASS_REPORT_CQS; kind <= PASS_REPORT_QPS; kind++)
		programs_pass(kind, throttle);
}

struct qp_sample programs_sample(const struct qp_id *qp, bool wants_profile)
{
	samples[0] = (struct qp_sample){ .qp = *qp, .wants_profile = wants_profile };
	samples_backoff = (struct backoff){};
	do
		samples_take(1);
	while (back_off(&samples_backoff));
	return samples[0];
}

void programs_sample_depths(void (*take)(void *context, const struct depth_sample *sample),
			    void *context)
{
	depth_round.backoff = (struct backoff){};
	do {
		run_command(READER_DEPTHS);
		for (size_t i = 0; i < depth_round.count; i++)
			take(context, &depth_round.samples[i]);
	} while (back_off(&depth_round.backoff) || depth_round.cursor);
}

void programs_each_cell(void (*take)(void *context, const struct cell_key *key, struct cell cell),
			void *context)
{
	FOR_EACH_ENTRY(entry)
	if (entry->map == &counts)
		take(context, (const void *)entry->key, *(struct cell *)entry->value);
}

struct cell programs_total(const struct qp_id *qp, uint32_t kind, uint32_t index)
{
	struct cell sum = {};

	FOR_EACH_ENTRY(entry)
	{
		const struct cell_key *key = (const void *)entry->key;

		if (entry->map == &counts && !memcmp(&key->qp, qp, sizeof(*qp)) &&
		    key->kind == (kind | CELL_OF_READER) &&
		    (index == ANY_INDEX || key->index == index)) {
			sum.count += ((struct cell *)entry->value)->count;
			sum.bytes += ((struct cell *)entry->value)->bytes;
		}
	}
	return sum;
}

uint32_t programs_faults(const struct qp_id *qp)
{
	uint32_t faults = 0;

	for (uint32_t fault = 0; fault < FAULT_COUNT; fault++)
		if (programs_total(qp, CELL_QUEUE, QUEUE_FAULT + fault).count)
			faults |= 1U << fault;
	return faults;
}

bool programs_keep_payload(void)
{
	static const struct copy blank;

	return memcmp(bpf_map_lookup_elem(&copies, &(__u32){ 0 }), &blank, sizeof(blank)) != 0;
}

size_t programs_entries(void)
{
	size_t count = 0;

	FOR_EACH_ENTRY(entry)
	count += entry->map == &queues || entry->map == &slots || entry->map == &chunks ||
		 entry->map == &members;
	return count;
}
