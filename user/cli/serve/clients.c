// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/serve/clients.h"

#include <sys/socket.h>
#include <sys/stat.h>

/* The newest, plain and compressed, and one before them are kept whatever their size. */
#define PAGES_ALWAYS_KEPT 3
#define MAX_HELD_BYTES (32 << 20)

static ino_t inode_of(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

static bool is_connected(const struct client *client)
{
	return client->turn && inode_of(client->fd) == client->inode;
}

/* libevent sees the shutdown as the client leaving, and frees the connection. */
static void cut_off(struct client *client)
{
	const struct linger at_once = { .l_onoff = 1 };

	if (is_connected(client)) {
		setsockopt(client->fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once));
		shutdown(client->fd, SHUT_RDWR);
	}
	client->turn = 0;
}

void clients_admit(struct clients *clients, int fd)
{
	struct client *oldest = clients->slots;

	for (struct client *client = oldest; oldest->turn && client < clients->slots + MAX_CLIENTS;
	     client++) {
		if (!is_connected(client))
			client->turn = 0;
		if (client->turn < oldest->turn)
			oldest = client;
	}
	cut_off(oldest);
	*oldest = (struct client){ fd, inode_of(fd), ++clients->turns, NULL };
}

void clients_serve(struct clients *clients, int fd, const struct page *page,
		   const struct pages *pages)
{
	size_t held = 0, count = 0;
	const struct page *old;

	for (struct client *client = clients->slots; client < clients->slots + MAX_CLIENTS;
	     client++) {
		if (client->fd == fd && is_connected(client)) {
			client->turn = ++clients->turns;
			client->page = page;
		}
	}
	TAILQ_FOREACH_REVERSE(old, pages, pages, link) {
		held += old->size;
		if (++count <= PAGES_ALWAYS_KEPT || held <= MAX_HELD_BYTES)
			continue;
		for (int i = 0; i < MAX_CLIENTS; i++)
			if (clients->slots[i].page == old)
				cut_off(&clients->slots[i]);
	}
}
