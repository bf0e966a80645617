// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/events/verbs/arguments.h"

#include <inttypes.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <string.h>
#include <sys/param.h>

#include "collect/events/verbs/layouts.h"
#include "model/names.h"
#include "util/text.h"

#define SIGNAL_ALL IB_UVERBS_QP_CREATE_SQ_SIG_ALL
#define LARGEST_MTU_CODE 5
/* Enough for most methods' attributes, and for a line that can still be read. */
#define RAW_TEXT_SIZE 256

enum form {
	FORM_HIDDEN,
	FORM_NUMBER,
	FORM_NUMBER_IF_SET,
	FORM_CODE,
	FORM_CODE_IF_SET,
	FORM_BYTES,
	FORM_DESCRIPTOR, /* a negative one stands for none */
	FORM_STATE,
	FORM_GID,
};

static const struct {
	char name[23];
	uint8_t form;
} known[ARGUMENT_COUNT] = {
#define ARGUMENT(name, form) [ARG_##name] = { #name, FORM_##form },
#include "collect/events/verbs/arguments.def"
};

const char *argument_name(enum argument argument)
{
	return known[argument].name;
}

static void set(struct arguments *arguments, enum argument argument, uint64_t value)
{
	arguments->has[argument] = true;
	arguments->of[argument] = value;
}

static void unset(struct arguments *arguments, enum argument argument)
{
	arguments->has[argument] = false;
	arguments->of[argument] = 0;
}

static uint64_t read_number(const void *from, size_t size, bool big_endian)
{
	const uint8_t *bytes = from;
	uint64_t number = 0;

	for (size_t i = 0; i < size; i++)
		number = number << 8 | bytes[big_endian ? i : size - 1 - i];
	return number;
}

static size_t count_attributes(const struct call_input *input)
{
	return MIN(input->attribute_count, CALL_MAX_ATTRIBUTES);
}

/* A handle or a descriptor has no length. Anything longer than 8 bytes is given by its address. */
static uint64_t value_of(const struct ib_uverbs_attr *attribute)
{
	return read_number(&attribute->data, attribute->len ?: sizeof(attribute->data), false);
}

static void read_attribute(struct arguments *arguments, const struct field *field,
			   const struct call_input *input)
{
	for (size_t i = 0; i < count_attributes(input); i++) {
		const struct ib_uverbs_attr *attribute = &input->attributes[i];

		if (attribute->attr_id == field->at && attribute->len <= sizeof(attribute->data))
			set(arguments, field->argument, value_of(attribute));
	}
}

static void read_member(struct arguments *arguments, const struct field *field,
			const struct call_input *input)
{
	const uint8_t *at = input->body + field->at;

	if ((size_t)field->at + field->size > MIN(input->length, sizeof(input->body)))
		return;
	if (field->size == GID_SIZE)
		memcpy(arguments->gid, at, GID_SIZE);
	set(arguments, field->argument,
	    read_number(at, field->size, field->place == IN_BODY_BIG_ENDIAN));
}

/* Drops what the kernel ignores or is said twice, and puts the MTU in bytes. */
static void normalise(struct arguments *arguments)
{
	static const enum argument of_grh[] = { ARG_dgid, ARG_gid_index, ARG_hop_limit,
						ARG_traffic_class, ARG_flow_label };
	uint64_t mtu = arguments->of[ARG_path_mtu];

	if (arguments->has[ARG_is_global] && !arguments->of[ARG_is_global])
		for (size_t i = 0; i < ARRAY_SIZE(of_grh); i++)
			unset(arguments, of_grh[i]);
	if (arguments->has[ARG_is_srq] && !arguments->of[ARG_is_srq])
		unset(arguments, ARG_srq);
	if (arguments->has[ARG_address] && arguments->of[ARG_iova] == arguments->of[ARG_address])
		unset(arguments, ARG_iova);
	/* The method has it among its flags. */
	if (arguments->has[ARG_qp_type] && !arguments->has[ARG_sq_sig_all]) {
		set(arguments, ARG_sq_sig_all, !!(arguments->of[ARG_flags] & SIGNAL_ALL));
		arguments->of[ARG_flags] &= ~(uint64_t)SIGNAL_ALL;
	}
	if (mtu && mtu <= LARGEST_MTU_CODE) {
		set(arguments, ARG_mtu, 128U << mtu);
		unset(arguments, ARG_path_mtu);
	}
}

bool arguments_decode(struct arguments *arguments, const struct call_name *name,
		      const struct call_input *input)
{
	const struct field *field = command_fields(name, input->extended);

	*arguments = (struct arguments){};
	if (!field)
		return false;
	for (; field->argument != ARG_NONE; field++) {
		if (field->when && !(arguments->of[ARG_attr_mask] & field->when))
			continue;
		if (field->place == IN_ATTRIBUTE)
			read_attribute(arguments, field, input);
		else
			read_member(arguments, field, input);
	}
	normalise(arguments);
	return true;
}

static bool has_detail(const struct rdma_event *event, const char *name)
{
	for (size_t i = 0; i < event->detail_count; i++)
		if (!strcmp(event->details[i].name, name))
			return true;
	return false;
}

static void show(struct rdma_event *event, const struct arguments *arguments, enum argument which)
{
	const char *name = known[which].name;
	uint64_t value = arguments->of[which];
	enum form form = known[which].form;
	char gid[INET6_ADDRSTRLEN];

	if (form == FORM_NUMBER || (form == FORM_NUMBER_IF_SET && value) ||
	    (form == FORM_DESCRIPTOR && value <= INT32_MAX)) {
		rdma_event_add(event, name, DETAIL_NUMBER, value);
	} else if (form == FORM_CODE || (form == FORM_CODE_IF_SET && value)) {
		rdma_event_add(event, name, DETAIL_CODE, value);
	} else if (form == FORM_BYTES) {
		rdma_event_add(event, name, DETAIL_BYTES, value);
	} else if (form == FORM_STATE) {
		rdma_event_add_text(event, name, name_of_qp_state((int64_t)value));
	} else if (form == FORM_GID) {
		name_gid(gid, arguments->gid);
		rdma_event_add_text(event, name, gid[0] ? gid : "::");
	}
}

void arguments_show(struct rdma_event *event, const struct arguments *arguments)
{
	for (enum argument which = 0; which < ARGUMENT_COUNT; which++)
		if (arguments->has[which] && !has_detail(event, known[which].name))
			show(event, arguments, which);
}

void arguments_show_raw(struct rdma_event *event, const struct call_input *input)
{
	size_t words = MIN(input->length, sizeof(input->body)) / sizeof(uint32_t);
	char text[RAW_TEXT_SIZE] = "";

	for (size_t i = 0; i < count_attributes(input); i++) {
		const struct ib_uverbs_attr *attribute = &input->attributes[i];

		text_append(text, sizeof(text), "%s%#x:", i ? "," : "", attribute->attr_id);
		if (attribute->len > sizeof(attribute->data))
			text_append(text, sizeof(text), "[%u]", attribute->len);
		else
			text_append(text, sizeof(text), "%#" PRIx64, value_of(attribute));
	}
	for (size_t i = 0; i < words && !input->attribute_count; i++)
		text_append(
			text, sizeof(text), "%s%#" PRIx64, i ? "," : "",
			read_number(input->body + i * sizeof(uint32_t), sizeof(uint32_t), false));
	if (text[0])
		rdma_event_add_text(event, "input", text);
}
