/* Runs a probe: build, start, explore, copy out and report. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/call_scope.h"
#include "base/clock.h"
#include "base/secrets/mask.h"
#include "fs/transfer/fingerprint.h"
#include "sandbox/accessors/command.h"
#include "sandbox/accessors/result.h"
#include "sandbox/accessors/spec.h"
#include "workflow/build/build.h"
#include "workflow/probe/call.h"

static void probe_session_release(struct probe_session *session)
{
	struct strlist *const lists[] = {
		&session->secrets,	  &session->notes,	   &session->subcommands,
		&session->variables,	  &session->config_files,  &session->exports,
		&session->external_links, &session->matched_globs,
	};

	call_pool_free(session->pool);
	probe_session_end_sandbox(session);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		strlist_release(lists[i]);
	json_decref(session->fields);
	json_decref(session->observations);
	json_decref(session->commands);
	json_decref(session->flags);
	json_decref(session->endpoints);
	json_decref(session->unexplored);
	buffer_release(&session->help);
	target_clear(&session->target);
	close_fd(&session->journal);
	close_fd(&session->crash_log);
	directory_release(&session->directory);
	spec_progress(session->spec, NULL);
}

static int open_session(struct probe_session *session, struct vitro_error *err)
{
	const struct fingerprint_key key = { { 0, 0 } };
	const struct sandbox_config *config = spec_config(session->spec);
	const char *path;

	if (session->probe->build && (config->image || config->rootfs))
		return error_set(err, VITRO_E_USAGE, "a probe takes a build or an image, not both");
	if (!session->fields || !session->observations || !session->endpoints ||
	    !session->unexplored || !session->commands || !session->flags ||
	    collect_env_values(&session->secrets, command_secret_env(session->model)) < 0)
		return error_no_memory(err);
	TRY(directory_open(&session->directory, session->probe->out, err));
	path = session->directory.path;
	snprintf(session->name, sizeof(session->name), "probe-%016jx",
		 (uintmax_t)fingerprint_bytes(&key, 0, path, strlen(path)));
	return 0;
}

/* Earlier results are removed only at this point, so that a usage error leaves them intact. */
static int reset_output(struct probe_session *session, struct vitro_error *err)
{
	AUTO_CLOSE int output = -1;
	AUTO_CLOSE int extracted = -1;

	TRY(directory_clear(&session->directory, err));
	TRY(session->journal = directory_create(&session->directory, "observations.jsonl", err));
	TRY(session->crash_log = directory_create(&session->directory, "crash-log.txt", err));
	TRY(output = directory_make(&session->directory, DIRECTORY_OUTPUT, err));
	TRY(extracted = directory_make(&session->directory, DIRECTORY_EXTRACTED, err));
	return 0;
}

static int record_failure(struct probe_session *session, const char *status,
			  const struct vitro_error *failure, struct vitro_error *err)
{
	session->status = status;
	TRY(probe_session_unexplored(session, "the target", err, "%s", failure->message));
	TRY(probe_session_set_field(session, "message",
				    probe_session_masked_text(session, failure->message), err));
	if (failure->hint[0])
		TRY(probe_session_set_field(
			session, "hint", probe_session_masked_text(session, failure->hint), err));
	return probe_session_record(session, strcmp(status, "skipped") == 0 ? "start" : "build",
				    json_object(), err, "%s", failure->message);
}

/* A build is given no secret, but the target's own files may hold one. */
static int write_masked(const struct probe_session *session, const char *name,
			const struct buffer *text, struct vitro_error *err)
{
	AUTO(mask_release) struct mask mask = { .secrets = &session->secrets };
	AUTO_BUFFER struct buffer masked = { 0 };

	if (mask_feed(&mask, buffer_text(text), text->size, true, &masked) < 0)
		return error_no_memory(err);
	return directory_write(&session->directory, name, &masked, err);
}

static int record_build(struct probe_session *session, struct build_outcome *outcome,
			struct vitro_error *err)
{
	const struct strlist *notes = &session->target.notes;

	if (outcome->dockerfile.size > 0)
		TRY(write_masked(session, "Dockerfile", &outcome->dockerfile, err));
	if (build_has_failed(outcome) && outcome->log.size == 0 &&
	    buffer_printf(&outcome->log, "%s\n", outcome->failure.message) < 0)
		return error_no_memory(err);
	TRY(write_masked(session, "build-log.txt", &outcome->log, err));
	for (size_t i = 0; i < notes->count; i++)
		TRY(probe_session_note(session, err, "%s", notes->items[i]));
	for (size_t i = 0; i < outcome->missing_libraries.count; i++)
		TRY(probe_session_note(session, err, "the image lacks the library %s",
				       outcome->missing_libraries.items[i]));
	if (outcome->builder)
		TRY(probe_session_note(session, err, "%s built the image, outside vitro's limits",
				       outcome->builder));
	if (build_has_failed(outcome))
		return 0;
	return probe_session_record(
		session, "build", json_pack("{ss}", "file", "build-log.txt"), err, "%s %s",
		outcome->status == BUILD_REUSED ? "reused" : "built", outcome->image);
}

/* Install steps have a network, so they get none of the caller's secrets. */
static int build(struct probe_session *session, struct build_outcome *outcome,
		 struct vitro_error *err)
{
	struct vitro_build wanted = *session->probe->build;
	AUTO_COMMAND struct vitro_command *steps = vitro_command_new();
	struct vitro_error failure;
	int status;

	if (!steps)
		return error_no_memory(err);
	TRY(command_extend_env(steps, command_env(session->model), err));
	vitro_command_set_cancel(steps, command_cancel(session->model));
	wanted.results_directory = session->directory.path;
	probe_session_progress(session, "building", NULL);
	status = build_image(&wanted, NULL, session->spec, steps, outcome, &failure);
	if (status < 0 && (status == VITRO_E_USAGE || status == VITRO_E_NO_SUCH_PATH ||
			   status == VITRO_E_REFUSED || cancel_has_fired(command_cancel(steps))))
		return error_copy(err, &failure);
	if (status < 0) {
		outcome->status = BUILD_STEP_FAILED;
		outcome->failure = failure;
	}
	session->target = outcome->target;
	outcome->target = (struct target){ 0 };
	session->image = outcome->image;
	session->engine = outcome->engine;
	if (!build_has_failed(outcome))
		return 0;
	TRY(reset_output(session, err));
	TRY(record_build(session, outcome, err));
	return record_failure(session,
			      status == VITRO_E_ENGINE_UNAVAILABLE ? "skipped" : "build_failed",
			      &outcome->failure, err);
}

/*
 * A name on the image's PATH is that program. Otherwise a local project determines how its image is
 * run, and any other name is a program in the image.
 */
static int identify_target(struct probe_session *session, struct vitro_error *err)
{
	const struct vitro_probe *probe = session->probe;
	AUTO_FREE char *program = NULL;
	struct stat st;

	if (probe->target && !strchr(probe->target, '/') && probe->type.role != ROLE_LIBRARY)
		TRY(probe_session_find_program(session, probe->target, &program, err));
	if (probe->target && !program && stat(probe->target, &st) == 0 &&
	    (S_ISDIR(st.st_mode) || (probe->target[0] != '/' && strchr(probe->target, '/'))))
		return target_detect(probe->target, probe->type, &session->target, err);
	if (probe->type.role == ROLE_LIBRARY)
		return with_hint(
			error_set(err, VITRO_E_USAGE, "the image does not say which library"), err,
			"name the library's project as the target");
	session->target.type = probe->type;
	if (!probe->target)
		return 0;
	if (probe->type.role == ROLE_UNKNOWN)
		session->target.type.role = ROLE_CLI;
	return strlist_add(&session->target.command, probe->target) < 0 ? error_no_memory(err) : 0;
}

static int run_user_commands(struct probe_session *session, struct vitro_error *err)
{
	const struct vitro_probe *probe = session->probe;

	if (probe->paths.count > 0 && session->target.type.role != ROLE_WEB)
		TRY(probe_session_note_incomplete(
			session, "--path", err,
			"no path was requested, because the target is not a web application"));
	if (probe->run_count > 0 && session->target.command.count == 0)
		return probe_session_note_incomplete(
			session, "--run", err,
			"nothing was run, because the target is not a program");
	for (size_t i = 0; i < probe->run_count; i++) {
		const struct probe_call call = { .purpose = "user", .arguments = &probe->runs[i] };
		AUTO_RESULT struct vitro_result *result = NULL;

		TRY(call_run_shared(session, &call, &result, err));
	}
	return 0;
}

static int explore(struct probe_session *session, uint16_t *port, struct vitro_error *err)
{
	struct target *target = &session->target;
	const uint64_t total_ms = TIMEOUTS_IN_TOTAL * command_timeout_ms(session->model);

	session->deadline = clock_after_ms(total_ms > MIN_TOTAL_MS ? total_ms : MIN_TOTAL_MS);
	probe_session_progress(session, "exploring", NULL);
	if (target->type.role == ROLE_LIBRARY)
		return explore_library(session, err);
	if (target->command.count == 0)
		TRY(sandbox_load_config(session->sandbox, NULL, &target->command, err));
	if (target->command.count == 0)
		return with_hint(error_set(err, VITRO_E_USAGE, "the image names no program"), err,
				 "name one, as in: vitro probe --image host git");
	/* If the target's role is unknown, only running it shows whether it is a server. */
	if (target->type.role != ROLE_CLI)
		TRY(explore_web(session, target->type.role == ROLE_UNKNOWN, port, err));
	if (target->type.role == ROLE_UNKNOWN)
		target->type.role = *port ? ROLE_WEB : ROLE_CLI;
	return target->type.role == ROLE_CLI ? explore_cli(session, err) : 0;
}

static int probe_target(struct probe_session *session, struct build_outcome *outcome,
			struct vitro_error *err)
{
	const struct strlist *globs = &session->probe->globs;
	struct vitro_error failure;
	uint16_t port = 0;
	int status;

	probe_session_progress(session, "starting", NULL);
	status = probe_session_launch(session, &failure);
	if (status < 0 && status != VITRO_E_ENGINE_UNAVAILABLE)
		return error_copy(err, &failure);
	if (!session->probe->build)
		TRY(identify_target(session, err));
	TRY(reset_output(session, err));
	if (session->probe->build)
		TRY(record_build(session, outcome, err));
	if (status < 0)
		return record_failure(session, "skipped", &failure, err);
	TRY(probe_session_verify(session, err));
	TRY(explore(session, &port, err));
	call_pool_free(take_pointer(&session->pool));
	TRY(run_user_commands(session, err));
	probe_session_progress(session, "copying files out", NULL);
	if (session->sandbox)
		TRY(copy_out_output_directory(session, err));
	for (size_t i = 0; i < globs->count && session->sandbox && !session->is_cancelled; i++)
		TRY(copy_out_glob(session, globs->items[i], err));
	if (session->is_cancelled) {
		session->status = "cancelled";
		TRY(probe_session_unexplored(session, "the remaining steps", err,
					     "the probe was cancelled"));
	}
	return session->probe->keep && !session->is_cancelled
		       ? probe_session_keep(session, port, err)
		       : 0;
}

static json_t *type_to_json(struct target_type type)
{
	static const char *const roles[] = {
		[ROLE_UNKNOWN] = "unknown",
		[ROLE_CLI] = "cli",
		[ROLE_LIBRARY] = "library",
		[ROLE_WEB] = "web",
	};

	return json_string(target_type_name(type) ? target_type_name(type) : roles[type.role]);
}

static json_t *make_report(const struct probe_session *session)
{
	const struct strlist *secrets = &session->secrets;
	const bool has_run = session->calls > 0 || session->target.type.role == ROLE_WEB;
	AUTO_JSON json_t *report = json_pack(
		"{ss ss so so ss sb so so sb sO si so so so so so sO so so sO}", "schema",
		"vitro.probe/1", "status", session->status, "target_type",
		type_to_json(session->target.type), "out", json_text(session->directory.path),
		"sandbox", session->name, "kept", false, "command",
		json_masked_list(&session->target.command, secrets), "runs",
		has_run && json_object_get(session->fields, "engine") ? json_boolean(session->runs)
								      : json_null(),
		"complete", json_array_size(session->unexplored) == 0, "unexplored",
		session->unexplored, "restarts", (int)session->restarts, "notes",
		json_masked_list(&session->notes, secrets), "subcommands",
		json_masked_list(&session->subcommands, secrets), "environment",
		json_masked_list(&session->variables, secrets), "config_files",
		json_masked_list(&session->config_files, secrets), "exports",
		json_masked_list(&session->exports, secrets), "endpoints", session->endpoints,
		"external_links", json_masked_list(&session->external_links, secrets), "version",
		json_null(), "observations", session->observations);

	if (json_object_set(report, "commands", session->commands) < 0 ||
	    json_object_set(report, "flags", session->flags) < 0)
		return NULL;
	return json_object_update(report, session->fields) < 0 ? NULL : take_pointer(&report);
}

static int run_all_stages(struct probe_session *session, char **json, struct vitro_error *err)
{
	AUTO_BUILD_OUTCOME struct build_outcome outcome = { 0 };
	AUTO_BUFFER struct buffer page = { 0 };
	AUTO_JSON json_t *report = NULL;

	TRY(open_session(session, err));
	if (session->probe->build)
		TRY(build(session, &outcome, err));
	if (!build_has_failed(&outcome))
		TRY(probe_target(session, &outcome, err));
	report = make_report(session);
	if (!report || markdown_render(report, &session->help, &page) < 0)
		return error_no_memory(err);
	TRY(directory_write(&session->directory, "report.md", &page, err));
	return json_report(take_pointer(&report), json, err);
}

int vitro_probe_run(const struct vitro_probe *probe, const struct vitro_spec *spec,
		    const struct vitro_command *model, char **json, struct vitro_error *err)
{
	ENTER_SCOPE(spec_scope(spec));
	AUTO(probe_session_release)
	struct probe_session session = {
		.probe = probe,
		.spec = spec,
		.model = model,
		.directory = DIRECTORY_INIT,
		.journal = -1,
		.crash_log = -1,
		.status = "ok",
		.fields = json_object(),
		.observations = json_array(),
		.commands = json_array(),
		.flags = json_array(),
		.endpoints = json_array(),
		.unexplored = json_array(),
	};
	const int status = run_all_stages(&session, json, err);

	if (status < 0)
		mask_error(&session.secrets, err);
	return status;
}
