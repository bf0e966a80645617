// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/csv.h"

#include <stdbool.h>
#include <string.h>

#include "model/fields.h"
#include "util/text.h"

/* The published order of the columns, which differs from that of JSON. */
/* clang-format off */
#define OWNER \
	"pid", "comm", "uid", "rank", "container.id", "container.name", "container.runtime", \
	"pod.uid", "pod.name", "pod.namespace", "job.id", "job.step"
#define SCHEDULER "job.scheduler", "job.allocation"
#define QP \
	"device", "port", "qpn", "qp_type", "state", \
	"local.qpn", "local.gid", "local.lid", "peer.qpn", "peer.gid", "peer.lid"
#define IDENTITY OWNER, "rdma_status", QP
#define QUALITY "source", "accuracy", "note", "recv_accuracy", "recv_note"
#define REASONS "reasons", "recv_reasons", "control_reasons", "ucx_reasons"
#define BOUNDS "bounds.wrs.low", "bounds.wrs.high", "bounds.bytes.low", "bounds.bytes.high"
#define RECV_BOUNDS \
	"recv_bounds.wrs.low", "recv_bounds.wrs.high", "recv_bounds.bytes.low", "recv_bounds.bytes.high"
#define PEER_OWNER "peer.host", "peer.pid", "peer.rank"
#define CREDIT \
	"protocol_wrs", "protocol_bytes", "peer_read_bytes", "peer_written_bytes", "peer_accuracy", \
	"out_bytes", "out_accuracy", "out_bounds.low", "out_bounds.high", \
	"in_bytes", "in_accuracy", "in_bounds.low", "in_bounds.high"
#define LATENCY \
	"queue_depth", "latency_seconds", "latency_accuracy", "latency_note", "latency_reasons"
#define OPS \
	"ops.write.wrs", "ops.write.bytes", "ops.read.wrs", "ops.read.bytes", \
	"ops.send.wrs", "ops.send.bytes", "ops.atomic.wrs", "ops.atomic.bytes", \
	"ops.recv.wrs", "ops.recv.bytes", "ops.other.wrs", "ops.other.bytes"
#define CALLS \
	"control.create_qp", "control.destroy_qp", "control.modify_qp", "control.reg_mr", \
	"control.dereg_mr", "control.reg_mr_bytes", "control.failed"
#define UCX_CALLS(name) "ucx." name ".calls", "ucx." name ".bytes"
#define UCX \
	UCX_CALLS("tag_send"), UCX_CALLS("tag_send_sync"), UCX_CALLS("stream_send"), \
	UCX_CALLS("am_send"), UCX_CALLS("put"), UCX_CALLS("atomic_op"), UCX_CALLS("tag_recv"), \
	UCX_CALLS("tag_msg_recv"), UCX_CALLS("stream_recv"), UCX_CALLS("am_recv_data"), \
	UCX_CALLS("get"), "ucx_accuracy", "ucx_note"

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): UCX_CALLS joins literals on purpose. */
const char *const csv_interval_columns[] = {
	"time", "host", "seconds", "lost", IDENTITY, "qps", OPS,
	"tx_bytes", "rx_bytes", "errors", "last_error",
	"sq_psns", "rq_psns", "passive", "outstanding", "idle_seconds", QUALITY, "coverage",
	"user", "root_error", "stalled_seconds", "idle_since_start", "live_qps", "active_qps",
	CALLS, "mrs", "mr_bytes", "cq_polls", "cq_completions", "control_accuracy", "control_note",
	UCX, "peer_host", REASONS, BOUNDS, RECV_BOUNDS, "devx", PEER_OWNER, CREDIT,
	"process_state", LATENCY, SCHEDULER, NULL,
};

const char *const csv_totals_columns[] = {
	"time", "host", "seconds", "lost", IDENTITY, "user", "peer_host", OPS, "tx_bytes", "rx_bytes",
	"peak_tx_bps", "peak_rx_bps", "errors", "last_error", "root_error", "passive", QUALITY,
	"coverage", CALLS, "control_accuracy", "control_note", UCX, REASONS,
	BOUNDS, RECV_BOUNDS, "devx", PEER_OWNER, CREDIT, LATENCY, SCHEDULER, NULL,
};

/* NOLINTEND(bugprone-suspicious-missing-comma) */

const char *const csv_hist_columns[] = {
	"time", "host", "seconds", "lost", IDENTITY, QUALITY,
	"op", "wrs", "bytes", "buckets.min", "buckets.max", "buckets.count", "coverage", "user",
	"of", "duration_ns", "peer_host", "reasons", "recv_reasons", BOUNDS, "devx",
	PEER_OWNER, "latency_seconds", "unresolved_wrs", "poll_period_ns", SCHEDULER, NULL,
};

const char *const csv_qps_columns[] = {
	"time", "host", IDENTITY, "qps", "user", "devx", SCHEDULER, NULL,
};

const char *const csv_matrix_columns[] = {
	"time", "host", "seconds", "lost", "from.host", "from.pid", "from.rank",
	"to.host", "to.pid", "to.rank", "bytes", "accuracy", "bounds.low", "bounds.high",
	"peer.gid", "peer.lid", "peer.host", "connected", "from_comm", "from_job", "to_comm", "to_job", NULL,
};

const char *const csv_port_columns[] = {
	"time", "host", "seconds", "device", "port", "state", "rate_bps", "phys_state",
	"link_layer", "driver", "netdev", "tx_bytes", "rx_bytes", "tx_packets", "rx_packets",
	"drops", "errors", "congestion", "total.tx_bytes", "total.rx_bytes", "total.tx_packets",
	"total.rx_packets", "total.drops", "total.errors", "total.congestion", "partial", "note",
	"counter.name", "counter.value", "counter.change", "member.netdev", "member.state",
	"member.rate_bps", "member.seconds", "member.tx_bytes", "member.rx_bytes",
	"member.tx_packets", "member.rx_packets", "member.drops", "member.errors",
	"member.congestion", NULL,
};

#define END(end) \
	end ".mtu", end ".first_sq_psn", end ".first_rq_psn", end ".gid_type", end ".remote_access", \
	end ".max_rd_atomic", end ".max_dest_rd_atomic"

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): END joins literals on purpose. */
const char *const csv_event_columns[] = {
	"time", "host", "event", "error", "hint", "count", "duration_ns", OWNER, "user", QP,
	"from", "to", "gid_index", "gid_type", "address", "length", "access", "dmabuf",
	"memlock_limit", "pinned_bytes", "peer_memory", "name", "object", "src", "dst", "status",
	"reason", "vendor_err", "found_at_end",
	"command", "opcode", "op_mod", "syndrome", "folded", "bytes", "devx",
	"mismatch", END("this_end"), END("other_end"), "other_end.pid", "other_end.stage",
	"details", SCHEDULER, NULL,
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

const char *const csv_doctor_columns[] = {
	"time", "host", "check", "subject", "status", "detail", "fix", NULL,
};
/* clang-format on */

struct line {
	json_object *report;
	json_object *row;
	size_t item; /* of the row's buckets or chosen counters */
};

static void print_text(FILE *out, const char *raw)
{
	char text[TEXT_ESCAPED_SIZE(1024)];
	bool quoted;

	text_escape(text, sizeof(text), raw, TEXT_PLAIN);
	quoted = strpbrk(text, ",\"");
	if (quoted)
		fputc('"', out);
	/* A spreadsheet would run it as a formula. */
	if (text[0] && strchr("=+-@", text[0]))
		fputc('\'', out);
	for (const char *at = text; *at; at++) {
		if (*at == '"')
			fputc('"', out);
		fputc(*at, out);
	}
	if (quoted)
		fputc('"', out);
}

static void print_field(FILE *out, const struct line *line, const char *column)
{
	json_object *value = line->row;
	char name[32];

	for (const char *at = column; value && *at; at += *at == '.') {
		size_t length = strcspn(at, ".");

		snprintf(name, sizeof(name), "%.*s", (int)length, at);
		if (at == column && !json_object_object_get_ex(value, name, NULL))
			value = line->report;
		/* JSON leaves out the kinds that did not occur; here, empty means unknown. */
		if (!json_object_object_get_ex(value, name, &value)) {
			if (at != column)
				fputc('0', out);
			return;
		}
		at += length;
		if (!*at || !json_object_is_type(value, json_type_array))
			continue;
		if (!strcmp(at, ".low") || !strcmp(at, ".high")) {
			value = json_object_array_get_idx(value, !strcmp(at, ".high"));
			break;
		}
		value = json_object_array_get_idx(value, line->item);
	}
	if (json_object_is_type(value, json_type_string))
		print_text(out, json_object_get_string(value));
	else if (json_object_is_type(value, json_type_array))
		for (size_t i = 0; i < json_object_array_length(value); i++)
			fprintf(out, "%s%s", i ? " " : "",
				json_object_get_string(json_object_array_get_idx(value, i)));
	else if (value)
		fputs(json_object_to_json_string(value), out);
}

const char **csv_row_columns(const char *const *published, unsigned int outputs)
{
	const char **columns;
	size_t count = 0;

	while (published[count])
		count++;
	columns = must_alloc((count + 3 * (size_t)FIELD_COUNT + 1) * sizeof(*columns));
	memcpy(columns, published, count * sizeof(*columns));
	for (const struct row_field *field = row_fields; field < row_fields + FIELD_COUNT;
	     field++) {
		if (!(field->outputs & outputs) || field->type == FIELD_IS_IRREGULAR ||
		    text_is_among(field->name, published))
			continue;
		columns[count++] = field->name;
		if (field->type == FIELD_IS_QUALITY) {
			columns[count++] = field->note_name;
			columns[count++] = field->reasons_name;
		}
	}
	return columns;
}

void csv_header(FILE *out, const char *const *columns)
{
	for (; *columns; columns++)
		fprintf(out, "%s%s", *columns, columns[1] ? "," : "\r\n");
}

void csv_row(FILE *out, json_object *heading, json_object *row, const char *const *columns)
{
	json_object *list =
		json_object_object_get(row, "buckets") ?: json_object_object_get(row, "counter");
	struct line line = { heading, row, 0 };

	do {
		for (const char *const *column = columns; *column; column++) {
			print_field(out, &line, *column);
			fputs(column[1] ? "," : "\r\n", out);
		}
	} while (json_object_is_type(list, json_type_array) &&
		 ++line.item < json_object_array_length(list));
}
