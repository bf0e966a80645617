// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/mlx5/cqe.h"

#include <string.h>

#include "collect/source/mlx5/bytes.h"
#include "util/util.h"

#define AT_BYTES 44
#define AT_VENDOR_SYNDROME 54
#define AT_SYNDROME 55
#define AT_QPN 57
#define AT_INDEX 60
#define AT_TYPE 63 /* in the upper half; then the format, and the lap's parity last */

#define FORMAT_COMPRESSED 0x0c
#define STATUS_GENERAL 21
#define SYNDROME_REMOTE_ABORTED 0x22
#define VENDOR_SYNDROME_PAGE_FAULT 0x93

enum {
	TYPE_REQUEST,
	TYPE_WRITE_WITH_IMMEDIATE,
	TYPE_SEND,
	TYPE_SEND_WITH_IMMEDIATE,
	TYPE_SEND_WITH_INVALIDATE,
	TYPE_REQUEST_FAILED = 13,
	TYPE_RECEIVE_FAILED,
	TYPE_BLANK,
};

/* The card's syndromes, and the statuses that a program is given for them. */
static uint32_t status_of(uint8_t syndrome)
{
	static const uint8_t statuses[] = {
		[0x01] = 1,  [0x02] = 2,  [0x04] = 4,  [0x05] = 5,  [0x06] = 6,
		[0x10] = 7,  [0x11] = 8,  [0x12] = 9,  [0x13] = 10, [0x14] = 11,
		[0x15] = 12, [0x16] = 13, [0x22] = 16,
	};

	return (syndrome < ARRAY_SIZE(statuses) ? statuses[syndrome] : 0) ?: STATUS_GENERAL;
}

/* An SRQ's buffer was not paged in. libmlx5 posts it again, and the program never hears of it. */
static bool is_page_fault(const uint8_t *entry)
{
	return entry[AT_SYNDROME] == SYNDROME_REMOTE_ABORTED &&
	       entry[AT_VENDOR_SYNDROME] == VENDOR_SYNDROME_PAGE_FAULT;
}

static enum cqe_kind kind_of(const uint8_t *entry)
{
	if ((entry[AT_TYPE] & FORMAT_COMPRESSED) == FORMAT_COMPRESSED)
		return CQE_COMPRESSED;
	switch (entry[AT_TYPE] >> 4) {
	case TYPE_REQUEST:
		return CQE_SENT;
	case TYPE_WRITE_WITH_IMMEDIATE:
		return CQE_WRITTEN;
	case TYPE_SEND:
	case TYPE_SEND_WITH_IMMEDIATE:
	case TYPE_SEND_WITH_INVALIDATE:
		return CQE_RECEIVED;
	case TYPE_REQUEST_FAILED:
		return CQE_FAILED;
	case TYPE_RECEIVE_FAILED:
		return is_page_fault(entry) ? CQE_OTHER : CQE_FAILED;
	default:
		return CQE_OTHER;
	}
}

bool cqe_is_blank(const uint8_t *entry)
{
	return entry[AT_TYPE] >> 4 == TYPE_BLANK;
}

bool cqe_is_of_lap(const uint8_t *entry, bool odd)
{
	return !cqe_is_blank(entry) && (entry[AT_TYPE] & 1) == odd;
}

bool cqe_decode(struct cqe *cqe, const uint8_t *copy, const uint8_t *again, bool odd)
{
	uint8_t type = copy[AT_TYPE] >> 4;

	/* The card writes an entry at once, but a copy is not made at once. */
	if (!cqe_is_of_lap(copy, odd) ||
	    memcmp(copy + AT_BYTES, again + AT_BYTES, CQE_SIZE - AT_BYTES) != 0)
		return false;
	*cqe = (struct cqe){
		.kind = kind_of(copy),
		.qpn = bytes_24(copy + AT_QPN),
		.bytes = bytes_32(copy + AT_BYTES),
		.index = bytes_16(copy + AT_INDEX),
		.status = status_of(copy[AT_SYNDROME]),
		.vendor_error = copy[AT_VENDOR_SYNDROME],
		.of_request = type == TYPE_REQUEST || type == TYPE_REQUEST_FAILED,
	};
	return true;
}
