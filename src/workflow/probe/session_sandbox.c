/* Starts, restarts and stops the sandbox that a target is explored in. */
#include <string.h>

#include "sandbox/files/files.h"
#include "sandbox/process/result.h"
#include "sandbox/store/handle.h"
#include "workflow/probe/session.h"

#define OUTPUT_CHECK OUTPUT_PATH "/.vitro-check"

/* The spec owns only its sandbox config and borrows the rest. */
static void release_spec(struct vitro_spec *spec)
{
	wire_free(sandbox_config_codec, &spec->config);
}

/* A tmpfs that the caller has mounted at the same path takes precedence. */
static int add_tmpfs(struct vitro_spec *spec, const char *path, const char *options,
		     struct vitro_error *err)
{
	for (size_t i = 0; i < spec->config.tmpfs_count; i++)
		if (strcmp(spec->config.tmpfs[i].target, path) == 0)
			return 0;
	return vitro_spec_add_tmpfs(spec, path, options, err);
}

static int make_spec(struct probe_session *session, struct vitro_spec *spec,
		     struct vitro_error *err)
{
	*spec = *session->spec;
	spec->config = (struct sandbox_config){ 0 };
	spec->name = session->name;
	spec->image_command = false;
	spec->wait_port_count = 0;
	if (wire_copy(sandbox_config_codec, &spec->config, &session->spec->config) < 0)
		return error_no_memory(err);
	if (session->engine)
		TRY(vitro_spec_set_engine(spec, session->engine, err));
	if (session->image)
		TRY(vitro_spec_set_image(spec, session->image, err));
	if (session->image || session->restarts > 0)
		spec->fetch.policy = PULL_NEVER;
	vitro_spec_set_read_only(spec, true);
	vitro_spec_set_tied(spec, !session->probe->keep);
	TRY(add_tmpfs(spec, "/tmp", "size=256m,noexec,nosuid", err));
	return add_tmpfs(spec, OUTPUT_PATH, "size=512m,nosuid", err);
}

/* If `port` is set, the target is the sandbox's main program. */
static int launch(struct probe_session *session, uint16_t port, struct vitro_error *err)
{
	AUTO(release_spec) struct vitro_spec spec = { 0 };
	struct wait_port wait = { port, probe_session_timeout_ms(session) };
	struct vitro_command command = *session->model;

	TRY(make_spec(session, &spec, err));
	command.spawn.argv = port ? session->target.command : (struct strlist){ 0 };
	spec.wait_ports = &wait;
	spec.wait_port_count = port > 0;
	TRY(vitro_sandbox_start(&spec, &command, &session->sandbox, err));
	session->engine = session->sandbox->record.engine->name;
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
	const struct sandbox_record *record = &session->sandbox->record;

	TRY(probe_session_set_field(session, "engine", json_string(session->engine), err));
	TRY(probe_session_set_field(session, "image", json_text(record->image), err));
	TRY(probe_session_set_field(session, "network", json_string(network_name(record->network)),
				    err));
	TRY(probe_session_set_field(session, "limits", limits_to_json(record->limits, NULL), err));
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
		files_remove(session->sandbox->control_fd, OUTPUT_CHECK, &failure) == 0;
	if (!is_writable)
		TRY(probe_session_note(session, err, OUTPUT_PATH " is not writable: %s",
				       failure.message));
	TRY(record_start(session, is_writable, err));
	session->files.skips_read_only = true;
	return change_set_mark(&session->files, session->sandbox->control_fd, err);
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
	return probe_session_note_incomplete(
		session, err, "the sandbox could not be started again: %s", failure.message);
}

int probe_session_keep(struct probe_session *session, uint16_t port, struct vitro_error *err)
{
	struct vitro_error failure;

	/*
	 * An exec'd command ends with its caller. Only a main program keeps running and has `vitro
	 * logs`.
	 */
	if (port || !session->sandbox || !control_is_open(session->sandbox->control_fd))
		probe_session_end_sandbox(session);
	if (port && launch(session, port, &failure) < 0)
		TRY(probe_session_note(session, err, "the kept sandbox has no server: %s",
				       failure.message));
	if (!session->sandbox)
		TRY(launch(session, 0, err));
	vitro_sandbox_free(take_pointer(&session->sandbox));
	return probe_session_set_field(session, "kept", json_true(), err);
}

int probe_session_control(const struct probe_session *session)
{
	return session->sandbox->control_fd;
}

const char *probe_session_workdir(const struct probe_session *session)
{
	const json_t *workdir = json_object_get(session->sandbox->record.document, "workdir");

	return json_is_string(workdir) ? json_string_value(workdir) : "/";
}

int probe_session_image_command(const struct probe_session *session, struct strlist *argv,
				struct vitro_error *err)
{
	AUTO_START_SETTINGS struct start_settings startup = { 0 };

	TRY(start_settings_load_without_secrets(&startup, session->sandbox->dir, err));
	return strlist_extend(argv, &startup.image_argv) < 0 ? error_no_memory(err) : 0;
}
