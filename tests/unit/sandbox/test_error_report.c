/* Which errors vitro_error_is_retryable() accepts. tests/library covers those of registries. */
#include <sys/socket.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "engine/kubernetes/kubectl.h"
#include "sandbox/accessors/command.h"
#include "sandbox/accessors/process.h"
#include "sandbox/process/process.h"
#include "sandbox/spec/spec.h"
#include "support/temp_dir.h"

#define FORBIDDEN "Error from server (Forbidden): pods \"vitro-1\" is forbidden: "
#define OVER_QUOTA FORBIDDEN "exceeded quota: q, requested: limits.memory=2Gi, used: "

static bool kubectl_error_is_retryable(const char *errors)
{
	struct vitro_error err;

	assert_true(kubectl_report(errors, &err) < 0);
	return vitro_error_is_retryable(&err);
}

static void full_cluster_is_retryable(void **state)
{
	(void)state;
	assert_true(kubectl_error_is_retryable(OVER_QUOTA
					       "limits.memory=3Gi, limited: limits.memory=4Gi"));
	assert_true(kubectl_error_is_retryable("Error from server (TooManyRequests): slow down"));
}

static void cluster_that_will_never_take_the_pod_is_not(void **state)
{
	(void)state;
	assert_false(kubectl_error_is_retryable(OVER_QUOTA
						"limits.memory=0, limited: limits.memory=1Gi"));
	assert_false(kubectl_error_is_retryable(FORBIDDEN "violates PodSecurity \"restricted\""));
}

/* The bridge reports a lost pod from another process. */
static bool answer_is_retryable(enum fault fault)
{
	const struct vitro_error sent = { .code = VITRO_E_TRANSPORT, .fault = fault };
	AUTO_REQUEST struct request request = REQUEST_INIT;
	AUTO_CLOSE int far = -1;
	struct vitro_error err;

	assert_int_equal(make_socket_pair(SOCK_STREAM, &request.request_fd, &far), 0);
	answer_send(far, -1, NULL, NULL, &sent);
	assert_int_equal(request_answer(&request, NULL, NULL, NEVER, &err), VITRO_E_TRANSPORT);
	return vitro_error_is_retryable(&err);
}

static void lost_pod_is_retryable_unless_its_workload_was_the_cause(void **state)
{
	(void)state;
	assert_true(answer_is_retryable(FAULT_LOST));
	assert_false(answer_is_retryable(FAULT_OOM));
	assert_false(answer_is_retryable(FAULT_PLAIN));
}

static void sandbox_lost_before_its_program_is_retryable(void **state)
{
	AUTO_SPEC struct vitro_spec *spec = vitro_spec_new();
	AUTO_COMMAND struct vitro_command *command = vitro_command_new();
	AUTO_PROCESS struct vitro_process *process = NULL;
	struct vitro_error err;

	(void)state;
	assert_int_equal(setenv("VITRO_HOME", "home", 1), 0);
	assert_int_equal(vitro_spec_set_engine(spec, "local", &err), 0);
	assert_int_equal(vitro_command_set_argv(command, WORDS("true"), &err), 0);
	assert_int_equal(process_create_sandbox(spec, &spec->fetch, command, -1, &process, &err),
			 0);
	assert_int_equal(shutdown(process_control_fd(process), SHUT_RDWR), 0);
	assert_int_equal(process_start(process, &err), VITRO_E_TRANSPORT);
	assert_true(vitro_error_is_retryable(&err));
}

static void reused_error_forgets_that_it_was_retryable(void **state)
{
	struct vitro_error err = { .fault = FAULT_BUSY,
				   .client_error = CLIENT_ERROR_REGISTRY_FAULT };
	uint64_t size;

	(void)state;
	assert_int_equal(vitro_size_parse("many", &size, &err), VITRO_E_USAGE);
	assert_false(vitro_error_is_retryable(&err));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(full_cluster_is_retryable),
		cmocka_unit_test(cluster_that_will_never_take_the_pod_is_not),
		cmocka_unit_test(lost_pod_is_retryable_unless_its_workload_was_the_cause),
		TEMP_DIR_TEST(sandbox_lost_before_its_program_is_retryable),
		cmocka_unit_test(reused_error_forgets_that_it_was_retryable),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
