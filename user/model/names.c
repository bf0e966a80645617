// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "util/text.h"
#include "util/util.h"

#define LOOK_UP(names, number) \
	((uint64_t)(number) < ARRAY_SIZE(names) ? (names)[number] : "UNKNOWN")

static const char *const qp_states[] = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" };

const char *name_of_op(enum op op)
{
	static const char *const names[] = { "write", "read", "send", "atomic", "recv", "other" };

	return names[op];
}

const char *name_of_call(enum usage_kind kind)
{
	static const char *const names[CALL_KINDS] = { "create_qp", "destroy_qp", "modify_qp",
						       "reg_mr",    "dereg_mr",	  "failed" };

	return names[kind];
}

const char *name_of_measure(enum measure measure)
{
	static const char *const names[] = { "size", "mr-size", "reg-latency", "latency" };

	return names[measure];
}

const char *name_of_accuracy(enum accuracy accuracy)
{
	static const char *const names[] = { "exact", "estimated", "partial", "unseen" };

	return names[accuracy];
}

const char *name_of_status(unsigned int status)
{
	static const char *const names[] = {
		"SUCCESS",	    "LOC_LEN_ERR",	 "LOC_QP_OP_ERR",     "LOC_EEC_OP_ERR",
		"LOC_PROT_ERR",	    "WR_FLUSH_ERR",	 "MW_BIND_ERR",	      "BAD_RESP_ERR",
		"LOC_ACCESS_ERR",   "REM_INV_REQ_ERR",	 "REM_ACCESS_ERR",    "REM_OP_ERR",
		"RETRY_EXC_ERR",    "RNR_RETRY_EXC_ERR", "LOC_RDD_VIOL_ERR",  "REM_INV_RD_REQ_ERR",
		"REM_ABORT_ERR",    "INV_EECN_ERR",	 "INV_EEC_STATE_ERR", "FATAL_ERR",
		"RESP_TIMEOUT_ERR", "GENERAL_ERR",
	};

	return LOOK_UP(names, status);
}

const char *name_of_qp_type(int64_t type)
{
	static const char *const names[] = {
		"SMI",		 "GSI",	    "RC",	  "UC",	     "UD",	"RAW_IPV6",
		"RAW_ETHERTYPE", "UNKNOWN", "RAW_PACKET", "XRC_INI", "XRC_TGT",
	};

	if (type == UNKNOWN)
		return NULL;
	if (verbs_is_dc(type))
		return type == QP_TYPE_DCI ? "DCI" : "DCT";
	return type >= QP_TYPE_DRIVER ? "DRIVER" : LOOK_UP(names, type);
}

const char *name_of_qp_state(int64_t state)
{
	return state == UNKNOWN ? NULL : LOOK_UP(qp_states, state);
}

const char *name_of_port_state(int64_t state)
{
	static const char *const states[] = {
		"NOP", "DOWN", "INIT", "ARMED", "ACTIVE", "ACTIVE_DEFER",
	};

	return (uint64_t)state < ARRAY_SIZE(states) ? states[state] : NULL;
}

const char *name_of_physical_state(int64_t state)
{
	static const char *const states[] = {
		NULL,
		"Sleep",
		"Polling",
		"Disabled",
		"PortConfigurationTraining",
		"LinkUp",
		"LinkErrorRecovery",
		"Phy Test",
	};

	return (uint64_t)state < ARRAY_SIZE(states) ? states[state] : NULL;
}

const char *name_address(char text[ENDPOINT_NAME_SIZE], const struct endpoint *end)
{
	if (end->lid != UNKNOWN)
		snprintf(text, ENDPOINT_NAME_SIZE, "lid %" PRId64, end->lid);
	else
		snprintf(text, ENDPOINT_NAME_SIZE, "%s", end->gid);
	return text;
}

const char *name_endpoint(char text[ENDPOINT_NAME_SIZE], const struct endpoint *end)
{
	name_address(text, end);
	if (end->qpn != UNKNOWN)
		text_append(text, ENDPOINT_NAME_SIZE, text[0] ? " (QP %" PRId64 ")" : "QP %" PRId64,
			    end->qpn);
	return text;
}
