// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Updates replayed into the registry, in the orders in which the kernel and netlink can race. */
#include <arpa/inet.h>
#include <errno.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <unistd.h>

#include "collect/discovery/query.h"
#include "collect/discovery/update_queue.h"
#include "collect/events/events.h"
#include "host/proc.h"
#include "unit.h"

#define QPN 5
#define HERE 0x1000
#define THERE 0x2000

static const struct filter no_filter;
static struct registry registry;
static struct update_queue queue;
static struct device *device;

static int set_up(void **state)
{
	registry_init(&registry, &no_filter);
	queue = (struct update_queue){ .registry = &registry };
	device = must_alloc(sizeof(*device));
	*device = (struct device){ .info.index = 1, .listed = true, .wanted = true };
	LIST_INSERT_HEAD(&registry.devices.list, device, link);
	return 0;
}

static int tear_down(void **state)
{
	update_queue_clear(&queue);
	registry_clear(&registry);
	return 0;
}

static struct qp *at(uint64_t address)
{
	return registry_find_live(&registry, qp_key_of_address(address));
}

static struct qp *numbered(void)
{
	return registry_find_live(&registry, qp_key_of_number(1, QP_TYPE_RC, 1, QPN));
}

/* What the programs send with BTF. */
static struct kernel_update record_of(enum update_kind kind, uint64_t address, uint64_t time_ns)
{
	return (struct kernel_update){ .kind = kind,
				       .has = HAS_IDENTITY,
				       .time_ns = time_ns,
				       .binding = { .id.address = address, .type = QP_TYPE_RC },
				       .device = 1,
				       .driver = RDMA_DRIVER_IRDMA,
				       .port = 1,
				       .qpn = QPN };
}

/* As when the main loop finds it in the ring buffer, with answers waiting or not. */
static struct qp *take(struct kernel_update record)
{
	update_queue_take_record(&queue, &record, sizeof(record));
	return at(record.binding.id.address);
}

static struct qp *hook(enum update_kind kind, uint64_t address, uint64_t time_ns)
{
	return take(record_of(kind, address, time_ns));
}

static struct nldev_resource resource_in(int64_t state)
{
	return (struct nldev_resource){ .port = 1,
					.qpn = QPN,
					.type = QP_TYPE_RC,
					.state = state,
					.sq_psn = UNKNOWN,
					.rq_psn = UNKNOWN };
}

static void answer(const struct qp *qp, uint64_t time_ns, struct netlink_answer said)
{
	struct update update = update_of_qp(UPDATE_ANSWER, qp);

	update.time_ns = time_ns;
	update.answer = said;
	update_queue_add(&queue, &update);
}

/* `listed` has what the scan found out. */
static void list(uint64_t time_ns, struct netlink_answer listed)
{
	listed.resource = resource_in(QP_STATE_RTS);
	listed.asked_ns = time_ns;
	listed.device = device;
	listed.owner = listed.owner ?: owners_get_kernel(&registry.owners, "");
	update_queue_add(&queue,
			 &(struct update){ UPDATE_LISTED, time_ns,
					   listed.address ? qp_key_of_address(listed.address) :
							    qp_key_of_number(1, QP_TYPE_RC, 1, QPN),
					   .answer = listed });
}

static void end_dump(uint64_t began_ns)
{
	update_queue_add(&queue,
			 &(struct update){ UPDATE_DUMP_DONE,
					   .answer = { .asked_ns = began_ns, .device = device } });
	update_queue_read(&queue);
}

static void nothing_changes_until_the_queue_is_read(void **state)
{
	struct qp *qp = hook(UPDATE_CREATE, HERE, 10);

	answer(qp, 20, (struct netlink_answer){ .resource = resource_in(QP_STATE_ERR) });
	assert_int_equal(qp->state, QP_STATE_RESET);
	update_queue_read(&queue);
	assert_int_equal(qp->state, QP_STATE_ERR);
}

static void an_answer_about_a_reused_number_is_given_to_neither_qp(void **state)
{
	struct qp *old = hook(UPDATE_CREATE, HERE, 10), *new;

	answer(old, 40, (struct netlink_answer){ .resource = resource_in(QP_STATE_RTS) });
	hook(UPDATE_DESTROY, HERE, 20);
	new = hook(UPDATE_CREATE, THERE, 30);
	update_queue_read(&queue);
	assert_true(old->ended && !new->ended);
	assert_int_equal(old->state, QP_STATE_RESET);
	assert_int_equal(new->state, QP_STATE_RESET);
}

static void that_a_qp_has_gone_does_not_end_the_next_at_its_address(void **state)
{
	struct qp *new;

	answer(hook(UPDATE_CREATE, HERE, 10), 40, (struct netlink_answer){ .error = -ENOENT });
	hook(UPDATE_DESTROY, HERE, 20);
	new = hook(UPDATE_CREATE, HERE, 30);
	update_queue_read(&queue);
	assert_false(new->ended);

	answer(new, 50, (struct netlink_answer){ .error = -ENOENT });
	update_queue_read(&queue);
	assert_true(new->ended);
}

static void an_answer_does_not_undo_a_later_change(void **state)
{
	struct kernel_update change = record_of(UPDATE_MODIFY, HERE, 30);
	struct qp *qp = hook(UPDATE_CREATE, HERE, 10);

	answer(qp, 20, (struct netlink_answer){ .resource = resource_in(QP_STATE_INIT) });
	change.has |= HAS_STATE;
	change.state = QP_STATE_RTR;
	take(change);
	update_queue_read(&queue);
	assert_int_equal(qp->state, QP_STATE_RTR);
}

/* Without BTF, no query could give the peer's address back. */
static struct qp *connect_without_btf(uint64_t time_ns)
{
	struct kernel_update record = { .kind = UPDATE_CREATE,
					.time_ns = 10,
					.binding.id.address = HERE };

	take(record);
	record.kind = UPDATE_MODIFY;
	record.time_ns = time_ns;
	record.has = HAS_PEER_QPN | HAS_PEER_ADDRESS;
	record.peer_qpn = 9;
	inet_pton(AF_INET6, "::ffff:192.0.2.9", record.peer_gid);
	return take(record);
}

static void a_query_that_overlaps_a_change_is_made_again(void **state)
{
	struct qp *qp = connect_without_btf(30);

	qp->evidence.stale = false;
	answer(qp, 40,
	       (struct netlink_answer){ .asked_ns = 20, .resource = resource_in(QP_STATE_RESET) });
	update_queue_read(&queue);
	assert_int_equal(qp->identity.peer.qpn, 9);
	assert_string_equal(qp->identity.peer.gid, "192.0.2.9");
	assert_true(qp->evidence.stale);

	answer(qp, 60,
	       (struct netlink_answer){ .asked_ns = 50, .resource = resource_in(QP_STATE_RESET) });
	update_queue_read(&queue);
	assert_int_equal(qp->identity.peer.qpn, UNKNOWN);
}

static void an_ibv_qp_that_was_read_before_a_change_gives_only_its_number(void **state)
{
	struct qp *qp = connect_without_btf(30);
	struct update update = update_of_qp(UPDATE_VERBS, qp);

	update.read_ns = 20;
	update.verbs = (struct verbs_qp){
		.post_send = THERE, .qpn = QPN, .type = QP_TYPE_RC, .state = QP_STATE_RESET
	};
	update_queue_add(&queue, &update);
	update_queue_read(&queue);
	assert_int_equal(qp->identity.local.qpn, QPN);
	assert_string_equal(qp->identity.peer.gid, "192.0.2.9");
}

/* Returns the state that the change's event would give as its `from`. */
static int64_t change_without_btf(const struct event_log *event_log, uint64_t time_ns,
				  uint32_t in_ibv_qp, uint32_t to)
{
	struct kernel_update record = {
		.kind = UPDATE_MODIFY,
		.has = HAS_STATE,
		.time_ns = time_ns,
		.binding.id.address = HERE,
		.state = to,
		.verbs = { .post_send = THERE, .qpn = QPN, .type = QP_TYPE_RC, .state = in_ibv_qp },
	};

	string_copy(record.verbs.chardev, device->chardev);
	return history_of(event_log, take(record))->former_state;
}

static void query_finds(uint64_t time_ns, int64_t state)
{
	answer(at(HERE), time_ns,
	       (struct netlink_answer){ .asked_ns = time_ns, .resource = resource_in(state) });
	update_queue_read(&queue);
}

static void without_btf_a_change_starts_from_the_right_state_wherever_queries_fall(void **state)
{
	struct event_log log;

	string_copy(device->chardev, "uverbs0");
	event_log_init(&log, &registry, EVENTS_ALL, 100);
	log.slot =
		registry_observe(&registry, (struct observer){ &log, .updated = describe_update });
	take((struct kernel_update){ .kind = UPDATE_CREATE, .binding.id.address = HERE });
	assert_int_equal(change_without_btf(&log, 10, QP_STATE_RESET, QP_STATE_INIT),
			 QP_STATE_RESET);
	/* One query, and then two changes. */
	query_finds(20, QP_STATE_INIT);
	assert_int_equal(change_without_btf(&log, 30, QP_STATE_INIT, QP_STATE_RTR), QP_STATE_INIT);
	assert_int_equal(change_without_btf(&log, 40, QP_STATE_RTR, QP_STATE_RTS), QP_STATE_RTR);
	/* A query after a change's update, and before its effect. */
	query_finds(50, QP_STATE_RTR);
	assert_int_equal(change_without_btf(&log, 60, QP_STATE_RTS, QP_STATE_RTS), QP_STATE_RTS);
	/* The ibv_qp does not know of a failure, and the query's answer lasts for one change. */
	query_finds(70, QP_STATE_ERR);
	assert_int_equal(change_without_btf(&log, 80, QP_STATE_RTS, QP_STATE_RESET), QP_STATE_ERR);
	assert_int_equal(change_without_btf(&log, 90, QP_STATE_RESET, QP_STATE_INIT),
			 QP_STATE_RESET);
	event_log_clear(&log);
}

static void a_walk_adds_a_qp_and_a_query_does_not_bring_one_back(void **state)
{
	assert_non_null(hook(UPDATE_FOUND, HERE, 10));
	hook(UPDATE_DESTROY, HERE, 20);
	assert_null(hook(UPDATE_QUERIED, HERE, 30));
	assert_int_equal(registry.count, 1);
}

static void a_qp_that_is_created_during_a_dump_is_added_once(void **state)
{
	struct kernel_update bare = { .kind = UPDATE_CREATE,
				      .time_ns = 10,
				      .binding.id.address = HERE };

	/* In RESET it has no port, so the scan cannot learn its address. */
	list(20, (struct netlink_answer){ .has_hooks = true });
	take(bare);
	update_queue_read(&queue);
	assert_int_equal(registry.count, 1);
	assert_true(at(HERE)->evidence.unverified);

	list(30, (struct netlink_answer){ .address = HERE, .has_hooks = true });
	update_queue_read(&queue);
	assert_int_equal(registry.count, 1);
	assert_false(at(HERE)->evidence.unverified);
}

static void a_qp_that_is_destroyed_during_a_dump_does_not_stay(void **state)
{
	list(20, (struct netlink_answer){ .address = HERE });
	hook(UPDATE_DESTROY, HERE, 30);
	update_queue_read(&queue);
	assert_null(at(HERE));

	/* Its destruction had begun, and netlink still had it. */
	hook(UPDATE_CREATE, THERE, 40);
	list(60, (struct netlink_answer){ .address = THERE, .was_known = true });
	hook(UPDATE_DESTROY, THERE, 50);
	update_queue_read(&queue);
	assert_null(at(THERE));
}

static void a_qp_known_by_number_gives_way_once_its_address_is_known(void **state)
{
	list(10, (struct netlink_answer){});
	update_queue_read(&queue);
	assert_true(numbered()->evidence.unresolved);
	list(20, (struct netlink_answer){ .address = HERE });
	update_queue_read(&queue);
	assert_int_equal(registry.count, 1);
	assert_false(at(HERE)->evidence.unresolved);
}

static void a_query_can_show_that_a_listed_qp_is_a_duplicate(void **state)
{
	struct qp *listed;

	list(10, (struct netlink_answer){});
	hook(UPDATE_CREATE, HERE, 20);
	listed = numbered();
	answer(listed, 30,
	       (struct netlink_answer){ .resource = resource_in(QP_STATE_RTS), .address = HERE });
	update_queue_read(&queue);
	assert_false(registry_is_shown(&registry, listed));
	assert_true(registry_is_shown(&registry, at(HERE)));
}

static void a_listed_qp_lasts_until_a_dump_lacks_it_or_gives_it_another_owner(void **state)
{
	int64_t serial;

	list(10, (struct netlink_answer){});
	end_dump(5);
	serial = numbered()->identity.serial;
	list(20, (struct netlink_answer){});
	end_dump(15);
	assert_int_equal(numbered()->identity.serial, serial);
	list(30, (struct netlink_answer){ .owner = owners_get_kernel(&registry.owners, "rds") });
	end_dump(25);
	assert_string_equal(numbered()->owner->identity.comm, "[rds]");
	end_dump(35);
	assert_int_equal(registry.count, 0);
}

/* As a DEVX QP has none. */
static void a_qp_needs_no_ib_qp(void **state)
{
	struct kernel_update other = record_of(UPDATE_CREATE, 0, 20);
	struct qp *qp;

	hook(UPDATE_CREATE, 0, 10);
	other.qpn++;
	take(other);
	qp = numbered();
	assert_true(registry.count == 2 && registry_is_shown(&registry, qp));
	hook(UPDATE_DESTROY, 0, 30);
	assert_true(qp->ended);
	registry_remove_ended(&registry);
	assert_int_equal(LIST_FIRST(&registry.qps)->identity.local.qpn, QPN + 1);
}

static void a_child_that_was_forked_just_before_keeps_the_trace_going(void **state)
{
	struct kernel_update fork = { .kind = UPDATE_FORK, .owner.pid = getpid() };
	struct proc_stat stat;

	assert_int_equal(proc_stat(getpid(), &stat), 0);
	fork.owner.start_ns = stat.start * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
	assert_true(owners_named_have_ended(&registry.owners));
	take(fork);
	assert_false(owners_named_have_ended(&registry.owners));
}

/* Or its last state, from before it was connected, would pass for current. */
static void a_qp_that_ended_before_its_query_stays_stale(void **state)
{
	struct qp *qp = hook(UPDATE_FOUND, HERE, 10);
	struct queries queries;

	device->driver = RDMA_DRIVER_RXE;
	queries_init(&queries, &(struct route){ .registry = &registry, .queue = &queue }, NULL);
	queries_plan_round(&queries);
	hook(UPDATE_DESTROY, HERE, 20);
	assert_true(queries_run(&queries) && !queries_run(&queries));
	queries_plan_round(&queries);
	assert_false(queries_run(&queries));
	assert_true(qp->evidence.stale);
}

static void a_qp_that_a_dump_has_just_listed_needs_no_query(void **state)
{
	list(10, (struct netlink_answer){});
	end_dump(5);
	numbered()->evidence.stale = true;
	list(20, (struct netlink_answer){});
	end_dump(15);
	assert_false(numbered()->evidence.stale);
}

static void count_release(void *context, struct qp *qp)
{
	*(int *)context += *(int *)qp->extensions.of[0];
}

static void an_extension_is_released_once_with_its_qp_or_its_observer(void **state)
{
	int released = 0;
	unsigned int slot = registry_observe(
		&registry, (struct observer){ &released, .release_qp = count_release });

	*(int *)extension_get(&hook(UPDATE_CREATE, HERE, 10)->extensions, slot, sizeof(int)) = 1;
	*(int *)extension_get(&hook(UPDATE_CREATE, THERE, 20)->extensions, slot, sizeof(int)) = 10;
	hook(UPDATE_DESTROY, HERE, 30);
	assert_int_equal(released, 0);
	registry_remove_ended(&registry);
	assert_int_equal(released, 1);
	registry_stop_observing(&registry, slot);
	assert_int_equal(released, 11);
}

static void a_record_that_is_cut_short_is_ignored(void **state)
{
	struct kernel_update record = record_of(UPDATE_CREATE, HERE, 10);

	update_queue_take_record(&queue, &record, sizeof(record) - 1);
	assert_int_equal(registry.count, 0);
}

static struct qp *report_peer(enum update_kind kind, const char *peer_gid)
{
	struct kernel_update record = record_of(kind, HERE, 0);

	record.has |= HAS_STATE | HAS_PEER_ADDRESS;
	record.state = QP_STATE_RTS;
	assert_int_equal(inet_pton(AF_INET6, peer_gid, record.peer_gid), 1);
	return take(record);
}

static void a_query_fills_in_an_address_and_never_wipes_one(void **state)
{
	device->info.addressed_by_ip = true;
	assert_string_equal(report_peer(UPDATE_FOUND, "::ffff:10.0.0.2")->identity.peer.gid,
			    "10.0.0.2");
	assert_string_equal(report_peer(UPDATE_FOUND, "::")->identity.peer.gid, "10.0.0.2");
	assert_string_equal(report_peer(UPDATE_MODIFY, "::ffff:10.0.0.3")->identity.peer.gid,
			    "10.0.0.3");
}

static void on_iwarp_the_connection_manager_is_asked_and_its_answer_kept(void **state)
{
	struct qp *qp;

	device->info.addressed_by_ip = device->info.iwarp = true;
	qp = report_peer(UPDATE_FOUND, "::");
	assert_true(registry.addresses_wanted);

	registry.addresses_wanted = false;
	string_copy(qp->identity.local.gid, "10.0.0.1");
	string_copy(qp->identity.peer.gid, "10.0.0.2");
	report_peer(UPDATE_FOUND, "::");
	assert_string_equal(qp->identity.local.gid, "10.0.0.1");
	assert_string_equal(qp->identity.peer.gid, "10.0.0.2");
	assert_false(registry.addresses_wanted);
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

/* The methods in the order in which they are tried, as one letter each. */
static const char *methods_for(enum hook_use use, enum hook_method discovery)
{
	static const char letters[] = {
		[HOOK_MIXED] = 'm', [HOOK_FENTRY] = 'f', [HOOK_KPROBES] = 'k', [HOOK_NO_BTF] = 'n'
	};
	static char order[sizeof(letters)];
	enum hook_method method = HOOK_NONE;
	size_t count = 0;

	while (hook_next_method(use, discovery, &method))
		order[count++] = letters[method];
	order[count] = '\0';
	return order;
}

static void each_use_of_hooks_has_its_fallbacks(void **state)
{
	bool kprobes = object_prefers_kprobes();

	assert_string_equal(methods_for(HOOK_FOR_DISCOVERY, HOOK_NONE), kprobes ? "k" : "fk");
	assert_string_equal(methods_for(HOOK_FOR_NIC_DATA_PATH, HOOK_KPROBES), "fk");
	assert_string_equal(methods_for(HOOK_FOR_SOFT_DATA_PATH, HOOK_KPROBES),
			    kprobes ? "mfk" : "fk");
	assert_string_equal(methods_for(HOOK_FOR_COMMANDS, HOOK_FENTRY), "fn");
	assert_string_equal(methods_for(HOOK_FOR_COMMANDS, HOOK_KPROBES), "kn");
	assert_string_equal(methods_for(HOOK_FOR_COMMANDS, HOOK_NO_BTF), "n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(nothing_changes_until_the_queue_is_read),
		TEST(an_answer_about_a_reused_number_is_given_to_neither_qp),
		TEST(that_a_qp_has_gone_does_not_end_the_next_at_its_address),
		TEST(an_answer_does_not_undo_a_later_change),
		TEST(a_query_that_overlaps_a_change_is_made_again),
		TEST(an_ibv_qp_that_was_read_before_a_change_gives_only_its_number),
		TEST(without_btf_a_change_starts_from_the_right_state_wherever_queries_fall),
		TEST(a_walk_adds_a_qp_and_a_query_does_not_bring_one_back),
		TEST(a_qp_that_is_created_during_a_dump_is_added_once),
		TEST(a_qp_that_is_destroyed_during_a_dump_does_not_stay),
		TEST(a_qp_known_by_number_gives_way_once_its_address_is_known),
		TEST(a_query_can_show_that_a_listed_qp_is_a_duplicate),
		TEST(a_listed_qp_lasts_until_a_dump_lacks_it_or_gives_it_another_owner),
		TEST(a_qp_needs_no_ib_qp),
		TEST(a_qp_that_ended_before_its_query_stays_stale),
		TEST(a_qp_that_a_dump_has_just_listed_needs_no_query),
		TEST(a_child_that_was_forked_just_before_keeps_the_trace_going),
		TEST(an_extension_is_released_once_with_its_qp_or_its_observer),
		TEST(a_record_that_is_cut_short_is_ignored),
		TEST(a_query_fills_in_an_address_and_never_wipes_one),
		TEST(on_iwarp_the_connection_manager_is_asked_and_its_answer_kept),
		cmocka_unit_test(each_use_of_hooks_has_its_fallbacks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
