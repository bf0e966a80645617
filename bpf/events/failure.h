/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Gathers what user space needs to explain a failed uverbs command, since its process may be gone
 * by then: the start of its input, its limits on pinning, the mapping that it could not
 * pin, and the device's limits.
 */
#ifndef BPF_EVENTS_FAILURE_H
#define BPF_EVENTS_FAILURE_H

#include "events/command.h"
#include "events/mapping.h"

#define RLIMIT_MEMLOCK 8
#define CAP_IPC_LOCK 14
#define FLOOD_NS 1000000000ULL

struct told_key {
	__u64 process;
	__u64 device;
};

/*
 * The kernel's answers to each process's own queries, which cost us no firmware command. They are
 * read from its memory, so they explain only its own failures. User space sizes the map.
 */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1);
	__type(key, struct told_key);
	__type(value, struct device_limits);
} told_limits SEC(".maps");

struct flood_key {
	struct told_key source;
	struct call_name name;
	__u64 error;
};

/* Failures that are alike, in the second since `began_ns`. */
struct flood {
	__u64 began_ns;
	__u64 count;
};

/* User space sizes it. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1);
	__type(key, struct flood_key);
	__type(value, struct flood);
} floods SEC(".maps");

/* After this many like failures in a second, user space is sure to fold the rest. */
const volatile __u32 max_described;

static const struct call_failure blank_failure;

static __always_inline struct told_key told_key_of(const struct command *command)
{
	return (struct told_key){ bpf_get_current_pid_tgid() >> 32, command->device };
}

/* A loop of failures would fill the ring buffer with descriptions that nobody reads. */
static __always_inline bool failure_is_in_flood(const struct command *command, int error)
{
	struct flood_key key = { told_key_of(command), command->facts.name, error };
	struct flood *flood = bpf_map_lookup_elem(&floods, &key);
	__u64 now_ns = bpf_ktime_get_ns();

	if (flood && now_ns - flood->began_ns < FLOOD_NS)
		return ++flood->count > max_described;
	bpf_map_update_elem(&floods, &key, &(struct flood){ now_ns, 1 }, BPF_ANY);
	return false;
}

/* Where the answer to a numbered command is. Both forms of write() have that after the header. */
static __always_inline __u64 answer_of(const struct command *command)
{
	__u64 answer = 0;

	if (command->by_ioctl)
		return uverbs_value(command->header, UVERBS_ATTR_CORE_OUT);
	read_user(&answer, command->header + sizeof(struct ib_uverbs_cmd_hdr));
	return answer;
}

/* Call it when the command has succeeded. */
static __always_inline void limits_note(const struct command *command)
{
	const struct call_name *name = &command->facts.name;
	struct device_limits *limits;
	struct told_key key;

	if (!call_opens_device(name) && name->command != IB_USER_VERBS_CMD_QUERY_DEVICE)
		return;
	key = told_key_of(command);
	bpf_map_update_elem(&told_limits, &key, &blank_failure.limits, BPF_NOEXIST);
	limits = bpf_map_lookup_elem(&told_limits, &key);
	if (!limits)
		return;
	if (name->command == IB_USER_VERBS_CMD_QUERY_DEVICE)
		read_user(&limits->device, answer_of(command));
	else if (name->command == NO_COMMAND)
		read_user(&limits->comp_vectors,
			  uverbs_value(command->header, UVERBS_ATTR_GET_CONTEXT_NUM_COMP_VECTORS));
	else
		read_user(
			&limits->comp_vectors,
			FIELD_AT(answer_of(command), ib_uverbs_get_context_resp, num_comp_vectors));
}

static __always_inline void describe_pinning(struct call_pinning *pinning,
					     const struct command *command)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct signal_struct *signal = BPF_CORE_READ(task, signal);
	const struct cred *cred = BPF_CORE_READ(task, real_cred);
	__u32 capabilities = 0;

	pinning->address = command->pin_address;
	pinning->length = command->pin_length;
	pinning->limit = BPF_CORE_READ(signal, rlim[RLIMIT_MEMLOCK].rlim_cur);
	pinning->pinned_pages = BPF_CORE_READ(task, mm, pinned_vm.counter);
	bpf_probe_read_kernel(&capabilities, sizeof(capabilities), &cred->cap_effective);
	pinning->exempt = capabilities >> CAP_IPC_LOCK & 1 && !BPF_CORE_READ(cred, user_ns, level);
}

static __always_inline __u64 at_most(__u64 number, __u64 limit)
{
	barrier_var(number);
	return number > limit ? limit : number;
}

static __always_inline void copy_body(struct call_input *input, __u64 from, __u64 length)
{
	length = at_most(length, sizeof(input->body));
	if (!bpf_probe_read_user(input->body, length, (const void *)from))
		input->length = length;
}

static __always_inline __u64 attribute_length(__u64 ioctl, __u32 id)
{
	__u64 at = uverbs_find_attribute(ioctl, id);
	__u16 length;

	return at && !read_user(&length, FIELD_AT(at, ib_uverbs_attr, len)) ? length : 0;
}

static __always_inline void copy_numbered(struct call_input *input, const struct command *command)
{
	struct ib_uverbs_cmd_hdr header;
	__u64 length;

	if (command->by_ioctl) {
		header.command = uverbs_value(command->header, UVERBS_ATTR_WRITE_CMD);
		length = attribute_length(command->header, UVERBS_ATTR_CORE_IN);
	} else if (read_user(&header, command->header)) {
		return;
	} else if (header.command & IB_USER_VERBS_CMD_FLAG_EXTENDED) {
		length = header.in_words * 8UL;
	} else {
		length = header.in_words > 2 ? header.in_words * 4UL - sizeof(header) : 0;
	}
	input->extended = !!(header.command & IB_USER_VERBS_CMD_FLAG_EXTENDED);
	switch (command->facts.name.command) {
	case IB_USER_VERBS_CMD_POST_SEND:
	case IB_USER_VERBS_CMD_POST_RECV:
	case IB_USER_VERBS_CMD_POST_SRQ_RECV:
		length = at_most(length, sizeof(struct ib_uverbs_post_send));
	}
	copy_body(input, command->body, length);
}

/* The kernel copies the firmware's answer out only if the firmware refused the command. */
static __always_inline void copy_devx(struct call_input *input, __u64 ioctl, __u32 id, int error)
{
	if (attribute_length(ioctl, id) < DEVX_HEADER_SIZE)
		return;
	copy_body(input, uverbs_value(ioctl, id), DEVX_HEADER_SIZE);
	if (input->length && error == EREMOTEIO &&
	    !bpf_probe_read_user(input->body + DEVX_HEADER_SIZE, DEVX_HEADER_SIZE,
				 (const void *)uverbs_value(ioctl, id + 1)))
		input->length += DEVX_HEADER_SIZE;
}

static __always_inline void copy_method(struct call_input *input, const struct command *command,
					int error)
{
	__u32 devx = mlx5_firmware_attribute(&command->facts.name);
	__u64 ioctl = command->header, count;
	__u16 given;

	if (read_user(&given, FIELD_AT(ioctl, ib_uverbs_ioctl_hdr, num_attrs)))
		return;
	count = at_most(given, CALL_MAX_ATTRIBUTES);
	if (!bpf_probe_read_user(input->attributes, count * sizeof(struct ib_uverbs_attr),
				 (const void *)FIELD_AT(ioctl, ib_uverbs_ioctl_hdr, attrs)))
		input->attribute_count = count;
	if (command->facts.usage == USAGE_CREATE_QP)
		copy_body(input, uverbs_value(ioctl, UVERBS_ATTR_CREATE_QP_CAP),
			  attribute_length(ioctl, UVERBS_ATTR_CREATE_QP_CAP));
	else if (devx)
		copy_devx(input, ioctl, devx, error);
}

static __always_inline void failure_describe(struct call_failure *failure,
					     const struct command *command, int error)
{
	struct told_key key = told_key_of(command);
	const struct device_limits *limits = bpf_map_lookup_elem(&told_limits, &key);

	/* A helper's copy is one instruction, and the compiler's would be a hundred. */
	bpf_probe_read_kernel(failure, sizeof(*failure), &blank_failure);
	if (limits)
		bpf_probe_read_kernel(&failure->limits, sizeof(*limits), limits);
	describe_pinning(&failure->pinning, command);
	if (error == EFAULT)
		mapping_describe(&failure->mapping,
				 command->facts.mr.address ?: command->pin_address);
	failure->input.by_ioctl = command->by_ioctl;
	if (command->facts.name.command == NO_COMMAND)
		copy_method(&failure->input, command, error);
	else
		copy_numbered(&failure->input, command);
}

#endif
