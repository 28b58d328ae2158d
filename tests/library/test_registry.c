/* Pulls from a registry on loopback that fails: which errors are retryable, and cancellation. */
#include "harness.h"

#include <netinet/in.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define TLS_HANDSHAKE 0x16

struct registry {
	const char *status;	     /* of every answer */
	struct vitro_cancel *cancel; /* if set, it is fired instead of an answer */
	int listener;
	pthread_t thread;
	char image[64];
};

static void answer(const struct registry *registry, int client)
{
	char text[4096];

	if (read(client, text, sizeof(text)) <= 0)
		return;
	if (registry->cancel && text[0] != TLS_HANDSHAKE) {
		vitro_cancel_fire(registry->cancel);
		while (read(client, text, sizeof(text)) > 0)
			continue;
		return;
	}
	/* vitro does not wait for as long as this asks. */
	snprintf(
		text, sizeof(text),
		"HTTP/1.1 %s\r\nRetry-After: 3600\r\nContent-Length: 0\r\nConnection: close\r\n\r\n",
		registry->status);
	send(client, text, strlen(text), MSG_NOSIGNAL);
}

static void *serve(void *argument)
{
	const struct registry *registry = argument;

	for (int client; (client = accept4(registry->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
		answer(registry, client);
		close(client);
	}
	return NULL;
}

static void registry_start(struct registry *registry)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);

	registry->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	assert_int_equal(bind(registry->listener, (struct sockaddr *)&address, size), 0);
	assert_int_equal(listen(registry->listener, 8), 0);
	assert_int_equal(getsockname(registry->listener, (struct sockaddr *)&address, &size), 0);
	snprintf(registry->image, sizeof(registry->image), "127.0.0.1:%u/app",
		 ntohs(address.sin_port));
	assert_int_equal(pthread_create(&registry->thread, NULL, serve, registry), 0);
}

static void registry_stop(struct registry *registry)
{
	shutdown(registry->listener, SHUT_RDWR);
	pthread_join(registry->thread, NULL);
	close(registry->listener);
}

static int pull_with_status(struct fixture *f, const char *status)
{
	struct registry registry = { .status = status };
	int code;

	registry_start(&registry);
	code = vitro_image_pull("native", registry.image, NULL, NULL, f->err);
	registry_stop(&registry);
	return code;
}

static void overloaded_registry_is_retryable(void **state)
{
	struct fixture *f = *state;

	assert_int_equal(pull_with_status(f, "429 Too Many Requests"), VITRO_E_TRANSPORT);
	assert_true(vitro_error_is_retryable(f->err));
	assert_int_equal(pull_with_status(f, "503 Service Unavailable"), VITRO_E_TRANSPORT);
	assert_true(vitro_error_is_retryable(f->err));
	vitro_error_set(f->err, VITRO_E_TRANSPORT, "an error of the caller's own", NULL);
	assert_false(vitro_error_is_retryable(f->err));
}

static void lasting_failure_is_not_retryable(void **state)
{
	struct fixture *f = *state;

	assert_int_equal(pull_with_status(f, "404 Not Found"), VITRO_E_NO_SUCH_IMAGE);
	assert_false(vitro_error_is_retryable(f->err));
	assert_int_equal(pull_with_status(f, "400 Bad Request"), VITRO_E_TRANSPORT);
	assert_false(vitro_error_is_retryable(f->err));
}

static void start_is_cancelled_during_its_pull(void **state)
{
	struct fixture *f = *state;
	struct registry registry = { .status = "400 Bad Request", .cancel = vitro_cancel_new() };

	registry_start(&registry);
	assert_ok(f, vitro_spec_set_engine(f->spec, "native", f->err));
	assert_ok(f, vitro_spec_set_image(f->spec, registry.image, f->err));
	vitro_spec_set_cancel(f->spec, registry.cancel);
	assert_int_equal(vitro_sandbox_start(f->spec, NULL, &f->sandbox, f->err),
			 VITRO_E_CANCELLED);
	registry_stop(&registry);
	vitro_cancel_free(registry.cancel);
	assert_no_sandbox_is_left();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(overloaded_registry_is_retryable),
		TEST(lasting_failure_is_not_retryable),
		TEST(start_is_cancelled_during_its_pull),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
