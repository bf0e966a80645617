// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/checkup.h"

#include "util/util.h"
#include "view/csv.h"
#include "view/fields.h"
#include "view/notes.h"

static const char *const verdicts[] = { "ok", "warn", "fail" };

static void print_finding(const struct view *view, const struct finding *finding)
{
	const struct topic *topic = &finding->topic;
	char raw[sizeof(*finding)], lead[32];

	snprintf(lead, sizeof(lead), "%-4s %-10s", verdicts[finding->verdict], topic->check);
	snprintf(raw, sizeof(raw), "%s%s%s", topic->subject, topic->subject[0] ? ": " : "",
		 finding->detail);
	notes_print_escaped(view, lead, raw);
	snprintf(lead, sizeof(lead), "%15s", "fix:");
	if (finding->fix)
		notes_print_wrapped(view, lead, finding->fix);
}

static void put_finding(json_object *object, const struct finding *finding)
{
	put_text(object, "check", finding->topic.check);
	put_text(object, "subject", finding->topic.subject);
	put_text(object, "status", verdicts[finding->verdict]);
	put_text(object, "detail", finding->detail);
	put_text(object, "fix", finding->fix);
}

static void print_data(const struct view *view, const struct checkup *checkup, struct timespec time)
{
	json_object *report = new_report("doctor", time, view->host), *rows;

	put_flag(report, "can_trace", !checkup->failed, true);
	rows = put_array(report, "rows");
	if (view->format == FORMAT_CSV)
		csv_header(view->out, csv_doctor_columns);
	for (size_t i = 0; i < checkup->count; i++) {
		json_object *row = append_object(rows);

		put_finding(row, &checkup->findings[i]);
		if (view->format == FORMAT_CSV)
			csv_row(view->out, report, row, csv_doctor_columns);
	}
	if (view->format == FORMAT_JSON)
		fprintf(view->out, "%s\n", spell_object(report));
	json_object_put(report);
}

void checkup_print(const struct view *view, const struct checkup *checkup, struct timespec time)
{
	if (view->format != FORMAT_TEXT) {
		print_data(view, checkup, time);
		return;
	}
	for (size_t i = 0; i < checkup->count; i++)
		print_finding(view, &checkup->findings[i]);
	fputs(checkup->failed ? "\nTracing cannot work until what failed is fixed.\n" :
				"\nTracing works.\n",
	      view->out);
}
