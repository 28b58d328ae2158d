/* Runs a probe: build, start, explore, copy out and report. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/secrets/mask.h"
#include "fs/transfer/fingerprint.h"
#include "workflow/build/build.h"
#include "workflow/probe/call.h"

static void inquiry_release(struct inquiry *inquiry)
{
	struct strlist *const lists[] = {
		&inquiry->secrets,	  &inquiry->notes,	  &inquiry->subcommands,
		&inquiry->variables,	  &inquiry->config_files, &inquiry->exports,
		&inquiry->external_links,
	};
	const struct fetching *fetching = &inquiry->spec->fetching;

	inquiry_end_sandbox(inquiry);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		strlist_release(lists[i]);
	json_decref(inquiry->fields);
	json_decref(inquiry->observations);
	json_decref(inquiry->endpoints);
	buffer_release(&inquiry->help);
	target_clear(&inquiry->target);
	close_fd(&inquiry->journal);
	close_fd(&inquiry->crash_log);
	directory_release(&inquiry->directory);
	if (fetching->progress)
		fetching->progress(fetching->context, NULL, 0, 0);
}

static int open_session(struct inquiry *inquiry, struct vitro_error *err)
{
	const struct fingerprint_key key = { { 0, 0 } };
	const struct blueprint *blueprint = &inquiry->spec->blueprint;
	const char *path;

	if (inquiry->probe->build && (blueprint->image || blueprint->rootfs))
		return error_set(err, VITRO_E_USAGE, "a probe takes a build or an image, not both");
	if (!inquiry->fields || !inquiry->observations || !inquiry->endpoints ||
	    add_values(&inquiry->secrets, &inquiry->model->secret_env) < 0)
		return error_no_memory(err);
	TRY(directory_open(&inquiry->directory, inquiry->probe->out, err));
	path = inquiry->directory.path;
	snprintf(inquiry->name, sizeof(inquiry->name), "probe-%016jx",
		 (uintmax_t)fingerprint_bytes(&key, 0, path, strlen(path)));
	return 0;
}

/* Earlier results are removed only at this point, so that a usage error leaves them intact. */
static int reset_output(struct inquiry *inquiry, struct vitro_error *err)
{
	AUTO_CLOSE int output = -1;
	AUTO_CLOSE int extracted = -1;

	TRY(directory_clear(&inquiry->directory, err));
	TRY(inquiry->journal = directory_create(&inquiry->directory, "observations.jsonl", err));
	TRY(inquiry->crash_log = directory_create(&inquiry->directory, "crash-log.txt", err));
	TRY(output = directory_make(&inquiry->directory, DIRECTORY_OUTPUT, err));
	TRY(extracted = directory_make(&inquiry->directory, DIRECTORY_EXTRACTED, err));
	return 0;
}

static int record_failure(struct inquiry *inquiry, const char *status, const struct vitro_error *failure,
		   struct vitro_error *err)
{
	inquiry->status = status;
	inquiry->is_cut = true;
	TRY(inquiry_state(inquiry, "message", inquiry_text(inquiry, failure->message), err));
	if (failure->hint[0])
		TRY(inquiry_state(inquiry, "hint", inquiry_text(inquiry, failure->hint), err));
	return inquiry_record(inquiry, strcmp(status, "skipped") == 0 ? "start" : "build",
			      json_object(), err, "%s", failure->message);
}

/* A build is given no secret, but the target's own files may hold one. */
static int write_masked(const struct inquiry *inquiry, const char *name, const struct buffer *text,
			struct vitro_error *err)
{
	AUTO(mask_release) struct mask mask = { .secrets = &inquiry->secrets };
	AUTO_BUFFER struct buffer masked = { 0 };

	if (mask_feed(&mask, buffer_text(text), text->size, true, &masked) < 0)
		return error_no_memory(err);
	return directory_write(&inquiry->directory, name, &masked, err);
}

static int record_build(struct inquiry *inquiry, struct build_outcome *outcome,
			struct vitro_error *err)
{
	const struct strlist *notes = &inquiry->target.notes;

	if (outcome->dockerfile.size > 0)
		TRY(write_masked(inquiry, "Dockerfile", &outcome->dockerfile, err));
	if (build_has_failed(outcome) && outcome->log.size == 0 &&
	    buffer_printf(&outcome->log, "%s\n", outcome->failure.message) < 0)
		return error_no_memory(err);
	TRY(write_masked(inquiry, "build-log.txt", &outcome->log, err));
	for (size_t i = 0; i < notes->count; i++)
		TRY(inquiry_note(inquiry, err, "%s", notes->items[i]));
	for (size_t i = 0; i < outcome->missing_libraries.count; i++)
		TRY(inquiry_note(inquiry, err, "the image lacks the library %s",
				 outcome->missing_libraries.items[i]));
	if (outcome->builder)
		TRY(inquiry_note(inquiry, err, "%s built the image, outside vitro's limits",
				 outcome->builder));
	if (build_has_failed(outcome))
		return 0;
	return inquiry_record(inquiry, "build", json_pack("{ss}", "file", "build-log.txt"), err,
			      "%s %s", outcome->status == BUILD_REUSED ? "reused" : "built",
			      outcome->image);
}

/* Install steps have a network, so they get none of the caller's secrets. */
static int build(struct inquiry *inquiry, struct build_outcome *outcome, struct vitro_error *err)
{
	struct vitro_build wanted = *inquiry->probe->build;
	const struct vitro_command steps = {
		.spawn = { .env = inquiry->model->spawn.env },
		.cancel = inquiry->model->cancel,
		.streams = { -1, -1, -1 },
	};
	struct vitro_error failure;
	int status;

	wanted.left_out = inquiry->directory.path;
	inquiry_tick(inquiry, "building", NULL);
	status = build_image(&wanted, NULL, inquiry->spec, &steps, outcome, &failure);
	if (status < 0 && (status == VITRO_E_USAGE || status == VITRO_E_NO_SUCH_PATH ||
			   status == VITRO_E_REFUSED || cancel_has_fired(steps.cancel))) {
		error_copy(err, &failure);
		return status;
	}
	if (status < 0) {
		outcome->status = BUILD_STEP_FAILED;
		outcome->failure = failure;
	}
	inquiry->target = outcome->target;
	outcome->target = (struct target){ 0 };
	inquiry->image = outcome->image;
	inquiry->engine = outcome->engine;
	if (!build_has_failed(outcome))
		return 0;
	TRY(reset_output(inquiry, err));
	TRY(record_build(inquiry, outcome, err));
	return record_failure(inquiry, status == VITRO_E_ENGINE_UNAVAILABLE ? "skipped" : "build_failed",
		       &outcome->failure, err);
}

/* A local project determines how its image is run. Any other name is a program in the image. */
static int identify_target(struct inquiry *inquiry, struct vitro_error *err)
{
	const struct vitro_probe *probe = inquiry->probe;
	struct stat st;

	if (probe->target && stat(probe->target, &st) == 0 &&
	    (S_ISDIR(st.st_mode) || (probe->target[0] != '/' && strchr(probe->target, '/'))))
		return target_detect(probe->target, probe->type, &inquiry->target, err);
	if (probe->type.role == ROLE_LIBRARY)
		return with_hint(
			error_set(err, VITRO_E_USAGE, "the image does not say which library"), err,
			"name the library's project as the target");
	inquiry->target.type = probe->type;
	if (!probe->target)
		return 0;
	if (probe->type.role == ROLE_UNKNOWN)
		inquiry->target.type.role = ROLE_CLI;
	return strlist_add(&inquiry->target.command, probe->target) < 0 ? error_no_memory(err) : 0;
}

static int run_user_commands(struct inquiry *inquiry, struct vitro_error *err)
{
	const struct vitro_probe *probe = inquiry->probe;

	if (probe->paths.count > 0 && inquiry->target.type.role != ROLE_WEB)
		TRY(inquiry_cut(inquiry, err,
				"no path was requested, because the target is not a web application"));
	if (probe->run_count > 0 && inquiry->target.command.count == 0)
		return inquiry_cut(inquiry, err, "nothing was run, because the target is not a program");
	for (size_t i = 0; i < probe->run_count; i++) {
		const struct call call = { .purpose = "user", .arguments = &probe->runs[i] };
		AUTO_RESULT struct vitro_result *result = NULL;

		TRY(call_run(inquiry, &call, &result, err));
	}
	return 0;
}

static int explore(struct inquiry *inquiry, uint16_t *port, struct vitro_error *err)
{
	struct target *target = &inquiry->target;
	const uint64_t total_ms = TIMEOUTS_IN_TOTAL * inquiry->model->spawn.timeout_ms;

	inquiry->deadline = clock_after_ms(total_ms > LEAST_TOTAL_MS ? total_ms : LEAST_TOTAL_MS);
	inquiry_tick(inquiry, "exploring", NULL);
	if (target->type.role == ROLE_LIBRARY)
		return explore_library(inquiry, err);
	if (target->command.count == 0)
		TRY(inquiry_image_command(inquiry, &target->command, err));
	if (target->command.count == 0)
		return with_hint(error_set(err, VITRO_E_USAGE, "the image names no program"), err,
				 "name one, as in: vitro probe --image host git");
	/* If the target's role is unknown, only running it shows whether it is a server. */
	if (target->type.role != ROLE_CLI)
		TRY(explore_web(inquiry, target->type.role == ROLE_UNKNOWN, port, err));
	if (target->type.role == ROLE_UNKNOWN)
		target->type.role = *port ? ROLE_WEB : ROLE_CLI;
	return target->type.role == ROLE_CLI ? explore_cli(inquiry, err) : 0;
}

static int probe_target(struct inquiry *inquiry, struct build_outcome *outcome, struct vitro_error *err)
{
	const struct strlist *globs = &inquiry->probe->globs;
	struct vitro_error failure;
	uint16_t port = 0;
	int status;

	inquiry_tick(inquiry, "starting", NULL);
	status = inquiry_launch(inquiry, &failure);
	if (status < 0 && status != VITRO_E_ENGINE_UNAVAILABLE) {
		error_copy(err, &failure);
		return status;
	}
	TRY(reset_output(inquiry, err));
	if (inquiry->probe->build)
		TRY(record_build(inquiry, outcome, err));
	if (status < 0)
		return record_failure(inquiry, "skipped", &failure, err);
	TRY(inquiry_verify(inquiry, err));
	TRY(explore(inquiry, &port, err));
	TRY(run_user_commands(inquiry, err));
	inquiry_tick(inquiry, "copying files out", NULL);
	if (inquiry->sandbox)
		TRY(harvest_output(inquiry, err));
	for (size_t i = 0; i < globs->count && inquiry->sandbox && !inquiry->is_cancelled; i++)
		TRY(harvest_glob(inquiry, globs->items[i], err));
	if (inquiry->is_cancelled)
		inquiry->status = "cancelled";
	return inquiry->probe->keep && !inquiry->is_cancelled ? inquiry_keep(inquiry, port, err)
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

static json_t *make_report(const struct inquiry *inquiry)
{
	const struct strlist *secrets = &inquiry->secrets;
	const bool has_run = inquiry->calls > 0 || inquiry->target.type.role == ROLE_WEB;
	AUTO_JSON json_t *report = json_pack(
		"{ss ss so so ss sb so so sb si so so so so so sO so so sO}", "schema",
		"vitro.probe/1", "status", inquiry->status, "target_type",
		type_to_json(inquiry->target.type), "out", json_text(inquiry->directory.path),
		"sandbox", inquiry->name, "kept", false, "command",
		json_masked_list(&inquiry->target.command, secrets), "runs",
		has_run && json_object_get(inquiry->fields, "engine") ? json_boolean(inquiry->runs)
								     : json_null(),
		"complete", !inquiry->is_cut && !inquiry->is_cancelled, "restarts",
		(int)inquiry->restarts, "notes", json_masked_list(&inquiry->notes, secrets),
		"subcommands", json_masked_list(&inquiry->subcommands, secrets), "environment",
		json_masked_list(&inquiry->variables, secrets), "config_files",
		json_masked_list(&inquiry->config_files, secrets), "exports",
		json_masked_list(&inquiry->exports, secrets), "endpoints", inquiry->endpoints,
		"external_links", json_masked_list(&inquiry->external_links, secrets), "version",
		json_null(), "observations", inquiry->observations);

	return json_object_update(report, inquiry->fields) < 0 ? NULL : take_pointer(&report);
}

static int run_all_stages(struct inquiry *inquiry, char **json, struct vitro_error *err)
{
	AUTO_BUILD_OUTCOME struct build_outcome outcome = { 0 };
	AUTO_BUFFER struct buffer page = { 0 };
	AUTO_JSON json_t *report = NULL;

	TRY(open_session(inquiry, err));
	TRY(inquiry->probe->build ? build(inquiry, &outcome, err) : identify_target(inquiry, err));
	if (!build_has_failed(&outcome))
		TRY(probe_target(inquiry, &outcome, err));
	report = make_report(inquiry);
	if (!report || markdown_render(report, &inquiry->help, &page) < 0)
		return error_no_memory(err);
	TRY(directory_write(&inquiry->directory, "report.md", &page, err));
	return json_report(take_pointer(&report), json, err);
}

int vitro_probe_run(const struct vitro_probe *probe, const struct vitro_spec *spec,
		    const struct vitro_command *model, char **json, struct vitro_error *err)
{
	AUTO(inquiry_release)
	struct inquiry inquiry = {
		.probe = probe,
		.spec = spec,
		.model = model,
		.directory = DIRECTORY_INIT,
		.journal = -1,
		.crash_log = -1,
		.status = "ok",
		.fields = json_object(),
		.observations = json_array(),
		.endpoints = json_array(),
	};
	const int status = run_all_stages(&inquiry, json, err);

	if (status < 0)
		mask_error(&inquiry.secrets, err);
	return status;
}
