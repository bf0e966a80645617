// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Calls UCX on an endpoint to itself. Takes commands from standard input, one a line, and answers
 * its start and each of them with a line of JSON: the calls and bytes of each function so far.
 *
 *   all        every function that moves data, each with a size of its own
 *   generic    a send whose size only its callbacks know
 *   spin N     that many small puts
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucp/api/ucp.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition))
#define AM_ID 1
#define ALL_TAGS (~0ULL)
/* Calls ucp_FUNCTION_nbx(), which is given that many bytes. */
#define CALL(function, size, ...) (count(#function, size), ucp_##function##_nbx(__VA_ARGS__))

static struct {
	const char *name;
	uint64_t calls;
	uint64_t bytes;
} tallies[16];

static const ucp_request_param_t plain;
static ucp_worker_h worker;
static ucp_ep_h endpoint;
static ucp_rkey_h key;
static uint64_t target;
static char data[8192], room[8192];
static void *announced;

static _Noreturn void fail(const char *what)
{
	fprintf(stderr, "ucx-calls: %s failed\n", what);
	exit(1);
}

static void count(const char *name, uint64_t size)
{
	size_t i = 0;

	while (tallies[i].name && strcmp(tallies[i].name, name) != 0)
		i++;
	tallies[i].name = name;
	tallies[i].calls++;
	tallies[i].bytes += size;
}

static void answer(void)
{
	putchar('{');
	for (size_t i = 0; tallies[i].name; i++)
		printf("%s\"%s\":[%" PRIu64 ",%" PRIu64 "]", i ? "," : "", tallies[i].name,
		       tallies[i].calls, tallies[i].bytes);
	puts("}");
	fflush(stdout);
}

static void await(ucs_status_ptr_t request)
{
	CHECK(!UCS_PTR_IS_ERR(request));
	if (!request)
		return;
	while (ucp_request_check_status(request) == UCS_INPROGRESS)
		ucp_worker_progress(worker);
	CHECK(ucp_request_check_status(request) == UCS_OK);
	ucp_request_free(request);
}

static ucp_request_param_t of_type(ucp_datatype_t datatype)
{
	return (ucp_request_param_t){ .op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE,
				      .datatype = datatype };
}

static ucs_status_t take_message(void *context, const void *header, size_t header_length,
				 void *descriptor, size_t length, const ucp_am_recv_param_t *how)
{
	announced = descriptor;
	return UCS_INPROGRESS;
}

static void share_memory(ucp_context_h context)
{
	ucp_mem_map_params_t wanted = { .field_mask = UCP_MEM_MAP_PARAM_FIELD_LENGTH |
						      UCP_MEM_MAP_PARAM_FIELD_FLAGS,
					.length = sizeof(data),
					.flags = UCP_MEM_MAP_ALLOCATE };
	ucp_mem_attr_t given = { .field_mask = UCP_MEM_ATTR_FIELD_ADDRESS };
	ucp_mem_h memory;
	void *packed;
	size_t size;

	CHECK(!ucp_mem_map(context, &wanted, &memory) && !ucp_mem_query(memory, &given));
	CHECK(!ucp_rkey_pack(context, memory, &packed, &size));
	CHECK(!ucp_ep_rkey_unpack(endpoint, packed, &key));
	target = (uintptr_t)given.address;
}

static void start(void)
{
	ucp_params_t features = { .field_mask = UCP_PARAM_FIELD_FEATURES,
				  .features = UCP_FEATURE_TAG | UCP_FEATURE_RMA |
					      UCP_FEATURE_AMO64 | UCP_FEATURE_STREAM |
					      UCP_FEATURE_AM };
	ucp_am_handler_param_t handler = { .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID |
							 UCP_AM_HANDLER_PARAM_FIELD_CB,
					   .id = AM_ID,
					   .cb = take_message };
	ucp_ep_params_t peer = { .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS };
	ucp_address_t *address;
	ucp_context_h context;
	size_t size;

	CHECK(!ucp_init(&features, NULL, &context));
	CHECK(!ucp_worker_create(context, &(ucp_worker_params_t){}, &worker));
	CHECK(!ucp_worker_set_am_recv_handler(worker, &handler));
	CHECK(!ucp_worker_get_address(worker, &address, &size));
	peer.address = address;
	CHECK(!ucp_ep_create(worker, &peer, &endpoint));
	share_memory(context);
}

static void call_tags(void)
{
	ucp_request_param_t words = of_type(ucp_dt_make_contig(8)),
			    list = of_type(ucp_dt_make_iov());
	ucp_dt_iov_t parts[] = { { data, 10 }, { data + 100, 21 } };
	ucp_tag_message_h message;
	ucp_tag_recv_info_t info;
	void *request;

	request = CALL(tag_recv, 128, worker, room, 128, 1, ALL_TAGS, &plain);
	await(CALL(tag_send, 100, endpoint, data, 100, 1, &plain));
	await(request);
	request = CALL(tag_recv, 64, worker, room, 8, 2, ALL_TAGS, &words);
	await(CALL(tag_send, 31, endpoint, parts, 2, 2, &list));
	await(request);
	request = CALL(tag_send_sync, 40, endpoint, data, 5, 3, &words);
	while (!(message = ucp_tag_probe_nb(worker, 3, ALL_TAGS, 1, &info)))
		ucp_worker_progress(worker);
	await(CALL(tag_msg_recv, 48, worker, room, 6, message, &words));
	await(request);
}

static void call_others(void)
{
	ucp_request_param_t words = of_type(ucp_dt_make_contig(8));
	ucp_request_param_t later = words;
	size_t length;
	void *request;

	await(CALL(put, 200, endpoint, data, 200, target, key, &plain));
	await(CALL(get, 300, endpoint, room, 300, target, key, &plain));
	await(CALL(atomic_op, 8, endpoint, UCP_ATOMIC_OP_ADD, data, 1, target, key, &words));
	await(CALL(stream_send, 56, endpoint, data, 7, &words));
	await(CALL(stream_recv, 72, endpoint, room, 9, &length, &words));

	later.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
	later.flags = UCP_AM_SEND_FLAG_RNDV;
	announced = NULL;
	request = CALL(am_send, 16 + 4800, endpoint, AM_ID, data, 16, data, 600, &later);
	while (!announced)
		ucp_worker_progress(worker);
	await(CALL(am_recv_data, 5600, worker, announced, room, 700, &words));
	await(request);
}

static void *begin_packing(void *context, const void *buffer, size_t elements)
{
	return data;
}

static size_t packed_size(void *state)
{
	return 1;
}

static size_t pack(void *state, size_t offset, void *to, size_t most)
{
	*(char *)to = 0;
	return 1;
}

static void end_packing(void *state)
{
}

static void call_generic(void)
{
	static const ucp_generic_dt_ops_t callbacks = { .start_pack = begin_packing,
							.packed_size = packed_size,
							.pack = pack,
							.finish = end_packing };
	ucp_request_param_t packed = of_type(0);

	CHECK(!ucp_dt_create_generic(&callbacks, NULL, &packed.datatype));
	await(CALL(tag_send, 1, endpoint, data, 1, 4, &packed));
}

int main(void)
{
	char line[64];

	start();
	for (answer(); fgets(line, sizeof(line), stdin); answer()) {
		if (!strcmp(line, "all\n")) {
			call_tags();
			call_others();
		} else if (!strcmp(line, "generic\n")) {
			call_generic();
		} else {
			CHECK(!strncmp(line, "spin ", 5));
			for (unsigned long left = strtoul(line + 5, NULL, 10); left; left--)
				await(CALL(put, 8, endpoint, data, 8, target, key, &plain));
		}
	}
	return 0;
}
