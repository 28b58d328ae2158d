#include "sandbox/launch/secret_proxy.h"

#include <sys/socket.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "host/init_binary.h"
#include "sandbox/launch/trust.h"

#define START_MS 60000

int secret_proxy_plan(const struct bound_secrets *secrets, struct plan *plan)
{
	for (size_t i = 0; i < secrets->count; i++) {
		const struct bound_secret *secret = &secrets->items[i];

		TRY(strlist_extend(&plan->network.bound_hosts, &secret->hosts));
		TRY(strlist_take(&plan->settings.env,
				 format_text("%s=%s", secret->name, secret->placeholder)));
	}
	return 0;
}

int secret_proxy_open(struct request *connection, int *far_end, int *program,
		      struct vitro_error *err)
{
	if ((*program = secret_proxy_binary_copy()) < 0 ||
	    make_socket_pair(SOCK_STREAM, &connection->request_fd, far_end) < 0)
		return error_from_errno(err, "cannot start " SECRET_PROXY_NAME);
	return 0;
}

int secret_proxy_configure(struct request *connection, const struct bound_secrets *secrets,
			   struct buffer *certificate, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer trusted = { 0 };
	struct frame answer;

	TRY(trust_read_host(&trusted, err));
	if (frame_send(connection->request_fd, FRAME_LAUNCH, secret_proxy_config_codec,
		       &(struct secret_proxy_config){ *secrets, trusted }) < 0 ||
	    inbox_wait(&connection->inbox, connection->request_fd, clock_after_ms(START_MS),
		       &answer) < 0)
		return with_hint(
			error_from_errno(err, "cannot start " SECRET_PROXY_NAME), err,
			"a secret bound to a host needs the libraries of OpenSSL, zlib and http-parser");
	return answer_decode(&answer, certificate_codec, certificate, err);
}
