/* Waits for a pod, with a script in place of kubectl. */
#include "engine/kubernetes/pod_wait.h"

#include "support/temp_dir.h"

#define EVENT(type, status) \
	"{\"type\":\"" type "\",\"object\":{\"metadata\":{},\"status\":{" status "}}}"
#define CONTAINER(state) "\"containerStatuses\":[{\"name\":\"sandbox\",\"state\":" state "}]"
#define RUNNING EVENT("MODIFIED", "\"podIP\":\"10.0.0.2\"," CONTAINER("{\"running\":{}}"))

/* The script must stay alive after its output, as a watch does. */
#define WATCH_PRINTS(command) \
	"cat >kubectl <<'END'\n#!/bin/sh\n" command "\nexec sleep 600\nEND\nchmod +x kubectl"

static int wait_with(const char *script, struct vitro_error *err)
{
	const struct kubectl kubectl = { .path = (char *)"./kubectl", .has_answered = true };
	AUTO(pod_watch_release) struct pod_watch watch = POD_WATCH_INIT;

	shell(script);
	assert_ok(pod_watch_start(&watch, &kubectl, "pod", err), err);
	return pod_wait_until_running(&watch, &(struct fetch_options){ 0 }, err);
}

static void event_may_arrive_in_pieces(void **state)
{
	struct vitro_error err;

	(void)state;
	assert_ok(wait_with(WATCH_PRINTS("printf '%s\\n' '" EVENT(
				    "ADDED", "") "' '" RUNNING "' | dd bs=7 status=none"),
			    &err),
		  &err);
}

static void deleted_pod_is_worth_a_retry(void **state)
{
	struct vitro_error err;

	(void)state;
	assert_int_equal(wait_with(WATCH_PRINTS("echo '" EVENT("DELETED", "") "'"), &err),
			 VITRO_E_TRANSPORT);
	assert_true(vitro_error_is_retryable(&err));
}

static void image_that_cannot_be_pulled_is_not(void **state)
{
	static const char script[] = WATCH_PRINTS("echo '" EVENT(
		"ADDED", CONTAINER("{\"waiting\":{\"reason\":\"ErrImagePull\"}}")) "'");
	struct vitro_error err;

	(void)state;
	assert_int_equal(wait_with(script, &err), VITRO_E_NO_SUCH_IMAGE);
	assert_false(vitro_error_is_retryable(&err));
}

static void endless_line_is_an_error(void **state)
{
	struct vitro_error err;

	(void)state;
	assert_int_equal(wait_with(WATCH_PRINTS("head -c 5M /dev/zero | tr '\\0' x"), &err),
			 VITRO_E_IO);
	assert_int_equal(err.cause, EFBIG);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEMP_DIR_TEST(event_may_arrive_in_pieces),
		TEMP_DIR_TEST(deleted_pod_is_worth_a_retry),
		TEMP_DIR_TEST(image_that_cannot_be_pulled_is_not),
		TEMP_DIR_TEST(endless_line_is_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
