/* Starts, restarts and stops the sandbox that a target is explored in. */
#include <string.h>

#include "sandbox/accessors/command.h"
#include "sandbox/accessors/result.h"
#include "sandbox/accessors/sandbox.h"
#include "sandbox/accessors/spec.h"
#include "sandbox/files/files.h"
#include "workflow/probe/session.h"

#define OUTPUT_CHECK OUTPUT_PATH "/.vitro-check"

/* A tmpfs that the caller has mounted at the same path takes precedence. */
static int add_tmpfs(struct vitro_spec *spec, const char *path, const char *options,
		     struct vitro_error *err)
{
	const struct sandbox_config *config = spec_config(spec);

	for (size_t i = 0; i < config->tmpfs_count; i++)
		if (strcmp(config->tmpfs[i].target, path) == 0)
			return 0;
	return vitro_spec_add_tmpfs(spec, path, options, err);
}

static int adapt_spec(const struct probe_session *session, struct vitro_spec *spec,
		      struct vitro_error *err)
{
	spec_make_idle(spec);
	TRY(vitro_spec_set_name(spec, session->name, err));
	if (session->engine)
		TRY(vitro_spec_set_engine(spec, session->engine, err));
	if (session->image)
		TRY(vitro_spec_set_image(spec, session->image, err));
	if (session->image || session->restarts > 0)
		TRY(vitro_spec_set_pull(spec, "never", err));
	vitro_spec_set_read_only(spec, true);
	vitro_spec_set_tied(spec, !session->probe->keep);
	TRY(add_tmpfs(spec, "/tmp", "size=256m,noexec,nosuid", err));
	return add_tmpfs(spec, OUTPUT_PATH, "size=512m,nosuid", err);
}

bool probe_session_has_writable_mount(const struct probe_session *session)
{
	const struct sandbox_config *config = spec_config(session->spec);

	for (size_t i = 0; i < config->share_count; i++)
		if (config->shares[i].writable)
			return true;
	return false;
}

int probe_session_idle_command(const struct probe_session *session, struct vitro_command **command,
			       struct vitro_error *err)
{
	if (!(*command = vitro_command_copy(session->model)))
		return error_no_memory(err);
	return command_set_argv(*command, &(struct strlist){ 0 }, err);
}

int probe_session_scratch_spec(const struct probe_session *session, struct vitro_spec **spec,
			       struct vitro_error *err)
{
	if (!(*spec = spec_derive(session->spec)))
		return error_no_memory(err);
	TRY(adapt_spec(session, *spec, err));
	spec_unpublish(*spec);
	vitro_spec_set_tied(*spec, true);
	vitro_spec_set_progress(*spec, NULL, NULL);
	return vitro_spec_set_pull(*spec, "never", err);
}

/* If `port` is set, the target is the sandbox's main program. */
static int launch(struct probe_session *session, uint16_t port, struct vitro_error *err)
{
	static const struct strlist no_program;
	AUTO_SPEC struct vitro_spec *spec = spec_derive(session->spec);
	AUTO_COMMAND struct vitro_command *command = vitro_command_copy(session->model);

	if (!spec || !command)
		return error_no_memory(err);
	TRY(adapt_spec(session, spec, err));
	TRY(command_set_argv(command, port ? &session->target.command : &no_program, err));
	if (port)
		TRY(vitro_spec_add_wait_port(spec, port, probe_session_timeout_ms(session), err));
	TRY(vitro_sandbox_start(spec, command, &session->sandbox, err));
	session->engine = vitro_sandbox_engine(session->sandbox);
	return 0;
}

/*
 * The name is derived from the output directory, so an existing sandbox with it was kept by the
 * probe that this one replaces.
 */
int probe_session_launch(struct probe_session *session, struct vitro_error *err)
{
	AUTO_SANDBOX struct vitro_sandbox *earlier = NULL;

	if (session->probe->keep && vitro_sandbox_open(session->name, &earlier, NULL) == 0)
		TRY(vitro_sandbox_remove(earlier, err));
	return launch(session, 0, err);
}

static int record_start(struct probe_session *session, bool is_writable, struct vitro_error *err)
{
	const struct vitro_sandbox *sandbox = session->sandbox;

	TRY(probe_session_set_field(session, "engine", json_string(session->engine), err));
	TRY(probe_session_set_field(session, "image", json_text(sandbox_image(sandbox)), err));
	TRY(probe_session_set_field(session, "network",
				    json_string(network_name(sandbox_network(sandbox))), err));
	TRY(probe_session_set_field(session, "limits",
				    limits_to_json(sandbox_limits(sandbox), NULL), err));
	TRY(probe_session_set_field(session, "output_writable", json_boolean(is_writable), err));
	return probe_session_record(session, "start", json_object(), err,
				    "started %s on %s; " OUTPUT_PATH " is %s", session->name,
				    session->engine, is_writable ? "writable" : "not writable");
}

int probe_session_verify(struct probe_session *session, struct vitro_error *err)
{
	struct vitro_error failure;
	bool is_writable;

	is_writable =
		vitro_sandbox_write_file(session->sandbox, OUTPUT_CHECK, "", 0, &failure) == 0 &&
		files_remove(sandbox_control_fd(session->sandbox), OUTPUT_CHECK, &failure) == 0;
	if (!is_writable)
		TRY(probe_session_note(session, err, OUTPUT_PATH " is not writable: %s",
				       failure.message));
	TRY(record_start(session, is_writable, err));
	session->files.skips_read_only = true;
	return change_set_mark(&session->files, sandbox_control_fd(session->sandbox), err);
}

void probe_session_end_sandbox(struct probe_session *session)
{
	if (session->sandbox && session->probe->keep)
		vitro_sandbox_remove(session->sandbox, NULL);
	vitro_sandbox_free(take_pointer(&session->sandbox));
	change_set_release(&session->files);
	session->files = (struct change_set){ 0 };
}

int probe_session_restart(struct probe_session *session, struct vitro_error *err)
{
	struct vitro_error failure;
	int may;

	TRY(may = probe_session_may_restart(session, err));
	if (!may)
		return 0;
	TRY(copy_out_output_directory(session, err));
	probe_session_end_sandbox(session);
	if (launch(session, 0, &failure) == 0 && probe_session_verify(session, &failure) == 0)
		return 1;
	probe_session_end_sandbox(session);
	return probe_session_note_incomplete(session, "the remaining steps", err,
					     "the sandbox could not be started again: %s",
					     failure.message);
}

int probe_session_keep(struct probe_session *session, uint16_t port, struct vitro_error *err)
{
	struct vitro_error failure;

	/*
	 * An exec'd command ends with its caller. Only a main program keeps running and has `vitro
	 * logs`.
	 */
	if (port || !session->sandbox || !sandbox_is_connected(session->sandbox))
		probe_session_end_sandbox(session);
	if (port && launch(session, port, &failure) < 0)
		TRY(probe_session_note(session, err, "the kept sandbox has no server: %s",
				       failure.message));
	if (!session->sandbox)
		TRY(launch(session, 0, err));
	vitro_sandbox_free(take_pointer(&session->sandbox));
	return probe_session_set_field(session, "kept", json_true(), err);
}
