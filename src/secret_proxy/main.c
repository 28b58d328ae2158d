/*
 * vitro-secrets: the secret proxy. It ends the workload's TLS connections to bound hosts, puts the
 * real values into requests, and takes them out of responses. It is a program of its own because it
 * needs libraries, which vitro-init cannot have. See proto/secret_proxy.h.
 */
#include <signal.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "proto/request.h"
#include "secret_proxy/confine.h"
#include "secret_proxy/connection.h"

static int prepare(struct proxy *proxy, struct buffer *certificate, struct vitro_error *err)
{
	const struct bound_secrets *secrets = &proxy->config.secrets;
	AUTO_INBOX struct inbox inbox = { 0 };
	struct frame frame;

	if (inbox_wait(&inbox, SECRET_PROXY_FD_LIBRARY, NEVER, &frame) < 0 ||
	    frame_decode(&frame, secret_proxy_config_codec, &proxy->config) < 0)
		return error_from_errno(err, SECRET_PROXY_NAME " cannot read its settings");
	for (size_t i = 0; i < secrets->count; i++)
		if (scrubber_add(&proxy->scrubber, secrets->items[i].value,
				 secrets->items[i].placeholder) < 0)
			return error_no_memory(err);
	TRY(tls_open(&proxy->tls, secrets, certificate, err));
	if (confine_proxy() < 0)
		return error_from_errno(err, "cannot confine " SECRET_PROXY_NAME);
	return 0;
}

/*
 * This process reads nothing that a workload or a server sent. The keeper limits the number of its
 * children, since it counts a connection until the child has closed its control socket.
 */
static void fork_connections(struct proxy *proxy)
{
	int fds[MAX_PASSED_FDS];
	char byte;

	while (receive_with_fds(SECRET_PROXY_FD_KEEPER, &byte, 1, fds, 0) > 0) {
		if (fork() == 0) {
			close(SECRET_PROXY_FD_KEEPER);
			if (confine_connection() == 0)
				connection_serve(proxy, fds);
			_exit(EXIT_SUCCESS);
		}
		close_fds(fds, ARRAY_SIZE(fds));
	}
}

int main(void)
{
	static struct proxy proxy;
	struct buffer certificate = { 0 };
	struct vitro_error err = { 0 };
	int status;

	if (prctl(PR_SET_DUMPABLE, 0) < 0 || signal(SIGPIPE, SIG_IGN) == SIG_ERR ||
	    signal(SIGCHLD, SIG_IGN) == SIG_ERR)
		return EXIT_FAILURE;
	prctl(PR_SET_NAME, SECRET_PROXY_NAME);
	close(SECRET_PROXY_FD_PROGRAM);
	status = prepare(&proxy, &certificate, &err);
	answer_send(SECRET_PROXY_FD_LIBRARY, status, certificate_codec, &certificate, &err);
	close(SECRET_PROXY_FD_LIBRARY);
	if (status < 0)
		_exit(EXIT_FAILURE);
	/* This takes longer than all the rest, so the sandbox does not wait for it. */
	tls_trust(&proxy.tls, &proxy.config.trusted);
	fork_connections(&proxy);
	_exit(EXIT_SUCCESS);
}
