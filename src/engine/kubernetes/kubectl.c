#include "engine/kubernetes/kubectl.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/text/affix.h"
#include "base/text/set_text.h"
#include "host/subprocess.h"
#include "json/io.h"

#define FIRST_TIMEOUT_MS 10000
#define TIMEOUT_MS 90000
#define MAX_OUTPUT (256U << 20)
#define RETRIES 4
#define FIRST_RETRY_DELAY (200 * MILLISECOND)

#define CLUSTER_HINT "check --context and KUBECONFIG; `kubectl version` should reach the cluster"

/*
 * kubectl exits with the same status for every failure, so its message is matched. The first match
 * wins.
 */
static const struct error_pattern {
	const char *words;
	enum vitro_code code;
	enum fault fault;
	bool is_transient;
	const char *hint;
} error_patterns[] = {
	{ "exceeded quota", VITRO_E_ENGINE_UNAVAILABLE, FAULT_BUSY, false,
	  "wait for other pods to end, or lower --memory and --cpus; the network check takes one "
	  "more pod" },
	{ "status unknown for quota", VITRO_E_ENGINE_UNAVAILABLE, FAULT_BUSY, true, "" },
	{ "fulfilled on resourcequotas", VITRO_E_ENGINE_UNAVAILABLE, FAULT_BUSY, true, "" },
	{ "(TooManyRequests)", VITRO_E_ENGINE_UNAVAILABLE, FAULT_BUSY, true, "" },
	{ "error looking up service account", VITRO_E_ENGINE_UNAVAILABLE, FAULT_PLAIN, true, "" },
	{ "(AlreadyExists)", VITRO_E_NAME_TAKEN, FAULT_PLAIN, false, "" },
	{ "violates PodSecurity", VITRO_E_REFUSED, FAULT_PLAIN, false,
	  "`restricted` needs --user with a number other than 0, such as --user 1000" },
	{ "RuntimeClass \"", VITRO_E_REFUSED, FAULT_PLAIN, false,
	  "`kubectl get runtimeclasses` lists what --runtime can name" },
	{ "namespaces \"", VITRO_E_ENGINE_UNAVAILABLE, FAULT_PLAIN, false,
	  "choose an existing namespace with --namespace" },
	{ "\" cannot ", VITRO_E_ENGINE_UNAVAILABLE, FAULT_PLAIN, false, ROLE_HINT },
	{ "(Forbidden)", VITRO_E_REFUSED, FAULT_PLAIN, false, "" },
	{ " is invalid: ", VITRO_E_BAD_INPUT, FAULT_PLAIN, false, "" },
	{ "", VITRO_E_ENGINE_UNAVAILABLE, FAULT_PLAIN, false, CLUSTER_HINT },
};

static int set_from_option_or_env(char **field, const char *given, const char *variable,
				  struct vitro_error *err)
{
	return set_text(field, given ? given : program_from_env(variable, NULL), err);
}

int kubectl_open(struct kubectl *kubectl, const char *context, const char *namespace,
		 struct vitro_error *err)
{
	TRY(client_find_program("VITRO_KUBECTL", "kubectl", &kubectl->path, err));
	TRY(set_from_option_or_env(&kubectl->context, context, "VITRO_KUBE_CONTEXT", err));
	return set_from_option_or_env(&kubectl->namespace, namespace, "VITRO_KUBE_NAMESPACE", err);
}

int kubectl_pin(struct kubectl *kubectl, struct vitro_error *err)
{
	json_auto_t *config = NULL;
	const json_t *current;
	const char *namespace;

	/* Inside a pod there is no context to name, and none to switch to. */
	if ((kubectl->context && kubectl->namespace) ||
	    kubectl_call(kubectl, WORDS("config", "view", "--minify", "--output=json"), &config,
			 NULL) < 0)
		return 0;
	current = json_array_get(member(config, "contexts"), 0);
	namespace = text_at(current, "context.namespace");
	if (!kubectl->context && text_at(current, "name")[0])
		TRY(set_text(&kubectl->context, text_at(current, "name"), err));
	if (!kubectl->namespace && current)
		TRY(set_text(&kubectl->namespace, namespace[0] ? namespace : "default", err));
	return 0;
}

void kubectl_target_codec(struct wire *wire, void *object)
{
	struct kubectl *kubectl = object;

	wire_string(wire, &kubectl->context);
	wire_string(wire, &kubectl->namespace);
}

void kubectl_close(struct kubectl *kubectl)
{
	free(kubectl->path);
	free(kubectl->context);
	free(kubectl->namespace);
	*kubectl = (struct kubectl){ 0 };
}

struct kubectl_flag kubectl_timeout(const struct kubectl *kubectl, unsigned seconds)
{
	struct kubectl_flag flag;

	snprintf(flag.text, sizeof(flag.text), "--request-timeout=%us",
		 kubectl->context ? seconds : 0);
	return flag;
}

int kubectl_line(const struct kubectl *kubectl, const char *const *words, struct strlist *line)
{
	TRY(strlist_add(line, kubectl->path));
	TRY(strlist_add(line, words[0]));
	if (kubectl->context)
		TRY(strlist_take(line, format_text("--context=%s", kubectl->context)));
	if (kubectl->namespace)
		TRY(strlist_take(line, format_text("--namespace=%s", kubectl->namespace)));
	return strlist_add_all(line, words + 1);
}

/* Skips the warnings and log lines, such as "E0102 15:04:05 ...", that precede the error. */
static const char *skip_noise(const char *errors)
{
	for (const char *end; (end = strchr(errors, '\n')) && end[1]; errors = end + 1)
		if (!starts_with(errors, "Warning:") &&
		    !(strchr("EIW", errors[0]) && strspn(errors + 1, "0123456789") == 4))
			break;
	return errors;
}

static const struct error_pattern *match_error(const char *errors)
{
	const struct error_pattern *pattern = error_patterns;

	while (!strstr(errors, pattern->words))
		pattern++;
	return pattern;
}

/*
 * Matches "used: limits.memory=0,pods=0, limited: ...". Waiting would never make room for such a
 * pod.
 */
static bool is_quota_unused(const char *errors)
{
	const char *at = strstr(errors, ", used: ");
	const char *end = at ? strstr(at, ", limited: ") : NULL;

	while (end && (at = strchr(at + 1, '=')) && at < end)
		if (!starts_with(at, "=0,"))
			return false;
	return end != NULL;
}

int kubectl_report(const char *errors, struct vitro_error *err)
{
	const char *words = skip_noise(errors);
	const struct error_pattern *pattern = match_error(words);

	error_describe(err, pattern->code, 0, "kubectl: %s", words[0] ? words : "no reason given");
	error_hint(err, "%s", pattern->hint);
	if (err && !is_quota_unused(words))
		err->fault = pattern->fault;
	return error_classify(pattern->code,
			      starts_with(words, "Error from server (Forbidden)")
				      ? CLIENT_ERROR_FORBIDDEN
				      : CLIENT_ERROR_OTHER,
			      err);
}

/* For a list, `create` prints one object after another, so they are collected into a list again. */
static int parse_output(const struct buffer *output, json_t **answer, struct vitro_error *err)
{
	json_auto_t *all = json_array();
	json_error_t end;

	if (!answer || output->size == 0)
		return 0;
	for (size_t at = 0; at < output->size; at += strspn(output->data + at, " \n")) {
		if (json_array_append_new(all, json_read(output->data + at, output->size - at,
							 JSON_ALLOW_NUL | JSON_DISABLE_EOF_CHECK,
							 &end)) < 0)
			return error_set(err, VITRO_E_ENGINE_UNAVAILABLE,
					 "kubectl printed no JSON");
		at += (size_t)end.position;
	}
	*answer = json_array_size(all) == 1 ? json_incref(json_array_get(all, 0))
					    : json_pack("{sO}", "items", all);
	return *answer ? 0 : error_no_memory(err);
}

static int call_with_timeout(unsigned timeout_ms, const struct kubectl *kubectl,
			     const char *const *words, const char *input, json_t **answer,
			     struct vitro_error *err)
{
	AUTO_STRLIST struct strlist line = { 0 };

	if (kubectl_line(kubectl, words, &line) < 0)
		return error_no_memory(err);
	for (unsigned retry = 0;; retry++) {
		AUTO_SUBPROCESS_CALL struct subprocess_call call = {
			.argv = (const char *const *)line.items,
			.input = input,
			.input_size = strlen(input),
			.output_limit = MAX_OUTPUT,
			.timeout_ms = timeout_ms,
		};
		const uint64_t deadline = clock_after_ms(timeout_ms);
		const int status = subprocess_run(&call, err);
		const char *errors = buffer_text(&call.errors);

		if (status < 0 && clock_now() >= deadline)
			return with_hint(
				error_set(err, VITRO_E_ENGINE_UNAVAILABLE,
					  "the cluster did not answer `kubectl %s` within %u s",
					  words[0], timeout_ms / 1000),
				err, CLUSTER_HINT);
		if (status <= 0)
			return status < 0 ? status : parse_output(&call.output, answer, err);
		if (retry == RETRIES || !match_error(skip_noise(errors))->is_transient)
			return kubectl_report(errors, err);
		clock_sleep(FIRST_RETRY_DELAY << retry);
	}
}

/*
 * A slow first call may mean that the cluster is unreachable, or only that this machine is busy. A
 * small request with its own timeout tells which. Every first call is safe to repeat.
 */
static int call_with_input(const struct kubectl *kubectl, const char *const *words,
			   const char *input, json_t **answer, struct vitro_error *err)
{
	const uint64_t deadline = clock_after_ms(FIRST_TIMEOUT_MS);

	if (!kubectl->has_answered) {
		const int status =
			call_with_timeout(FIRST_TIMEOUT_MS, kubectl, words, input, answer, err);

		if (status == 0 || clock_now() < deadline)
			return status;
		TRY(call_with_timeout(TIMEOUT_MS, kubectl,
				      WORDS(KUBECTL_VERSION,
					    kubectl_timeout(kubectl, FIRST_TIMEOUT_MS / 1000).text),
				      "", NULL, err));
	}
	return call_with_timeout(TIMEOUT_MS, kubectl, words, input, answer, err);
}

int kubectl_call(const struct kubectl *kubectl, const char *const *words, json_t **answer,
		 struct vitro_error *err)
{
	return call_with_input(kubectl, words, "", answer, err);
}

/*
 * This avoids `apply`, which repeats the object in an annotation. The server validates it anyway.
 */
int kubectl_create(const struct kubectl *kubectl, json_t *manifest, json_t **created,
		   struct vitro_error *err)
{
	AUTO_FREE char *text = json_write(manifest, JSON_COMPACT);

	json_decref(manifest);
	if (!text)
		return error_no_memory(err);
	return call_with_input(kubectl,
			       WORDS("create", "--filename=-", "--validate=false",
				     created ? "--output=json" : "--output=name"),
			       text, created, err);
}
