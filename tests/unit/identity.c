// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What events and queries make of a QP's addresses. */
#include <arpa/inet.h>
#include <rdma/ib_user_ioctl_verbs.h>

#include "collect/registry/update.h"
#include "unit.h"

static const struct filter no_filter;
static struct registry registry;
static struct device *device;

static int set_up(void **state)
{
	registry_init(&registry, &no_filter);
	device = must_alloc(sizeof(*device));
	*device = (struct device){ .info.index = 1, .listed = true, .wanted = true };
	LIST_INSERT_HEAD(&registry.devices.list, device, link);
	return 0;
}

static int tear_down(void **state)
{
	registry_clear(&registry);
	return 0;
}

static struct qp *apply(enum update_kind kind, const char *peer_gid, uint32_t peer_lid)
{
	struct kernel_update event = { .kind = kind,
				       .has = HAS_IDENTITY | HAS_STATE | HAS_PEER_ADDRESS,
				       .binding = { .id.address = 0x1000, .type = QP_TYPE_RC },
				       .device = 1,
				       .driver = RDMA_DRIVER_IRDMA,
				       .port = 1,
				       .qpn = 5,
				       .state = QP_STATE_RTS,
				       .peer_lid = peer_lid };

	assert_int_equal(inet_pton(AF_INET6, peer_gid, event.peer_gid), 1);
	return update_from_event(&registry, &event, true);
}

static void a_query_fills_in_an_address_and_never_wipes_one(void **state)
{
	device->info.addressed_by_ip = true;
	assert_string_equal(apply(UPDATE_FOUND, "::ffff:10.0.0.2", 0)->identity.peer.gid,
			    "10.0.0.2");
	assert_string_equal(apply(UPDATE_FOUND, "::", 0)->identity.peer.gid, "10.0.0.2");
	assert_string_equal(apply(UPDATE_MODIFY, "::ffff:10.0.0.3", 0)->identity.peer.gid,
			    "10.0.0.3");
}

static void on_iwarp_the_connection_manager_is_asked_and_its_answer_kept(void **state)
{
	struct qp *qp;

	device->info.addressed_by_ip = device->info.iwarp = true;
	qp = apply(UPDATE_FOUND, "::", 0);
	assert_true(registry.addresses_wanted);

	registry.addresses_wanted = false;
	string_copy(qp->identity.local.gid, "10.0.0.1");
	string_copy(qp->identity.peer.gid, "10.0.0.2");
	apply(UPDATE_FOUND, "::", 0);
	assert_string_equal(qp->identity.local.gid, "10.0.0.1");
	assert_string_equal(qp->identity.peer.gid, "10.0.0.2");
	assert_false(registry.addresses_wanted);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_query_fills_in_an_address_and_never_wipes_one,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(
			on_iwarp_the_connection_manager_is_asked_and_its_answer_kept, set_up,
			tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
