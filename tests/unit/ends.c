// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finding the other end of a failed QP, and what the two ends' attributes make of its failure. */
#include "unit.h"

#include "model/mismatch.h"
#include "model/qp_ends.h"

#define SECONDS(count) ((count)*NS_PER_SECOND)
#define NOW SECONDS(1000)

static const char *const errors[] = { "REM_INV_REQ_ERR", "REM_ACCESS_ERR", "RETRY_EXC_ERR",
				      "LOC_LEN_ERR",	 "BAD_RESP_ERR",   "QP_REQ_ERR",
				      "QP_ACCESS_ERR" };

static struct qp_end own, other;
static char hint[EVENT_HINT_SIZE];

static struct qp_end end_of(const char *gid, int64_t qpn, const char *peer_gid, int64_t peer_qpn)
{
	struct qp_end end = qp_end_unknown;

	end.local.qpn = qpn;
	end.peer.qpn = peer_qpn;
	string_copy(end.local.gid, gid);
	string_copy(end.peer.gid, peer_gid);
	end.stage = STAGE_CONNECTED;
	end.attributes.path_mtu = 1024;
	end.attributes.first_sq_psn = end.attributes.first_rq_psn = 500;
	end.attributes.gid_type = GID_ROCE_V2;
	end.attributes.access = ACCESS_REMOTE_ALL;
	end.attributes.max_rd_atomic = end.attributes.max_dest_rd_atomic = 4;
	return end;
}

static int match(void **state)
{
	own = end_of("192.0.2.1", 17, "192.0.2.2", 18);
	other = end_of("192.0.2.2", 18, "192.0.2.1", 17);
	return 0;
}

static void post_only(struct qp_end *end, enum op op, int32_t bytes)
{
	memcpy(end->attributes.posted, qp_attributes_unknown.posted,
	       sizeof(end->attributes.posted));
	end->attributes.posted[op] = bytes;
	end->attributes.has_all_posts = true;
}

static const char *blame(const char *error)
{
	return mismatch_describe(hint, error, &own, &other) ?: "nothing";
}

#define assert_blames(error, mismatch) assert_string_equal(blame(error), mismatch)

static void matching_ends_blame_nothing_and_offer_no_mismatch(void **state)
{
	static const char *const words[] = { "MTU",	  "psn",       "RoCE",	      "IPv",
					     "not allow", "rd_atomic", "dest_qp_num", "has gone" };

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++) {
		assert_blames(errors[i], "nothing");
		assert_true(hint[0]);
		for (size_t k = 0; k < ARRAY_SIZE(words); k++)
			assert_null(strstr(hint, words[k]));
	}
}

static void what_is_unknown_is_offered_and_never_blamed(void **state)
{
	post_only(&own, OP_READ, 8192);
	own.attributes.posted[OP_WRITE] = 8192;
	other.attributes = qp_attributes_unknown;
	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		assert_blames(errors[i], "nothing");
	blame("REM_INV_REQ_ERR");
	assert_contains(hint, "does not allow that operation; or the two ends' path MTUs differ");
	blame("RETRY_EXC_ERR");
	assert_contains(hint, "different RoCE versions; or this QP's sq_psn was not the peer's");
}

static void an_mtu_is_blamed_only_for_a_message_longer_than_the_smaller(void **state)
{
	other.attributes.path_mtu = 512;
	post_only(&own, OP_SEND, 1024);
	assert_blames("REM_INV_REQ_ERR", "path_mtu");
	assert_string_equal(
		hint,
		"the path MTU is 1024 here and 512 at the peer, so messages of more than 512 bytes fail; give both ends the same path_mtu");
	assert_blames("REM_ACCESS_ERR", "nothing");
	assert_blames("RETRY_EXC_ERR", "nothing");
	assert_null(strstr(hint, "MTU"));

	post_only(&own, OP_SEND, 512);
	assert_blames("REM_INV_REQ_ERR", "nothing");
	assert_string_equal(hint, "the message is longer than its receive buffer");
	own.attributes.has_all_posts = UNKNOWN;
	assert_blames("REM_INV_REQ_ERR", "nothing");
	assert_contains(hint, "512 bytes fail; or the message is longer");

	post_only(&own, OP_READ, 1024);
	assert_blames("REM_INV_REQ_ERR", "nothing");
	assert_blames("RETRY_EXC_ERR", "path_mtu");
	assert_blames("LOC_LEN_ERR", "path_mtu");
	assert_blames("BAD_RESP_ERR", "path_mtu");
}

static void a_responder_goes_by_what_its_peer_posted(void **state)
{
	own.attributes.path_mtu = 512;
	post_only(&other, OP_SEND, 4096);
	assert_blames("QP_REQ_ERR", "path_mtu");
	assert_blames("LOC_LEN_ERR", "path_mtu");
	assert_blames("REM_INV_REQ_ERR", "path_mtu");

	post_only(&other, OP_READ, 8);
	other.attributes.access = 0;
	assert_blames("QP_ACCESS_ERR", "nothing");
	own.attributes.access = ACCESS_REMOTE_WRITE;
	assert_blames("QP_ACCESS_ERR", "remote_access");
	assert_contains(hint, "the peer's QP posted an operation that this QP does not allow");
}

static void only_the_flag_for_an_operation_that_was_posted_is_blamed(void **state)
{
	other.attributes.access = ACCESS_REMOTE_WRITE;
	post_only(&own, OP_WRITE, 64);
	assert_blames("REM_ACCESS_ERR", "nothing");
	assert_null(strstr(hint, "qp_access_flags"));
	own.attributes.has_all_posts = UNKNOWN;
	assert_blames("REM_ACCESS_ERR", "nothing");
	assert_contains(hint, "IBV_ACCESS_REMOTE_READ and IBV_ACCESS_REMOTE_ATOMIC; or the rkey");
	own.attributes.posted[OP_ATOMIC] = 8;
	assert_blames("REM_ACCESS_ERR", "remote_access");
	assert_blames("REM_INV_REQ_ERR", "remote_access");
	assert_string_equal(strstr(hint, "lack"), "lack IBV_ACCESS_REMOTE_ATOMIC");
	assert_blames("RETRY_EXC_ERR", "nothing");
}

static void a_read_depth_is_blamed_once_nothing_else_is_left(void **state)
{
	post_only(&own, OP_READ, 64);
	other.attributes.max_dest_rd_atomic = 3;
	assert_blames("REM_INV_REQ_ERR", "nothing");
	other.attributes.max_dest_rd_atomic = 2;
	assert_blames("REM_INV_REQ_ERR", "read_depth");
	assert_blames("REM_ACCESS_ERR", "nothing");
	own.attributes.posted[OP_SEND] = 64;
	assert_blames("REM_INV_REQ_ERR", "nothing");
	assert_contains(hint, "accepts only 2 (max_dest_rd_atomic); or the message is longer");
	other.attributes.max_dest_rd_atomic = 0;
	assert_blames("REM_ACCESS_ERR", "read_depth");
	post_only(&own, OP_WRITE, 64);
	assert_blames("REM_ACCESS_ERR", "nothing");
}

static void psns_are_blamed_in_the_direction_that_failed(void **state)
{
	other.attributes.first_sq_psn = 9;
	assert_blames("RETRY_EXC_ERR", "nothing");
	other.attributes.first_rq_psn = 502;
	assert_blames("RETRY_EXC_ERR", "psn");
	assert_blames("REM_INV_REQ_ERR", "nothing");
	other.attributes.gid_type = GID_ROCE_V1;
	assert_blames("RETRY_EXC_ERR", "gid_type");
	assert_contains(hint, "RoCE v1; and this QP began at PSN 500");
	other.attributes.gid_type = GID_ROCE_V2;
	other.attributes.has_received = true;
	assert_blames("RETRY_EXC_ERR", "nothing");
}

static void addresses_and_numbers_must_mirror(void **state)
{
	other = end_of("192.0.2.2", 18, "192.0.2.9", 17);
	assert_blames("RETRY_EXC_ERR", "address");
	assert_string_equal(hint, "the peer's QP sends to 192.0.2.9, but this QP uses 192.0.2.1");
	other = end_of("fe80::2", 18, "fe80::1", 17);
	assert_blames("RETRY_EXC_ERR", "ip_version");
	/* It is another connection's end, so its PSN is beside the point. */
	other = end_of("192.0.2.2", 18, "192.0.2.1", 40);
	other.attributes.first_rq_psn = 1;
	assert_blames("RETRY_EXC_ERR", "dest_qp_num");
	assert_contains(hint, "its dest_qp_num is 40, but this QP's number is 17");
	assert_null(strstr(hint, "PSN"));
}

static void a_cause_at_its_own_end_gives_way_only_to_a_mismatch(void **state)
{
	struct rdma_event event = rdma_event_new("completion_error", "RETRY_EXC_ERR");

	event.comparison = must_copy(&(struct comparison){ own, UNKNOWN, true, other, NULL },
				     sizeof(*event.comparison));
	event.has_own_cause = true;
	rdma_event_hint(&event, "this port is down");
	mismatch_explain(&event);
	assert_string_equal(event.hint, "this port is down");
	event.comparison->other.attributes.first_rq_psn = 7;
	mismatch_explain(&event);
	assert_contains(
		event.hint,
		"the peer 192.0.2.2 (QP 18) acknowledged nothing through all the retries: this QP began");
	rdma_event_free(&event);
}

static struct qp_ends ends;
static struct comparison found;

static int forget(void **state)
{
	qp_ends_clear(&ends);
	return 0;
}

/* Its pid tells it from the others. */
static void add(const char *host, const char *device, struct qp_end end, int64_t pid,
		uint64_t since_ns, uint64_t until_ns)
{
	end.pid = pid;
	end.stage = until_ns ? STAGE_GONE : end.stage;
	qp_ends_add(&ends, (struct site){ host, device },
		    &(struct seen_end){ end, since_ns, until_ns });
}

/* The failed end has been connected for 100 s. */
static int64_t find(bool is_lenient)
{
	found = (struct comparison){ own, SECONDS(100), .other = qp_end_unknown };
	qp_ends_find(&ends, (struct site){ "a", "nic0" }, NOW, is_lenient, &found);
	return found.other.pid;
}

static void the_same_numbers_on_another_device_are_not_the_other_end(void **state)
{
	add("a", "nic0", own, 1, 0, 0);
	add("a", "nic0", end_of("192.0.2.1", 18, "192.0.2.7", 17), 2, 0, 0);
	add("b", "nic1", end_of("192.0.3.2", 18, "192.0.3.1", 17), 3, 0, 0);
	qp_ends_add_address(&ends, (struct site){ "b", "nic0" }, &other.local);
	assert_int_equal(find(true), UNKNOWN);
	add("b", "nic0", end_of("fe80::2", 18, "fe80::1", 17), 4, 0, 0);
	assert_int_equal(find(true), 4);
}

static void an_end_that_does_not_mirror_is_taken_only_for_want_of_one_that_does(void **state)
{
	add("b", "nic0", end_of("192.0.2.2", 18, "192.0.2.1", 40), 1, NOW - SECONDS(2), 0);
	assert_int_equal(find(false), UNKNOWN);
	assert_int_equal(find(true), 1);
	add("b", "nic0", end_of("192.0.2.2", 19, "192.0.2.1", 17), 2, 0, 0);
	assert_int_equal(find(true), 2);
	add("b", "nic0", other, 3, 0, NOW - SECONDS(3));
	assert_int_equal(find(true), 3);
	assert_int_equal(found.other.stage, STAGE_GONE);
}

static void an_end_of_an_earlier_or_later_connection_is_not_taken(void **state)
{
	add("b", "nic0", other, 1, 0, NOW - SECONDS(101));
	add("b", "nic0", other, 2, NOW + SECONDS(5), 0);
	assert_int_equal(find(true), UNKNOWN);
	add("b", "nic0", other, 3, NOW - SECONDS(100), NOW + SECONDS(4));
	assert_int_equal(find(true), 3);
	assert_int_equal(found.other.stage, STAGE_CONNECTED);
	assert_int_equal(found.other.attributes.first_rq_psn, 500);
}

static void the_first_psn_of_a_peer_that_was_reconnected_says_nothing(void **state)
{
	add("b", "nic0", other, 1, NOW - SECONDS(100), NOW - SECONDS(9));
	add("b", "nic0", other, 2, NOW - SECONDS(8), 0);
	assert_int_equal(find(true), 2);
	assert_int_equal(found.other.attributes.first_rq_psn, UNKNOWN);
}

static void an_address_that_several_hosts_have_is_taken_for_its_own_hosts(void **state)
{
	add("b", "nic0", other, 1, 0, 0);
	add("c", "nic0", other, 2, 0, 0);
	assert_int_equal(find(true), UNKNOWN);
	add("a", "nic1", other, 3, 0, 0);
	assert_int_equal(find(true), 3);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, match, forget)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(matching_ends_blame_nothing_and_offer_no_mismatch),
		TEST(what_is_unknown_is_offered_and_never_blamed),
		TEST(an_mtu_is_blamed_only_for_a_message_longer_than_the_smaller),
		TEST(a_responder_goes_by_what_its_peer_posted),
		TEST(only_the_flag_for_an_operation_that_was_posted_is_blamed),
		TEST(a_read_depth_is_blamed_once_nothing_else_is_left),
		TEST(psns_are_blamed_in_the_direction_that_failed),
		TEST(addresses_and_numbers_must_mirror),
		TEST(a_cause_at_its_own_end_gives_way_only_to_a_mismatch),
		TEST(the_same_numbers_on_another_device_are_not_the_other_end),
		TEST(an_end_that_does_not_mirror_is_taken_only_for_want_of_one_that_does),
		TEST(an_end_of_an_earlier_or_later_connection_is_not_taken),
		TEST(the_first_psn_of_a_peer_that_was_reconnected_says_nothing),
		TEST(an_address_that_several_hosts_have_is_taken_for_its_own_hosts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
