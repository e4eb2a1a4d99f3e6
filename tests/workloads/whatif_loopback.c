/* A client and a server take turns over TCP; the server waits in poll(). */
#include <netinet/in.h>
#include <poll.h>

#include "whatif.h"

#define REQUESTS 200

WORK(ask)
WORK(serve)

static struct sockaddr_in address;
static int listener;

static void *client(void *unused)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	char byte = 0;

	if (connect(fd, (struct sockaddr *)&address, sizeof(address)))
		abort();
	for (int i = 0; i < REQUESTS; i++) {
		ask(varied(800, i));
		if (write(fd, &byte, 1) != 1 || read(fd, &byte, 1) != 1)
			abort();
		COZ_PROGRESS;
	}
	close(fd);
	return unused;
}

static void *server(void *unused)
{
	struct pollfd peer = { accept(listener, NULL, NULL), POLLIN, 0 };
	char byte;

	while (poll(&peer, 1, -1) > 0 && read(peer.fd, &byte, 1) == 1) {
		serve(1600);
		if (write(peer.fd, &byte, 1) != 1)
			abort();
	}
	close(peer.fd);
	return unused;
}

static void program(void)
{
	socklen_t len = sizeof(address);

	address = (struct sockaddr_in){ .sin_family = AF_INET,
					.sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	listener = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(listener, (struct sockaddr *)&address, len) || listen(listener, 1) ||
	    getsockname(listener, (struct sockaddr *)&address, &len))
		abort();
	in_threads((void *(*[])(void *)){ client, server }, 2);
	close(listener);
}
