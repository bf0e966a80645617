// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Hints for modify_qp: the transition, the attributes that it takes, and their values. */
#include <errno.h>
#include <inttypes.h>

#include "collect/events/verbs/hint.h"
#include "model/names.h"

#define STANDARD_BITS ((QP_DEST_QPN << 1) - 1)
#define PRIVILEGED_QKEY (1U << 31)
/* Beyond every enum ibv_rate so far. */
#define LARGEST_STATIC_RATE 31

/* What InfiniBand's transitions take, by the QP's service. */
#define OF_CONNECTED                                                                     \
	(QP_ACCESS_FLAGS | QP_AV | QP_PATH_MTU | QP_DEST_QPN | QP_RQ_PSN | QP_ALT_PATH | \
	 QP_PATH_MIG_STATE)
#define OF_REQUESTER (QP_RETRY_CNT | QP_RNR_RETRY | QP_MAX_QP_RD_ATOMIC)
#define OF_RESPONDER (QP_MAX_DEST_RD_ATOMIC | QP_MIN_RNR_TIMER)
#define OF_RELIABLE (OF_REQUESTER | OF_RESPONDER | QP_TIMEOUT)
#define AT_INIT (QP_PKEY_INDEX | QP_PORT | QP_QKEY | QP_ACCESS_FLAGS)
#define AT_RTS                                                                        \
	(QP_CUR_STATE | QP_QKEY | QP_ACCESS_FLAGS | QP_ALT_PATH | QP_PATH_MIG_STATE | \
	 QP_MIN_RNR_TIMER)

static const struct transition {
	int from;
	int to;
	uint32_t required;
	uint32_t optional;
} transitions[] = {
	{ QP_STATE_RESET, QP_STATE_INIT, AT_INIT, 0 },
	{ QP_STATE_INIT, QP_STATE_INIT, 0, AT_INIT },
	{ QP_STATE_INIT, QP_STATE_RTR, QP_AV | QP_PATH_MTU | QP_DEST_QPN | QP_RQ_PSN | OF_RESPONDER,
	  QP_PKEY_INDEX | QP_QKEY | QP_ACCESS_FLAGS | QP_ALT_PATH },
	{ QP_STATE_RTR, QP_STATE_RTS, QP_SQ_PSN | QP_TIMEOUT | OF_REQUESTER, AT_RTS },
	{ QP_STATE_RTS, QP_STATE_RTS, 0, AT_RTS },
	{ QP_STATE_RTS, QP_STATE_SQD, 0, QP_EN_SQD_ASYNC_NOTIFY },
	{ QP_STATE_SQD, QP_STATE_RTS, 0, AT_RTS },
	{ QP_STATE_SQD, QP_STATE_SQD, 0,
	  AT_INIT | QP_AV | QP_ALT_PATH | QP_PATH_MIG_STATE | OF_RELIABLE },
	{ QP_STATE_SQE, QP_STATE_RTS, 0, QP_CUR_STATE | QP_QKEY | QP_ACCESS_FLAGS },
};

/* The attributes that a type of QP has at all. Zero if the transitions are the driver's own. */
static uint32_t attributes_of(int64_t type)
{
	uint32_t common =
		QP_CUR_STATE | QP_EN_SQD_ASYNC_NOTIFY | QP_PKEY_INDEX | QP_PORT | QP_SQ_PSN;

	switch (type) {
	case QP_TYPE_UD:
		return common | QP_QKEY;
	case QP_TYPE_UC:
		return common | OF_CONNECTED;
	case QP_TYPE_RC:
	case QP_TYPE_XRC_INI:
	case QP_TYPE_XRC_TGT:
		return common | OF_CONNECTED | OF_RELIABLE;
	case QP_TYPE_RAW_PACKET:
		return QP_PORT;
	default:
		return 0;
	}
}

/* uverbs drops an XRC QP's attributes of the other end. Which QPs take a rate limit varies. */
static uint32_t ignored_by(int64_t type)
{
	return QP_STATE | QP_RATE_LIMIT | (type == QP_TYPE_XRC_INI ? OF_RESPONDER : 0) |
	       (type == QP_TYPE_XRC_TGT ? OF_REQUESTER : 0);
}

/* NULL if there is no such transition. Those to RESET and ERR take no attribute. */
static const struct transition *find_transition(int64_t from, int64_t to)
{
	static const struct transition bare;

	for (size_t i = 0; i < ARRAY_SIZE(transitions); i++)
		if (transitions[i].from == from && transitions[i].to == to)
			return &transitions[i];
	return to == QP_STATE_RESET || (to == QP_STATE_ERR && from != QP_STATE_RESET) ? &bare :
											NULL;
}

static void list_attributes(struct rdma_event *event, uint32_t mask)
{
	/* clang-format off */
	static const char *const names[] = {
		"STATE", "CUR_STATE", "EN_SQD_ASYNC_NOTIFY", "ACCESS_FLAGS", "PKEY_INDEX", "PORT",
		"QKEY", "AV", "PATH_MTU", "TIMEOUT", "RETRY_CNT", "RNR_RETRY", "RQ_PSN",
		"MAX_QP_RD_ATOMIC", "ALT_PATH", "MIN_RNR_TIMER", "SQ_PSN", "MAX_DEST_RD_ATOMIC",
		"PATH_MIG_STATE", "CAP", "DEST_QPN",
	};
	/* clang-format on */
	const char *separator = " ";

	for (size_t bit = 0; bit < ARRAY_SIZE(names); bit++) {
		if (!(mask >> bit & 1))
			continue;
		rdma_event_hint(event, "%sIBV_QP_%s", separator, names[bit]);
		separator = " | ";
	}
}

static void check_mask(struct rdma_event *event, const struct failure *failure,
		       const struct transition *transition, int64_t from, int64_t to)
{
	int64_t type = failure->qp_type;
	uint32_t mask = failure->asked.of[ARG_attr_mask] & STANDARD_BITS;
	uint32_t allowed = (transition->required | transition->optional) & attributes_of(type);
	uint32_t missing = transition->required & allowed & ~mask & ~ignored_by(type);
	uint32_t surplus = mask & ~allowed & ~ignored_by(type);

	if (!attributes_of(type) || !(missing | surplus))
		return;
	rdma_event_hint(event, "for %s from %s to %s, attr_mask", name_of_qp_type(type),
			name_of_qp_state(from), name_of_qp_state(to));
	if (missing)
		rdma_event_hint(event, " lacks");
	list_attributes(event, missing);
	if (surplus)
		rdma_event_hint(event, "%s must not have", missing ? ", and" : "");
	list_attributes(event, surplus);
}

void hint_transition(struct rdma_event *event, const struct failure *failure)
{
	const struct arguments *asked = &failure->asked;
	int64_t from = asked->has[ARG_cur_qp_state] ? (int64_t)asked->of[ARG_cur_qp_state] :
						      failure->qp_state;
	int64_t to = asked->has[ARG_qp_state] ? (int64_t)asked->of[ARG_qp_state] : from;
	const struct transition *transition;

	if (!failure_is(failure, "modify_qp", EINVAL) || failure->is_iwarp)
		return;
	if (from > QP_STATE_ERR || to > QP_STATE_ERR) {
		rdma_event_hint(event, "%" PRId64 " is not a state of a QP",
				to > QP_STATE_ERR ? to : from);
		return;
	}
	/* No other state leads there. */
	if (from == UNKNOWN && to == QP_STATE_RTR)
		from = QP_STATE_INIT;
	if (from == UNKNOWN)
		return;
	transition = find_transition(from, to);
	if (transition)
		check_mask(event, failure, transition, from, to);
	else if (asked->has[ARG_qp_state])
		rdma_event_hint(event,
				"a QP in %s cannot go to %s; the order is RESET, INIT, RTR, RTS",
				name_of_qp_state(from), name_of_qp_state(to));
	else
		rdma_event_hint(event, "a QP in %s cannot be modified without IBV_QP_STATE",
				name_of_qp_state(from));
}

/* mlx5_ib leaves this check to the firmware, and rxe does not make it. */
static bool exceeds_netdev(const struct failure *failure)
{
	return failure->netdev_mtu && failure->asked.of[ARG_mtu] >= failure->netdev_mtu &&
	       failure->driver != RDMA_DRIVER_RXE;
}

void hint_attribute(struct rdma_event *event, const struct failure *failure)
{
	const struct arguments *asked = &failure->asked;
	bool is_rxe = failure->driver == RDMA_DRIVER_RXE;
	uint64_t unknown =
		asked->of[ARG_attr_mask] & ~(STANDARD_BITS | (is_rxe ? 0 : QP_RATE_LIMIT));
	uint64_t rate = asked->of[ARG_static_rate];

	if (failure_is(failure, "modify_qp", EPERM) && asked->of[ARG_qkey] & PRIVILEGED_QKEY)
		rdma_event_hint(
			event,
			"a qkey with its top bit set needs CAP_NET_RAW, or `rdma system set privileged-qkey on`");
	if (failure_is(failure, "modify_qp", EOPNOTSUPP) && unknown)
		rdma_event_hint(event, "the bits %#" PRIx64 " of attr_mask are not supported",
				unknown);
	if (!failure_is(failure, "modify_qp", EINVAL))
		return;
	if (asked->has[ARG_path_mtu] && (asked->of[ARG_path_mtu] || !is_rxe))
		rdma_event_hint(
			event,
			"path_mtu must be from IBV_MTU_256 to IBV_MTU_4096, which are 1 to 5, and not a number of bytes");
	else if (asked->has[ARG_alt_port_num] && failure->is_roce)
		rdma_event_hint(event, "RoCE has no alternate path; leave out IBV_QP_ALT_PATH");
	else if ((rate == 1 || rate > LARGEST_STATIC_RATE) && failure->driver == RDMA_DRIVER_MLX5)
		rdma_event_hint(event, "static_rate must be an enum ibv_rate, or 0 for the port's");
	else if (exceeds_netdev(failure))
		rdma_event_hint(
			event,
			"a path MTU of %" PRIu64
			" does not fit in %s's MTU of %u; use the port's active_mtu, or raise the netdev's",
			asked->of[ARG_mtu], failure->gid.netdev, failure->netdev_mtu);
}
