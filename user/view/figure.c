// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/figure.h"

#include <stdio.h>
#include <sys/param.h>

#include "util/units.h"

static struct figure counted(uint64_t count, enum accuracy accuracy, int unit)
{
	return (struct figure){ accuracy == ACCURACY_UNSEEN ? UNKNOWN : (double)count, accuracy,
				unit };
}

static struct figure plain(int64_t number)
{
	return (struct figure){ (double)number, ACCURACY_EXACT, UNIT_PLAIN };
}

/* Bytes that the peer wrote or read directly are not counted here. */
static struct figure bytes(const struct row *row, uint64_t count, bool known,
			   enum accuracy accuracy)
{
	return (struct figure){ known ? (double)count : UNKNOWN,
				row->passive == PASSIVE_YES ? ACCURACY_PARTIAL : accuracy,
				UNIT_BIT_RATE };
}

static struct figure duration(const struct row *row, double seconds)
{
	return (struct figure){ seconds,
				row->progress.since_start && seconds > 0 ? ACCURACY_PARTIAL :
									   ACCURACY_EXACT,
				UNIT_SECONDS };
}

static struct figure of_control(enum column column, const struct row *row)
{
	const struct control_figures *control = &row->control;
	enum accuracy accuracy = row->control_quality.accuracy;
	const uint64_t *calls = control->calls;

	switch (column) {
	case COLUMN_MRS:
		return counted(control->mrs, accuracy, UNIT_COUNT);
	case COLUMN_MR_SIZE:
		return counted(control->mr_bytes, accuracy, UNIT_SIZE);
	case COLUMN_REG:
		return counted(calls[USAGE_REG_MR], accuracy, UNIT_RATE);
	case COLUMN_REG_BYTES:
		return counted(control->reg_bytes, accuracy, UNIT_SIZE);
	case COLUMN_DEREG:
		return counted(calls[USAGE_DEREG_MR], accuracy, UNIT_RATE);
	case COLUMN_QP_CALLS:
		return counted(calls[USAGE_CREATE_QP] + calls[USAGE_MODIFY_QP] +
				       calls[USAGE_DESTROY_QP],
			       accuracy, UNIT_RATE);
	case COLUMN_FAIL:
		return counted(calls[USAGE_FAILED], accuracy, UNIT_COUNT);
	case COLUMN_POLLS:
		return counted(control->polls, row->has_polls ? accuracy : ACCURACY_UNSEEN,
			       UNIT_RATE);
	default:
		return counted(control_calls(control), accuracy, UNIT_RATE);
	}
}

static struct figure of_traffic(enum column column, const struct row *row)
{
	enum accuracy sends = row->sends.accuracy, receives = row->receives.accuracy;
	struct tally posted = row_posted(row);

	switch (column) {
	case COLUMN_TX:
		return bytes(row, row_tx_bytes(row), sends != ACCURACY_UNSEEN, sends);
	case COLUMN_RX:
		return bytes(row, row_rx_bytes(row), row_has_rx(row),
			     row->from_port ? sends : MAX(sends, receives));
	case COLUMN_WRS:
		return counted(posted.wrs, row_request_accuracy(row), UNIT_RATE);
	case COLUMN_ATOMICS:
		return counted(row->ops[OP_ATOMIC].wrs, row_request_accuracy(row), UNIT_RATE);
	case COLUMN_AVG_SIZE:
		return (struct figure){ posted.wrs ? (double)posted.bytes / (double)posted.wrs :
						     UNKNOWN,
					ACCURACY_EXACT, UNIT_SIZE };
	case COLUMN_IN_PACKETS:
		return counted(row->rq_psns.count,
			       row->rq_psns.whole ? ACCURACY_EXACT :
			       row->rq_psns.count ? ACCURACY_PARTIAL :
						    ACCURACY_UNSEEN,
			       UNIT_RATE);
	case COLUMN_ERR:
		return counted(row->errors, receives, UNIT_COUNT);
	default:
		return plain((int64_t)(row_tx_bytes(row) + row_rx_bytes(row)));
	}
}

/* Each is as well known as the rate that it comes from. */
static struct figure of_totals(enum column column, const struct row *row)
{
	bool tx = column == COLUMN_TX_SIZE || column == COLUMN_PEAK_TX;
	struct figure figure = of_traffic(column == COLUMN_REQUESTS ? COLUMN_WRS :
					  tx			    ? COLUMN_TX :
								      COLUMN_RX,
					  row);

	if (column != COLUMN_PEAK_TX && column != COLUMN_PEAK_RX) {
		figure.unit = column == COLUMN_REQUESTS ? UNIT_COUNT : UNIT_SIZE;
	} else if (figure.value >= 0) {
		figure.value = row->peaks[tx ? SUM_TX_BYTES : SUM_RX_BYTES];
		figure.unit = UNIT_PEAK;
	}
	return figure;
}

struct figure figure_of(enum column column, const struct row *row)
{
	switch (column) {
	case COLUMN_PID:
		return plain(row->owner.pid);
	case COLUMN_RANK:
		return plain(row->owner.rank);
	case COLUMN_QPS:
		return plain((int64_t)row->qps);
	case COLUMN_LIVE_QPS:
		return plain((int64_t)row->live_qps);
	case COLUMN_ACTIVE_QPS:
		return counted(row->active_qps, row_active_accuracy(row), UNIT_PLAIN);
	case COLUMN_QPN:
		return plain(row->qp.local.qpn);
	case COLUMN_TX_SIZE ... COLUMN_REQUESTS:
		return of_totals(column, row);
	case COLUMN_OUT:
		return plain(row->progress.outstanding);
	case COLUMN_STUCK:
		return duration(row, row->progress.stalled_seconds);
	case COLUMN_IDLE:
		return duration(row, row->progress.idle_seconds);
	default:
		return column >= COLUMN_MRS ? of_control(column, row) : of_traffic(column, row);
	}
}

void figure_format(char cell[CELL_SIZE], struct figure figure, double seconds)
{
	char text[UNITS_SIZE];

	if (figure.value < 0) {
		snprintf(cell, CELL_SIZE, "-");
		return;
	}
	if (figure.unit == UNIT_COUNT || figure.unit == UNIT_RATE)
		units_count(text, figure.value / (figure.unit == UNIT_RATE ? seconds : 1));
	else if (figure.unit == UNIT_BIT_RATE || figure.unit == UNIT_PEAK)
		units_bit_rate(text, figure.value / (figure.unit == UNIT_PEAK ? 1 : seconds));
	else if (figure.unit == UNIT_SIZE)
		units_size(text, figure.value);
	else if (figure.unit == UNIT_SECONDS)
		units_time(text, figure.value);
	else
		snprintf(text, sizeof(text), "%.0f", figure.value);
	snprintf(cell, CELL_SIZE, "%s%s", column_mark(figure.accuracy), text);
}
