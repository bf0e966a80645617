// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Failed uverbs commands: their arguments, hints that the lab cannot provoke, and facts that rule
 * one out. */
#include <arpa/inet.h>
#include <linux/magic.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collect/events/verbs/hint.h"
#include "host/root.h"
#include "unit.h"
#include "util/text.h"

#define PAGE 4096ULL
#define MIB (1ULL << 20)
#define RC_TO_RTR                                                                           \
	(QP_STATE | QP_AV | QP_PATH_MTU | QP_DEST_QPN | QP_RQ_PSN | QP_MAX_DEST_RD_ATOMIC | \
	 QP_MIN_RNR_TIMER)

#define ASK(failure, name, value) \
	((failure).asked.has[ARG_##name] = true, (failure).asked.of[ARG_##name] = (value))
#define assert_no_hint(failure) assert_string_equal(hint_for(failure), "")

static struct failure failing(const char *verb, int error, uint32_t driver)
{
	return (struct failure){ verb,
				 error,
				 .driver = driver,
				 .ports = 1,
				 .is_roce = true,
				 .qp_type = UNKNOWN,
				 .qp_state = UNKNOWN,
				 .qp_port = UNKNOWN,
				 .page_size = PAGE };
}

/* The text lasts until the next call, and is empty if there is no hint. */
static const char *hint_for(struct failure failure)
{
	struct rdma_event event = rdma_event_new(failure.verb, "E");
	static char text[EVENT_HINT_SIZE];

	hint_failure(&event, &failure);
	string_copy(text, event.hint ?: "");
	rdma_event_free(&event);
	return text;
}

static struct failure registering(uint64_t address, uint64_t length, int error)
{
	struct failure failure = failing("reg_mr", error, RDMA_DRIVER_MLX5);

	ASK(failure, address, address);
	ASK(failure, length, length);
	ASK(failure, access, IB_UVERBS_ACCESS_LOCAL_WRITE);
	failure.pinning = (struct call_pinning){ .limit = MIB, .pinned_pages = MIB / PAGE / 2 };
	return failure;
}

static void the_memlock_limit_is_named_only_when_it_was_exceeded(void **state)
{
	struct failure failure = registering(PAGE + 1, MIB / 2, EPERM);

	assert_no_hint(registering(PAGE, MIB / 2, ENOMEM));
	assert_contains(hint_for(registering(PAGE + 1, MIB / 2, ENOMEM)), "memlock");
	assert_contains(hint_for(registering(PAGE + 1, UINT64_MAX, ENOMEM)), "memlock");
	assert_null(strstr(hint_for(registering(PAGE + 1, MIB / 2, EFAULT)), "memlock"));
	assert_no_hint(failure);
	failure.pinning.limit = 0;
	assert_contains(hint_for(failure), "memlock");
	failure.pinning.exempt = true;
	failure.error = ENOMEM;
	assert_no_hint(failure);

	failure = registering(PAGE, 2 * MIB, ENOMEM);
	failure.pinning.limit = RLIM_INFINITY;
	assert_no_hint(failure);
	failure = registering(PAGE, 2 * MIB, ENOMEM);
	ASK(failure, fd, 3);
	assert_no_hint(failure);
	failure = registering(PAGE, 2 * MIB, ENOMEM);
	ASK(failure, access, IB_UVERBS_ACCESS_ON_DEMAND);
	assert_no_hint(failure);
}

static struct failure faulting(const char *maps, uint64_t address, const char *peer_memory)
{
	struct failure failure = registering(address, 0x2000, EFAULT);

	failure.range =
		memory_parse_range(fmemopen((void *)maps, strlen(maps), "r"), address, 0x2000);
	failure.peer_memory = peer_memory;
	return failure;
}

#define PLAIN                                      \
	"1000-2000 rw-p 00000000 00:00 0\n"        \
	"2000-4000 rw-p 00000000 00:00 0 [heap]\n" \
	"8000-a000 ---p 00000000 00:00 0\n"
#define WITH_GPU PLAIN "c000-e000 rw-s 00000000 00:05 7    /dev/nvidia-uvm\n"

static void a_fault_is_explained_by_what_is_mapped(void **state)
{
	struct failure ended = registering(PAGE, PAGE, EFAULT);

	assert_no_hint(faulting(WITH_GPU, 0x1800, NULL));
	assert_contains(hint_for(faulting(WITH_GPU, 0x3000, NULL)), "has nothing at 0x4000;");
	assert_contains(hint_for(faulting(PLAIN, 0x8000, NULL)), "PROT_NONE");
	assert_contains(hint_for(faulting(WITH_GPU, 0x8000, NULL)),
			"may be a GPU's memory, and no peer-memory module is loaded");
	assert_contains(hint_for(faulting(WITH_GPU, 0xc000, "nvidia_peermem")),
			"is a GPU's memory, which nvidia_peermem did not pin");
	assert_contains(hint_for(ended),
			"not mapped, is read-only or is a GPU's; the process ended");
	ASK(ended, access, IB_UVERBS_ACCESS_REMOTE_READ);
	assert_contains(hint_for(ended), "not mapped or is a GPU's");
}

static const struct call_mapping shared_file = { 0x4000, 0x9000,	   0xb, true, S_IFREG, 0,
						 MIB,	 EXT4_SUPER_MAGIC, "a" };

static const char *hint_after_unmapping(struct call_mapping mapping, uint64_t length)
{
	struct failure failure = faulting(PLAIN, 0x5000, NULL);

	failure.refuses_file_pins = true;
	memory_correct_range(&failure.range, &mapping, 0x5000, length);
	return hint_for(failure);
}

static void the_mapping_at_the_failure_overrides_what_is_found_later(void **state)
{
	struct call_mapping mapping = shared_file;

	assert_contains(hint_after_unmapping(mapping, 0x4000), "is a shared mapping of a,");
	assert_contains(hint_after_unmapping(mapping, 0x4001), "has nothing at 0x9000");
	assert_contains(hint_after_unmapping((struct call_mapping){}, 1), "has nothing at 0x5000");
	mapping.file_system = TMPFS_MAGIC;
	assert_string_equal(hint_after_unmapping(mapping, 0x4000), "");
	mapping.file_size = 1;
	assert_contains(hint_after_unmapping(mapping, 0x4000),
			"beyond the end of the mapped file a");
	mapping.flags |= 0x400;
	mapping.mode = S_IFCHR;
	assert_contains(hint_after_unmapping(mapping, 0x4000), "is mapped from the device a,");
	string_copy(mapping.name, "nvidia0");
	assert_contains(hint_after_unmapping(mapping, 0x4000), "is a GPU's memory");
}

static void a_file_on_disk_is_blamed_only_for_writing_on_a_kernel_that_refuses(void **state)
{
	struct failure failure =
		faulting("4000-9000 rw-s 00003000 08:01 7 /data/a\n", 0x5000, NULL);

	memory_correct_range(&failure.range, &shared_file, 0x5000, 0x2000);
	assert_no_hint(failure);
	failure.refuses_file_pins = true;
	assert_contains(hint_for(failure), "is a shared mapping of /data/a,");
	ASK(failure, access, IB_UVERBS_ACCESS_REMOTE_READ);
	assert_no_hint(failure);
}

static void an_implicit_mr_does_not_wrap(void **state)
{
	struct failure failure = registering(0, UINT64_MAX, EINVAL);

	assert_contains(hint_for(failure), "wraps around");
	ASK(failure, access, IB_UVERBS_ACCESS_ON_DEMAND | IB_UVERBS_ACCESS_RELAXED_ORDERING);
	assert_no_hint(failure);
}

/* All of it is right, so it gets no hint. */
static struct failure connecting(int error, const char *peer)
{
	struct failure failure = failing("modify_qp", error, RDMA_DRIVER_MLX5);

	failure.qp_type = QP_TYPE_RC;
	failure.qp_state = QP_STATE_INIT;
	failure.qp_port = 1;
	failure.gid = (struct port_gid){ false, "10.0.0.1", "RoCE v2", "eth0" };
	failure.netdev_mtu = 1500;
	ASK(failure, attr_mask, RC_TO_RTR);
	ASK(failure, qp_state, QP_STATE_RTR);
	ASK(failure, mtu, 1024);
	ASK(failure, ah_port_num, 1);
	ASK(failure, is_global, 1);
	ASK(failure, gid_index, 3);
	ASK(failure, dgid, 0);
	assert_int_equal(inet_pton(AF_INET6, peer, failure.asked.gid), 1);
	return failure;
}

#define IPV4 "::ffff:10.0.0.2"

static void infiniband_needs_no_grh(void **state)
{
	struct failure failure = connecting(EINVAL, IPV4);

	assert_no_hint(failure);
	ASK(failure, is_global, 0);
	assert_contains(hint_for(failure), "GRH");
	failure.is_roce = false;
	assert_no_hint(failure);
}

static void addresses_are_blamed_only_where_the_kernel_resolves_them(void **state)
{
	struct failure failure = connecting(EINVAL, "fe80::2");

	assert_contains(hint_for(failure), "different IP versions");
	string_copy(failure.gid.type, "IB/RoCE v1");
	assert_no_hint(failure);
	assert_no_hint(connecting(ENOMEM, "fe80::2"));
	assert_no_hint(connecting(ENOMEM, "::"));
	assert_no_hint(connecting(EINVAL, "ff0e::1"));
	assert_contains(hint_for(connecting(ENETUNREACH, IPV4)), "no route to 10.0.0.2 from");
	assert_contains(hint_for(connecting(ETIMEDOUT, IPV4)), "answered ARP");

	failure = connecting(EINVAL, IPV4);
	failure.gid = (struct port_gid){ .absent = true };
	failure.gid_count = 4;
	assert_no_hint(failure);
	failure.gid_count = 3;
	assert_contains(hint_for(failure), "beyond port 1's table of 3");
}

static void the_mask_is_judged_by_type_and_transition(void **state)
{
	struct failure failure = connecting(EINVAL, IPV4);

	failure.qp_type = QP_TYPE_XRC_INI;
	assert_no_hint(failure);
	ASK(failure, attr_mask, (RC_TO_RTR & ~QP_MIN_RNR_TIMER) | QP_RATE_LIMIT);
	assert_no_hint(failure);
	failure.qp_type = QP_TYPE_DCI;
	assert_no_hint(failure);
	failure.qp_type = UNKNOWN;
	assert_no_hint(failure);
	failure.qp_type = QP_TYPE_XRC_TGT;
	failure.qp_state = UNKNOWN;
	assert_string_equal(hint_for(failure),
			    "for XRC_TGT from INIT to RTR, attr_mask lacks IBV_QP_MIN_RNR_TIMER");
	failure.is_iwarp = true;
	assert_no_hint(failure);
	failure.is_iwarp = false;
	ASK(failure, qp_state, QP_STATE_RTS);
	assert_no_hint(failure);
	failure.qp_state = QP_STATE_ERR;
	assert_contains(hint_for(failure), "a QP in ERR cannot go to RTS");
	ASK(failure, qp_state, 9);
	assert_contains(hint_for(failure), "9 is not a state");
	ASK(failure, qp_state, QP_STATE_RESET);
	ASK(failure, attr_mask, QP_STATE);
	assert_no_hint(failure);
}

static void a_limit_is_blamed_only_if_it_is_known_and_the_driver_checks_it(void **state)
{
	struct failure failure = failing("create_qp", EINVAL, RDMA_DRIVER_RXE);

	ASK(failure, max_recv_sge, 32);
	assert_no_hint(failure);
	failure.limits.device.max_sge = 32;
	assert_no_hint(failure);
	failure.limits.device.max_sge = 30;
	assert_contains(hint_for(failure), "max_recv_sge 32 is over the device's max_sge of 30");
	failure.driver = RDMA_DRIVER_MLX5;
	assert_no_hint(failure);
	failure.driver = RDMA_DRIVER_RXE;
	ASK(failure, srq, 4);
	assert_no_hint(failure);

	failure = connecting(EINVAL, IPV4);
	failure.limits.device.max_qp_rd_atom = 16;
	ASK(failure, max_dest_rd_atomic, 17);
	assert_contains(hint_for(failure), "max_qp_rd_atom of 16");
	failure.error = ENOMEM;
	assert_no_hint(failure);
	failure.error = EINVAL;
	failure.driver = RDMA_DRIVER_RXE;
	assert_no_hint(failure);
	ASK(failure, mtu, 2048);
	assert_no_hint(failure);
	failure.driver = RDMA_DRIVER_BNXT_RE;
	ASK(failure, max_dest_rd_atomic, 16);
	assert_contains(hint_for(failure), "2048 does not fit in eth0's MTU of 1500");
}

static void put_cgroup(const char *top, const char *path, const char *max, const char *current)
{
	char command[512];

	snprintf(command, sizeof(command),
		 "mkdir -p %s/sys/fs/cgroup%s && cd %s/sys/fs/cgroup%s && touch cgroup.procs && "
		 "printf '%s' >rdma.max && printf '%s' >rdma.current",
		 top, path, top, path, max, current);
	assert_int_equal(system(command), 0); /* NOLINT(cert-env33-c) */
}

static const char *cgroup_hint(int root, const char *cgroups, const char *verb, int error)
{
	struct failure failure = failing(verb, error, RDMA_DRIVER_MLX5);

	if (hint_cgroup_resource(&failure))
		failure.cgroup =
			limits_of_cgroup(root, cgroups, "mlx5_1", hint_cgroup_resource(&failure));
	return hint_for(failure);
}

static void the_fullest_cgroup_is_named(void **state)
{
	char top[] = "/tmp/cgroups-XXXXXX", command[64];
	int root;

	/* QEMU 7.2, which runs the arm64 build, does not pass this call on. */
	if (syscall(SYS_openat2, -1, NULL, NULL, 0) && errno == ENOSYS)
		skip();
	root = root_open(mkdtemp(top));
	put_cgroup(top, "", "", "");
	put_cgroup(top, "/a", "mlx5_10 hca_object=1\\nmlx5_1 hca_handle=max hca_object=90\\n",
		   "mlx5_1 hca_handle=2 hca_object=90\\n");
	put_cgroup(top, "/a/b", "mlx5_1 hca_handle=max hca_object=20\\n",
		   "mlx5_1 hca_handle=1 hca_object=5\\n");
	put_cgroup(top, "/rdma/c", "mlx5_1 hca_handle=3 hca_object=max\\n",
		   "mlx5_1 hca_handle=2 hca_object=5\\n");
	assert_contains(cgroup_hint(root, "0::/a/b\n", "create_qp", EAGAIN),
			"cgroup /a allows hca_object=90 on this device, and all are in use");
	assert_string_equal(cgroup_hint(root, "0::/a/b\n", "open_device", EAGAIN), "");
	assert_string_equal(cgroup_hint(root, "0::/a/b\n", "create_qp", ENOMEM), "");
	assert_string_equal(cgroup_hint(root, "0::/a/b\n", "modify_qp", EAGAIN), "");
	assert_string_equal(cgroup_hint(root, "0::/\n", "create_qp", EAGAIN), "");
	assert_string_equal(cgroup_hint(root, NULL, "create_qp", EAGAIN), "");
	assert_contains(cgroup_hint(root, "4:rdma:/c\n0::/a\n", "open_device", EAGAIN),
			"/c allows hca_handle=3 on this device, which may have been reached: 2");
	assert_contains(cgroup_hint(root, "0::/gone\n", "reg_mr", EAGAIN), "was removed");
	close(root);
	snprintf(command, sizeof(command), "rm -r %s", top);
	assert_int_equal(system(command), 0); /* NOLINT(cert-env33-c) */
}

static const char *shown(struct call_name name, const struct call_input *input)
{
	struct rdma_event event = rdma_event_new("", "E");
	struct arguments arguments;
	static char text[4096];

	if (!arguments_decode(&arguments, &name, input))
		arguments_show_raw(&event, input);
	arguments_show(&event, &arguments);
	text[0] = '\0';
	for (const struct detail *at = event.details; at && at < event.details + event.detail_count;
	     at++) {
		text_append(text, sizeof(text), " %s=%s", at->name, at->text ?: "");
		if (!at->text)
			text_append(text, sizeof(text), "%llu", (unsigned long long)at->number);
	}
	rdma_event_free(&event);
	return text;
}

static void only_what_was_given_is_shown(void **state)
{
	struct ib_uverbs_ex_create_cq cq = { .cqe = 7, .comp_channel = -1, .flags = 2 };
	struct call_name name = { IB_USER_VERBS_EX_CMD_CREATE_CQ, 0, 0, 0 };
	struct call_input input = { .extended = true, .length = sizeof(cq) };

	memcpy(input.body, &cq, sizeof(cq));
	assert_string_equal(shown(name, &input), " cqe=7 comp_vector=0 flags=2");
	input.length = 15;
	assert_string_equal(shown(name, &input), " cqe=7");
	name.command = 200;
	assert_string_equal(shown(name, &input), " input=0,0,0x7");

	input = (struct call_input){
		.attribute_count = 2,
		.attributes = { { UVERBS_ATTR_CREATE_CQ_CQE, 4, .data = 0xdead00000009 },
				{ UVERBS_ATTR_CREATE_CQ_FLAGS, 24, .data = 1 } }
	};
	name = (struct call_name){ NO_COMMAND, UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE, 0 };
	assert_string_equal(shown(name, &input), " cqe=9");
	name.method = 9;
	assert_string_equal(shown(name, &input), " input=0x1:0x9,0x5:[24]");
}

/* The sanitizers are the judge of reads out of bounds. */
static void any_input_can_be_decoded_and_explained(void **state)
{
	static const char *const verbs[] = { "modify_qp", "create_qp", "reg_mr", "attach_mcast" };
	struct call_input input;
	unsigned int seed = 1;

	for (int round = 0; round < 20000; round++) {
		struct call_name name = { round % 2 ? round / 2 % 64 : NO_COMMAND, round / 2 % 18,
					  round / 36 % 8, RDMA_DRIVER_MLX5 };
		struct failure failure = connecting(EINVAL, IPV4);

		for (size_t i = 0; i < sizeof(input); i++)
			((uint8_t *)&input)[i] = rand_r(&seed) % 3 ? rand_r(&seed) % 9 : 0xff;
		input.extended = rand_r(&seed) % 2;
		shown(name, &input);
		arguments_decode(&failure.asked, &name, &input);
		failure.verb = verbs[rand_r(&seed) % ARRAY_SIZE(verbs)];
		assert_in_range(strlen(hint_for(failure)), 0, EVENT_HINT_SIZE - 2);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_memlock_limit_is_named_only_when_it_was_exceeded),
		cmocka_unit_test(a_fault_is_explained_by_what_is_mapped),
		cmocka_unit_test(
			a_file_on_disk_is_blamed_only_for_writing_on_a_kernel_that_refuses),
		cmocka_unit_test(the_mapping_at_the_failure_overrides_what_is_found_later),
		cmocka_unit_test(an_implicit_mr_does_not_wrap),
		cmocka_unit_test(infiniband_needs_no_grh),
		cmocka_unit_test(addresses_are_blamed_only_where_the_kernel_resolves_them),
		cmocka_unit_test(the_mask_is_judged_by_type_and_transition),
		cmocka_unit_test(a_limit_is_blamed_only_if_it_is_known_and_the_driver_checks_it),
		cmocka_unit_test(the_fullest_cgroup_is_named),
		cmocka_unit_test(only_what_was_given_is_shown),
		cmocka_unit_test(any_input_can_be_decoded_and_explained),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
