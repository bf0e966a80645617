// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/serve/server.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/serve/clients.h"
#include "util/thread.h"
#include "util/util.h"
#include "view/prometheus.h"

#define MAX_HEADERS_SIZE 8192
#define LARGE_BLOCK (128 << 10)
/* Longer than the usual scrape intervals, so that Prometheus keeps its connection. */
#define SILENCE_SECONDS 75

struct server {
	pthread_t thread;
	int pipe[2]; /* carries pointers to snapshots; closing it stops the thread */

	/* The thread's own. */
	struct series_set *set;
	uint64_t max_age_ns;
	uint64_t updated_ns;
	struct event_base *base;
	struct evhttp *http;
	struct evconnlistener *listener;
	struct event *on_snapshot;
	struct event *on_accepted;
	struct bufferevent *newcomer; /* accepted, and not yet among the clients */
	struct clients clients;
	struct pages pages;
	struct page *current[2]; /* plain and compressed; each is made when first asked for */
};

static void forget_pages(struct server *server)
{
	for (size_t i = 0; i < ARRAY_SIZE(server->current); i++) {
		page_release(server->current[i]);
		server->current[i] = NULL;
	}
}

static void take_snapshot(int fd, short events, void *context)
{
	struct server *server = context;
	struct snapshot *snapshot;

	(void)events;
	if (read(fd, &snapshot, sizeof(void *)) != sizeof(void *)) {
		event_base_loopbreak(server->base);
		return;
	}
	series_add(server->set, snapshot);
	server->updated_ns = clock_ns();
	snapshot_clear(snapshot);
	free(snapshot);
	forget_pages(server);
	evconnlistener_enable(server->listener);
}

static void release_page(const void *data, size_t size, void *page)
{
	(void)data;
	(void)size;
	page_release(page);
}

static bool accepts_gzip(struct evhttp_request *request)
{
	const char *header =
		evhttp_find_header(evhttp_request_get_input_headers(request), "Accept-Encoding");
	const char *at = header ? strcasestr(header, "gzip") : NULL;

	if (!at)
		return false;
	at += strlen("gzip");
	at += strspn(at, "; ");
	return strncasecmp(at, "q=", 2) != 0 || strtod(at + 2, NULL) > 0;
}

/*
 * libevent would go on reading, and take the end of the request's stream for the client's leaving.
 * It reads again by itself once the reply is sent.
 */
static void send_reply(struct evhttp_request *request, int code, const char *reason)
{
	struct bufferevent *stream =
		evhttp_connection_get_bufferevent(evhttp_request_get_connection(request));

	evhttp_send_reply(request, code, reason, NULL);
	bufferevent_disable(stream, EV_READ);
}

static void send_text(struct evhttp_request *request, int code, const char *reason,
		      const char *text)
{
	evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", "text/plain");
	if (evhttp_request_get_command(request) == EVHTTP_REQ_GET)
		evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s\n", text);
	send_reply(request, code, reason);
}

static void send_metrics(struct evhttp_request *request, void *context)
{
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
	struct evhttp_connection *connection = evhttp_request_get_connection(request);
	struct server *server = context;
	bool gzip = accepts_gzip(request);
	struct page *page;

	/* Counters that stand still would read as a rate of zero. */
	if (clock_ns() - server->updated_ns > server->max_age_ns) {
		send_text(request, HTTP_SERVUNAVAIL, "Service Unavailable",
			  "the figures are out of date, as rdmasnoop's reports are held up");
		return;
	}
	evhttp_add_header(headers, "Content-Type", PROMETHEUS_CONTENT_TYPE);
	evhttp_add_header(headers, "Vary", "Accept-Encoding");
	if (gzip)
		evhttp_add_header(headers, "Content-Encoding", "gzip");
	if (evhttp_request_get_command(request) == EVHTTP_REQ_GET) {
		if (!server->current[gzip])
			server->current[gzip] = page_render(&server->pages, server->set, gzip);
		page = server->current[gzip];
		if (evbuffer_add_reference(evhttp_request_get_output_buffer(request), page->data,
					   page->size, release_page, page))
			must_have(NULL);
		page->users++;
		clients_serve(&server->clients,
			      bufferevent_getfd(evhttp_connection_get_bufferevent(connection)),
			      page, &server->pages);
	}
	send_reply(request, HTTP_OK, "OK");
}

static void send_directions(struct evhttp_request *request, void *unused)
{
	const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
	bool home = path && !strcmp(path, "/");

	(void)unused;
	send_text(request, home ? HTTP_OK : HTTP_NOTFOUND, home ? "OK" : "Not Found",
		  "rdmasnoop's metrics are at /metrics");
}

static void admit_newcomer(struct server *server)
{
	if (!server->newcomer)
		return;
	clients_admit(&server->clients, bufferevent_getfd(server->newcomer));
	bufferevent_decref(server->newcomer);
	server->newcomer = NULL;
}

static void resume_accepting(int fd, short events, void *context)
{
	struct server *server = context;

	(void)fd;
	(void)events;
	admit_newcomer(server);
	evconnlistener_enable(server->listener);
}

/*
 * libevent gives the stream its socket only after this returns. Accepting pauses until then, which
 * also lets those that were cut off be closed between newcomers.
 */
static struct bufferevent *make_stream(struct event_base *base, void *context)
{
	struct server *server = context;

	admit_newcomer(server);
	server->newcomer = must_have(bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE));
	bufferevent_incref(server->newcomer);
	/* It goes on reading while it sends an error of its own. */
	bufferevent_setwatermark(server->newcomer, EV_READ, 0, (size_t)2 * MAX_HEADERS_SIZE);
	evconnlistener_disable(server->listener);
	event_active(server->on_accepted, EV_READ, 0);
	return server->newcomer;
}

/* Out of descriptors, it would try again at once and for ever. The next snapshot ends the pause. */
static void pause_accepting(struct evconnlistener *listener, void *unused)
{
	(void)unused;
	evconnlistener_disable(listener);
}

static void log_libevent(int severity, const char *message)
{
	(void)severity;
	log_debug("libevent: %s", message);
}

static void set_up(struct server *server, int listener)
{
	/* Left to itself, malloc raises this to the largest page yet, and keeps what those took. */
	mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
	event_set_log_callback(log_libevent);
	server->base = must_have(event_base_new());
	server->on_snapshot = must_have(event_new(server->base, server->pipe[0],
						  EV_READ | EV_PERSIST, take_snapshot, server));
	event_add(server->on_snapshot, NULL);
	server->on_accepted = must_have(event_new(server->base, -1, 0, resume_accepting, server));
	server->listener = must_have(evconnlistener_new(
		server->base, NULL, NULL,
		LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_DISABLED, 0, listener));
	evconnlistener_set_error_cb(server->listener, pause_accepting);

	server->http = must_have(evhttp_new(server->base));
	evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
	evhttp_set_max_headers_size(server->http, MAX_HEADERS_SIZE);
	evhttp_set_max_body_size(server->http, 0);
	evhttp_set_timeout(server->http, SILENCE_SECONDS);
	evhttp_set_bevcb(server->http, make_stream, server);
	evhttp_set_cb(server->http, "/metrics", send_metrics, server);
	evhttp_set_gencb(server->http, send_directions, NULL);
	must_have(evhttp_bind_listener(server->http, server->listener));
}

static void tear_down(struct server *server)
{
	admit_newcomer(server);
	evhttp_free(server->http);
	event_free(server->on_accepted);
	event_free(server->on_snapshot);
	event_base_free(server->base);
	forget_pages(server);
	close(server->pipe[0]);
	free(server);
}

static void *run(void *context)
{
	event_base_dispatch(((struct server *)context)->base);
	return NULL;
}

int server_start(struct server **started, int listener, struct series_set *set, uint64_t max_age_ns)
{
	struct server *server = must_alloc(sizeof(*server));
	int err;

	if (pipe2(server->pipe, O_CLOEXEC)) {
		err = -errno;
		log_line("cannot make a pipe: %s; raise the limit on open files", strerror(-err));
		close(listener);
		free(server);
		return err;
	}
	server->set = set;
	server->max_age_ns = max_age_ns;
	TAILQ_INIT(&server->pages);
	set_up(server, listener);
	err = thread_spawn(&server->thread, "http", run, server);
	if (err) {
		close(server->pipe[1]);
		tear_down(server);
	} else {
		*started = server;
	}
	return err;
}

void server_stop(struct server *server)
{
	close(server->pipe[1]);
	pthread_join(server->thread, NULL);
	tear_down(server);
}

int server_publish(struct server *server, struct snapshot *snapshot)
{
	struct snapshot *moved = must_copy(snapshot, sizeof(*snapshot));

	if (write(server->pipe[1], &moved, sizeof(void *)) != sizeof(void *)) {
		log_line("cannot hand the figures to the server: %s", strerror(errno));
		free(moved);
		return -EIO;
	}
	*snapshot = (struct snapshot){};
	return 0;
}
