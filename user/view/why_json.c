// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/names.h"
#include "view/json.h"
#include "view/json_put.h"
#include "view/why.h"

static json_object *new_party(const struct party *party)
{
	json_object *object = json_new_end(&party->owner);

	put_text(object, "comm", party->owner.comm);
	json_put_tenant(object, &party->owner.tags);
	put_text(object, "device", party->device);
	put_number(object, "port", party->port);
	return object;
}

static json_object *new_suspect(const struct suspect *suspect)
{
	json_object *object = new_party(&suspect->party);
	char text[EVIDENCE_SIZE];

	put(object, "peer", suspect->peer.owner.host ? new_party(&suspect->peer) : NULL);
	put_text(object, "cause", name_of_cause(suspect->cause));
	put_text(object, "evidence", suspect->evidence);
	put_text(object, "next", why_advice(text, suspect));
	return object;
}

static void put_wait(json_object *object, const struct wait *wait)
{
	char address[ENDPOINT_NAME_SIZE];

	put(object, "from", json_new_end(wait->from));
	put(object, "to", json_new_end(wait->to));
	put_seconds(object, "seconds", wait->seconds);
	put_text(object, "for", wait->awaited == AWAITS_DATA ? "data" : "ack");
	put_flag(object, "stuck", wait->is_stuck, true);
	put_text(object, "peer_address", name_endpoint(address, &wait->address));
}

void why_print_json(const struct view *view, const struct diagnosis *diagnosis,
		    struct timespec time)
{
	json_object *report = new_report("why", time, view->host), *list;
	char address[ENDPOINT_NAME_SIZE];

	put_text(report, "verdict", name_of_verdict(diagnosis->verdict));
	put_seconds(report, "seconds", diagnosis->seconds);
	put_count(report, "hosts", diagnosis->host_count, true);
	put_count(report, "processes", diagnosis->process_count, true);
	list = put_array(report, "suspects");
	for (size_t i = 0; i < diagnosis->suspect_count; i++)
		json_object_array_add(list, new_suspect(&diagnosis->suspects[i]));
	list = put_array(report, "look_next");
	for (size_t i = 0; i < diagnosis->address_count; i++)
		append_text(list, name_endpoint(address, &diagnosis->addresses[i]));
	list = put_array(report, "notes");
	for (size_t i = 0; i < diagnosis->note_count; i++)
		append_text(list, diagnosis->notes[i]);
	list = put_array(report, "waits");
	for (size_t i = 0; i < diagnosis->wait_count; i++)
		put_wait(append_object(list), &diagnosis->waits[i]);
	print_object(view->out, report);
}
