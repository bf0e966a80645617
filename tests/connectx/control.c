// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The control channel; tests/lab/model.py is its client. A request is a line, "TAG VERB
 * ARGUMENT...". Its answer, "TAG ok JSON" or "TAG error TEXT", is sent once the request is in
 * force. All that was posted before a request is carried out first, so counts are current.
 *
 *   tally                        writes tally.json
 *   port | commands              the port's counts; the count of each command
 *   log                          flushes commands.log, and gives its size, the time and the
 *                                number of answers that are being delayed
 *   lid NUMBER                   an InfiniBand port's LID
 *   link 0|1 | reuse 0|1         the link; whether new QPs get the lowest free number
 *   faults PAUSES FCS DISCARDS   adds to the Ethernet port's counters, for good
 *   pair 0|1                     whether it is one port of a card that has two
 *   hide 0|1|2                   what queries keep back about a DEVX doorbell record
 *   stamp 0|1                    whether CQEs bear the time
 *   drop QPN 0|1                 loses all packets from and to a QP
 *   delay QPN MICROSECONDS       holds each WR of a QP for at least that long
 *   cut 0|1                      loses all packets between the hosts; both ports stay up
 *   slow MICROSECONDS            each WR between the hosts takes that long, one after another
 *   refuse COMMAND OBJECT TIMES  -1 is any object, or every time
 *   hold COMMAND OBJECT TIMES MICROSECONDS   delays the answer
 *   release COMMAND              gives its delayed answers now
 *   restore                      undoes all of those
 *   forget                       drops the tallies of destroyed QPs
 */
#include <err.h>
#include <sys/socket.h>

#include "command_faults.h"
#include "command_log.h"
#include "command_queue.h"
#include "control.h"
#include "port.h"
#include "scheduler.h"
#include "wire.h"

#define MAX_LINE 256
#define MAX_ARGUMENTS 4

struct request {
	long arguments[MAX_ARGUMENTS];
	FILE *result;
};

/* Each verb returns NULL, or what is wrong. */
static const char *write_tally(const struct request *request)
{
	FILE *file = create_file("tally.json");

	(void)request;
	tally_print(file);
	return fclose(file) ? "the tally could not be written" : NULL;
}

static const char *show_port(const struct request *request)
{
	port_print(request->result);
	return NULL;
}

static const char *show_commands(const struct request *request)
{
	command_log_print_counts(request->result);
	return NULL;
}

static const char *show_log(const struct request *request)
{
	fprintf(request->result, "{\"size\":%ld,\"time\":%.6f,\"delayed\":%u}", command_log_flush(),
		(double)now_ns() / SECOND, command_queue_count_delayed());
	return NULL;
}

static const char *set_link(const struct request *request)
{
	port_set_link(request->arguments[0]);
	return NULL;
}

static const char *add_faults(const struct request *request)
{
	for (int fault = 0; fault < PORT_FAULTS; fault++)
		port_add_faults(fault, request->arguments[fault]);
	return NULL;
}

static const char *pair(const struct request *request)
{
	port_set_paired(request->arguments[0]);
	return NULL;
}

static const char *set_lid(const struct request *request)
{
	port_set_lid(request->arguments[0]);
	return NULL;
}

static const char *set_reuse(const struct request *request)
{
	qp_reuse_numbers(request->arguments[0]);
	return NULL;
}

static const char *hide(const struct request *request)
{
	if (request->arguments[0] < HIDE_NOTHING || request->arguments[0] > HIDE_OFFSET)
		return "there is no such level";
	doorbell_hide(request->arguments[0]);
	return NULL;
}

static const char *stamp(const struct request *request)
{
	cq_stamp(request->arguments[0]);
	return NULL;
}

static const char *drop(const struct request *request)
{
	struct qp *qp = qp_find(request->arguments[0]);

	if (!qp)
		return "there is no such QP";
	qp->faults.drop = request->arguments[1];
	return NULL;
}

static const char *delay(const struct request *request)
{
	struct qp *qp = qp_find(request->arguments[0]);

	if (!qp)
		return "there is no such QP";
	if (request->arguments[1] < 0)
		return "the delay is negative";
	qp->faults.delay_ns = request->arguments[1] * MICROSECOND;
	return NULL;
}

static const char *cut(const struct request *request)
{
	if (!wire_is_attached())
		return "there is no other host";
	wire_cut(request->arguments[0]);
	return NULL;
}

static const char *slow(const struct request *request)
{
	if (!wire_is_attached())
		return "there is no other host";
	if (request->arguments[0] < 0)
		return "the delay is negative";
	wire_slow(request->arguments[0] * MICROSECOND);
	return NULL;
}

static const char *add_command_fault(const long *arguments, bool refuse)
{
	struct command_fault fault = { arguments[0], arguments[1], arguments[2], refuse,
				       arguments[3] * MICROSECOND };

	if (arguments[3] < 0)
		return "the delay is negative";
	return command_faults_add(fault) ? NULL : "too many commands are refused or delayed";
}

static const char *refuse(const struct request *request)
{
	return add_command_fault(request->arguments, true);
}

static const char *hold(const struct request *request)
{
	return add_command_fault(request->arguments, false);
}

static const char *release(const struct request *request)
{
	command_queue_release(request->arguments[0]);
	return NULL;
}

static const char *restore(const struct request *request)
{
	(void)request;
	command_faults_clear();
	command_queue_complete(NEVER);
	qp_clear_faults();
	qp_reuse_numbers(false);
	doorbell_hide(HIDE_NOTHING);
	cq_stamp(true);
	port_set_link(true);
	port_set_lid(0);
	port_set_paired(false);
	if (wire_is_attached()) {
		wire_cut(false);
		wire_slow(0);
	}
	return NULL;
}

static const char *forget(const struct request *request)
{
	(void)request;
	tally_forget_destroyed();
	return NULL;
}

static const struct verb {
	const char *name;
	int arguments;
	const char *(*act)(const struct request *request);
} verbs[] = {
	{ "tally", 0, write_tally }, { "port", 0, show_port },	{ "commands", 0, show_commands },
	{ "log", 0, show_log },	     { "link", 1, set_link },	{ "reuse", 1, set_reuse },
	{ "drop", 2, drop },	     { "delay", 2, delay },	{ "refuse", 3, refuse },
	{ "hold", 4, hold },	     { "restore", 0, restore }, { "forget", 0, forget },
	{ "lid", 1, set_lid },	     { "release", 1, release }, { "hide", 1, hide },
	{ "stamp", 1, stamp },	     { "cut", 1, cut },		{ "slow", 1, slow },
	{ "faults", 3, add_faults }, { "pair", 1, pair },
};

/* A number, or the name of a command. */
static bool parse_argument(const char *word, long *value)
{
	char *end;

	*value = strtol(word, &end, 0);
	if (end != word && !*end)
		return true;
	*value = command_opcode(word);
	return *value >= 0;
}

static const char *obey(char *words, FILE *result)
{
	const char *name = strsep(&words, " ");
	struct request request = { .result = result };
	int count = 0;

	for (; words && count < MAX_ARGUMENTS; count++)
		if (!parse_argument(strsep(&words, " "), &request.arguments[count]))
			return "an argument is neither a number nor a command";
	for (size_t i = 0; name && i < ARRAY_SIZE(verbs); i++) {
		if (strcmp(name, verbs[i].name) != 0)
			continue;
		if (words || count != verbs[i].arguments)
			return "the number of arguments is wrong";
		scheduler_flush_all();
		return verbs[i].act(&request);
	}
	return "there is no such verb";
}

static void answer(int socket, char *line)
{
	const char *tag = strsep(&line, " "), *error;
	char *text = NULL;
	size_t size = 0;
	FILE *result = open_memstream(&text, &size);

	if (!result)
		err(1, "open_memstream");
	error = obey(line, result);
	fclose(result);
	if (error)
		dprintf(socket, "%s error %s\n", tag, error);
	else
		dprintf(socket, "%s ok %s\n", tag, size ? text : "null");
	free(text);
}

bool control_serve(int socket)
{
	static char line[MAX_LINE];
	static size_t length;
	char input[MAX_LINE];
	ssize_t count = recv(socket, input, sizeof(input), 0);

	for (ssize_t i = 0; i < count; i++) {
		if (input[i] == '\n') {
			line[length] = '\0';
			length = 0;
			answer(socket, line);
		} else if (length < sizeof(line) - 1) {
			line[length++] = input[i];
		}
	}
	return count > 0;
}
