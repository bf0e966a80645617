/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Keeps the DEVX objects that queues are made of, and works out from a QP's command where its
 * queues are. An object is found only within its own uverbs file, and a queue only within one of
 * that file's umems, so whatever a process writes concerns no other process.
 */
#ifndef BPF_MLX5_DEVX_OBJECTS_H
#define BPF_MLX5_DEVX_OBJECTS_H

#include "abi/devx_command.h"
#include "lib/compat.h"

/* User space sizes these, and adds the objects that are older than the programs. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u64);
	__type(value, struct devx_object);
} objects SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct devx_name);
	__type(value, __u64);
} names SEC(".maps");

/* The command that is being decoded. No program here is preempted. */
struct decoding {
	__u8 command[DEVX_COMMAND_SIZE];
	struct devx_context context;
	struct devx_object object;
	struct mlx5_places places;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct decoding);
} decodings SEC(".maps");

static __always_inline struct decoding *decoding_get(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&decodings, &zero);
}

static __always_inline struct devx_object *object_at(__u64 key)
{
	return bpf_map_lookup_elem(&objects, &key);
}

/* Returns the key of an object in `objects`, or zero. */
__verified_alone __u64 object_named(__u64 file, __u32 kind, __u32 number)
{
	__u64 *key = bpf_map_lookup_elem(&names, &(struct devx_name){ file, kind, number });
	struct devx_object *object = key ? object_at(*key) : NULL;

	return key && object && object->file == file ? *key : 0;
}

/* Returns the kind of the object that was there. */
__verified_alone __u32 object_forget(__u64 key)
{
	struct devx_object *object = object_at(key);
	struct devx_name name;
	__u32 kind;

	if (!object)
		return DEVX_OTHER;
	kind = object->kind;
	name = devx_name_of(object);
	if (object_named(name.file, name.kind, name.number) == key)
		bpf_map_delete_elem(&names, &name);
	bpf_map_delete_elem(&objects, &key);
	return kind;
}

/* Keeps the object that has been decoded. Returns whether there was room. */
__verified_alone int object_keep(__u64 key)
{
	struct decoding *decoding = decoding_get();
	struct devx_name name;

	if (!decoding)
		return false;
	object_forget(key);
	name = devx_name_of(&decoding->object);
	if (!bpf_map_update_elem(&objects, &key, &decoding->object, BPF_ANY) &&
	    !bpf_map_update_elem(&names, &name, &key, BPF_ANY))
		return true;
	bpf_map_delete_elem(&objects, &key);
	return false;
}

#define UMEM_NOT_KNOWN (~0ULL)

/* As devx_address_in(), for a umem of the object that is being decoded; or UMEM_NOT_KNOWN. */
__verified_alone __u64 umem_address(__u32 number, __u64 offset, __u64 size)
{
	struct decoding *decoding = decoding_get();
	struct devx_object *umem =
		decoding ? object_at(object_named(decoding->object.file, DEVX_UMEM, number)) : NULL;

	if (!decoding || !umem)
		return UMEM_NOT_KNOWN;
	return umem->mm == decoding->object.mm ? devx_address_in(umem, offset, size) : 0;
}

static __always_inline __u64 buffer_address(const struct devx_context *context)
{
	return umem_address(context->buffer.umem, context->buffer.offset,
			    devx_buffer_size(context));
}

static __always_inline __u64 dbrec_address(const struct devx_context *context)
{
	return umem_address(context->dbrec.umem, context->dbrec.offset, DBREC_SIZE);
}

/* A CQ can be read without its doorbell record. */
static __always_inline void decoding_place_cq(struct decoding *decoding)
{
	const struct devx_context *context = &decoding->context;
	__u64 buffer = buffer_address(context), dbrec = dbrec_address(context);
	struct devx_object *cq = &decoding->object;

	cq->is_placed = buffer != UMEM_NOT_KNOWN;
	cq->address = cq->is_placed && !context->is_unreadable ? buffer : 0;
	cq->dbrec = dbrec != UMEM_NOT_KNOWN ? dbrec : 0;
	cq->length = devx_buffer_size(context);
	cq->entry_size = context->entry_size;
}

/* Returns whether the place of one of the QP's CQs is known, or the QP has no use for that CQ. */
__verified_alone int qp_place_cq(__u32 which)
{
	struct decoding *decoding = decoding_get();
	struct devx_object *cq;
	struct cq_place *place;
	__u32 cqn, last = 0;
	__u64 key;

	if (!decoding)
		return false;
	place = which ? &decoding->places.cqs[1] : &decoding->places.cqs[0];
	cqn = which ? decoding->context.cqns[1] : decoding->context.cqns[0];
	key = object_named(decoding->object.file, DEVX_CQ, cqn);
	cq = object_at(key);
	if (!cqn || !cq || !cq->is_placed || cq->mm != decoding->object.mm)
		return !cqn;
	devx_place_cq(place, key, cq);
	/* A verbs CQ may have been resized since. */
	return !cq->ibv_cq ||
	       (!read_user(&last, cq->ibv_cq + VERBS_CQ_CQE) && last + 1 == place->entries);
}

static __always_inline void decoding_place_qp(struct decoding *decoding)
{
	const struct devx_context *context = &decoding->context;
	__u64 buffer = buffer_address(context), dbrec = dbrec_address(context);
	struct mlx5_places *all = &decoding->places;

	*all = (struct mlx5_places){ .mm = decoding->object.mm,
				     .qpn = decoding->object.number,
				     .type = context->type,
				     .is_connected = context->type == QP_TYPE_DCT,
				     .is_devx = true,
				     .lacks_sq = context->entries != 0 };
	decoding->object.type = context->type;
	if (context->is_unreadable)
		buffer = dbrec = 0;
	if (buffer != UMEM_NOT_KNOWN && dbrec != UMEM_NOT_KNOWN)
		devx_place_sq(all, context, buffer, dbrec);
	/* One CQ alone would be taken for all of the QP's completions. */
	all->lacks_cqs = !qp_place_cq(0) || !qp_place_cq(1);
	if (all->lacks_cqs)
		all->cqs[0].dbrec = all->cqs[1].dbrec = 0;
}

/* Decodes `command` for an object of this kind. */
__verified_alone int decoding_read_context(__u32 kind)
{
	struct decoding *decoding = decoding_get();

	if (decoding)
		devx_decode(&decoding->context, kind, decoding->command);
	return 0;
}

/* Describes the object that `command` has created. Its file, mm and number are set. */
__verified_alone int decoding_describe_creation(void)
{
	struct decoding *decoding = decoding_get();

	if (!decoding)
		return 0;
	decoding->object.kind = devx_kind_created_by(devx_opcode_of(decoding->command));
	decoding_read_context(decoding->object.kind);
	if (decoding->object.kind == DEVX_CQ)
		decoding_place_cq(decoding);
	else if (devx_kind_is_qp(decoding->object.kind))
		decoding_place_qp(decoding);
	return 0;
}

#endif
