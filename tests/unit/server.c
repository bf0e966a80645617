// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The HTTP server, on a port of the loopback interface, with clients that behave and that do not.
 */
#include "cli/serve/server.h"

#include <dirent.h>
#include <netinet/in.h>
#include <signal.h>
#include <unistd.h>
#include <zlib.h>

#include "cli/serve/clients.h"
#include "unit.h"
#include "view/prometheus.h"

#define GET "GET /metrics HTTP/1.0\r\n\r\n"
#define OWNERS 500
/* A page is about 10 MB, which is more than any socket's buffers hold. */
#define ROOM (16 << 20)
/* Only reached by a test that is failing. */
#define PATIENCE_SECONDS 60

static struct sockaddr_in address;
static struct series_set set;
static struct server *server;
static uint64_t max_age_ns = UINT64_MAX;
static char reply[ROOM];
static size_t reply_size;

static void publish(void)
{
	struct snapshot snapshot = { .seconds = 1, .lost = 1 };

	for (int i = 0; i < OWNERS; i++) {
		struct row *row = snapshot_add_row(&snapshot);

		row->sends = row->receives = quality_judge(true, 0);
		row->owner.pid = i;
		row->qp.port = 1;
		row->kind = ROW_QP;
		row->qps = 1;
	}
	assert_int_equal(server_publish(server, &snapshot), 0);
	assert_null(snapshot.rows);
}

static int start(void **state)
{
	int listener = listen_open(&(struct listen_address){ "127.0.0.1", 0 });

	set = (struct series_set){ .by = { { BY_PROCESS }, 1 },
				   .labels_of = prometheus_labels,
				   .limit = OWNERS,
				   .expire_seconds = 60 };
	series_init(&set);
	return getsockname(listener, (struct sockaddr *)&address,
			   &(socklen_t){ sizeof(address) }) ||
	       server_start(&server, listener, &set, max_age_ns);
}

static int stop(void **state)
{
	server_stop(server);
	series_clear(&set);
	return 0;
}

static int ask(const char *request)
{
	const struct timeval patience = { .tv_sec = PATIENCE_SECONDS };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof(address)), 0);
	assert_int_equal(write(fd, request, strlen(request)), strlen(request));
	return fd;
}

/* Reads to the end, and closes it. */
static const char *answer(int fd)
{
	ssize_t length;

	for (reply_size = 0; (length = read(fd, reply + reply_size, ROOM - 1 - reply_size)) > 0;)
		reply_size += length;
	assert_true(!length || errno == ECONNRESET);
	reply[reply_size] = '\0';
	close(fd);
	return reply;
}

static bool is_whole(const char *page)
{
	return strstr(page, "\nrdmasnoop_build_info{");
}

static void nothing_is_served_before_the_first_interval(void **state)
{
	int early = ask(GET);

	usleep(100000);
	publish();
	assert_contains(answer(early), "\nrdmasnoop_owners 500\n");
	assert_contains(reply, "Content-Type: text/plain; version=0.0.4");
}

static void gzip_holds_the_same_page(void **state)
{
	char *plain, *unpacked = must_alloc(ROOM), *body;
	z_stream stream = { .next_out = (Bytef *)unpacked, .avail_out = ROOM };

	publish();
	answer(ask("GET /metrics HTTP/1.0\r\nAccept-Encoding: gzip;q=0\r\n\r\n"));
	plain = strdup(strstr(reply, "\r\n\r\n") + 4);
	answer(ask("GET /metrics?x=1 HTTP/1.0\r\naccept-encoding: br, GZIP\r\n\r\n"));
	assert_contains(reply, "Content-Encoding: gzip\r\n");
	body = strstr(reply, "\r\n\r\n") + 4;
	stream.next_in = (Bytef *)body;
	stream.avail_in = reply + reply_size - body;
	assert_int_equal(inflateInit2(&stream, MAX_WBITS + 16), Z_OK);
	assert_int_equal(inflate(&stream, Z_FINISH), Z_STREAM_END);
	inflateEnd(&stream);
	assert_true(is_whole(plain) && !strcmp(plain, unpacked));
	free(plain);
	free(unpacked);
}

static void other_requests_get_short_answers(void **state)
{
	char endless[20000] = "GET /metrics HTTP/1.0\r\nX: ";

	memset(endless + strlen(endless), 'x', sizeof(endless) - 100);
	publish();
	assert_contains(answer(ask("GET / HTTP/1.0\r\n\r\n")), "are at /metrics");
	assert_contains(answer(ask("GET /etc/passwd HTTP/1.0\r\n\r\n")), " 404 ");
	assert_contains(answer(ask("POST /metrics HTTP/1.0\r\n\r\n")), " 501 ");
	assert_contains(answer(ask("\x16\x03\x01 hello\r\n\r\n")), " 400 ");
	assert_contains(answer(ask("HEAD /metrics HTTP/1.0\r\n\r\n")), " 200 ");
	assert_string_equal(strstr(reply, "\r\n\r\n"), "\r\n\r\n");
	assert_false(is_whole(answer(ask(endless))));
	close(ask(GET));
	assert_true(is_whole(answer(ask(GET))));
}

static int count_descriptors(void)
{
	DIR *directory = opendir("/proc/self/fd");
	int count = 0;

	while (directory && readdir(directory))
		count++;
	closedir(must_have(directory));
	return count;
}

static void stuck_clients_lock_nobody_out(void **state)
{
	const char *const openings[] = { "", "GET /met", GET };
	int stuck[4 * MAX_CLIENTS], before = count_descriptors();

	publish();
	for (size_t i = 0; i < ARRAY_SIZE(stuck); i++)
		stuck[i] = ask(openings[i % ARRAY_SIZE(openings)]);
	assert_true(is_whole(answer(ask(GET))));
	publish();
	assert_contains(answer(ask(GET)), "\nrdmasnoop_lost_updates_total 2\n");
	assert_in_range(count_descriptors() - before, 0, ARRAY_SIZE(stuck) + MAX_CLIENTS + 1);
	assert_string_equal(answer(stuck[0]), "");
	for (size_t i = 1; i < ARRAY_SIZE(stuck); i++)
		close(stuck[i]);
}

static void slow_readers_cannot_hoard_pages(void **state)
{
	int slow[6];
	char byte;

	for (size_t i = 0; i < ARRAY_SIZE(slow); i++) {
		publish();
		slow[i] = ask(GET);
		assert_int_equal(read(slow[i], &byte, 1), 1);
	}
	assert_false(is_whole(answer(slow[0])));
	assert_true(is_whole(answer(slow[4])));
	/* The server stops with replies still under way. */
	stop(NULL);
	for (size_t i = 1; i < ARRAY_SIZE(slow); i++)
		if (i != 4)
			close(slow[i]);
}

static void a_client_that_half_closes_gets_the_whole_page(void **state)
{
	int fd = ask(GET);

	shutdown(fd, SHUT_WR);
	publish();
	assert_true(is_whole(answer(fd)));
}

static void old_figures_are_not_served(void **state)
{
	max_age_ns = NS_PER_SECOND;
	assert_int_equal(start(NULL), 0);
	max_age_ns = UINT64_MAX;
	publish();
	answer(ask("GET / HTTP/1.0\r\n\r\n"));
	clock_sleep(NS_PER_SECOND);
	assert_contains(answer(ask(GET)), " 503 ");
	assert_null(strstr(reply, "rdmasnoop_"));
}

#define with_server(test) cmocka_unit_test_setup_teardown(test, start, stop)

int main(void)
{
	const struct CMUnitTest tests[] = {
		with_server(nothing_is_served_before_the_first_interval),
		with_server(gzip_holds_the_same_page),
		with_server(other_requests_get_short_answers),
		with_server(a_client_that_half_closes_gets_the_whole_page),
		cmocka_unit_test_teardown(old_figures_are_not_served, stop),
		with_server(stuck_clients_lock_nobody_out),
		cmocka_unit_test_setup(slow_readers_cannot_hoard_pages, start),
	};

	signal(SIGPIPE, SIG_IGN);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
