/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Finds the attributes of a uverbs ioctl in its caller's memory. The layout is stable ABI and the
 * same for every driver. Below, `ioctl` is the address of the struct ib_uverbs_ioctl_hdr.
 */
#ifndef BPF_LIB_UVERBS_H
#define BPF_LIB_UVERBS_H

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "lib/compat.h"
#include "abi/raw_event.h"

/* libibverbs passes no more attributes than this to any method. */
#define MAX_ATTRIBUTES 24

/* Returns the address of the attribute with this id, or zero if there is none. */
__verified_alone __u64 uverbs_find_attribute(__u64 ioctl, __u32 id)
{
	__u64 at = FIELD_AT(ioctl, ib_uverbs_ioctl_hdr, attrs);
	__u16 count, found;

	if (read_user(&count, FIELD_AT(ioctl, ib_uverbs_ioctl_hdr, num_attrs)))
		return 0;
	for (__u64 i = 0; i < MAX_ATTRIBUTES && i < count; i++, at += sizeof(struct ib_uverbs_attr))
		if (!read_user(&found, FIELD_AT(at, ib_uverbs_attr, attr_id)) && found == id)
			return at;
	return 0;
}

/* Returns the attribute's value, or its address if it is longer than 8 bytes. Zero if absent. */
__verified_alone __u64 uverbs_value(__u64 ioctl, __u32 id)
{
	__u64 at = uverbs_find_attribute(ioctl, id), value;

	return at && !read_user(&value, FIELD_AT(at, ib_uverbs_attr, data)) ? value : 0;
}

/* An ioctl can wrap one of the numbered commands of write(). Returns that, or NO_COMMAND. */
static __always_inline __u16 uverbs_wrapped_command(const struct ib_uverbs_ioctl_hdr *header,
						    __u64 ioctl)
{
	if (header->object_id != UVERBS_OBJECT_DEVICE ||
	    header->method_id != UVERBS_METHOD_INVOKE_WRITE)
		return NO_COMMAND;
	return uverbs_value(ioctl, UVERBS_ATTR_WRITE_CMD) & IB_USER_VERBS_CMD_COMMAND_MASK;
}

/* Returns the address of a wrapped command's body, or zero. A short one is inside the attribute. */
static __always_inline __u64 uverbs_wrapped_body(__u64 ioctl)
{
	__u64 at = uverbs_find_attribute(ioctl, UVERBS_ATTR_CORE_IN);
	struct ib_uverbs_attr attribute;

	if (!at || read_user(&attribute, at))
		return 0;
	return attribute.len > sizeof(attribute.data) ? attribute.data :
							FIELD_AT(at, ib_uverbs_attr, data);
}

#endif
