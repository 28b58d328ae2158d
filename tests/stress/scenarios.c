#include "scenarios.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"

struct path {
	char text[64];
};

static struct path run_path(const struct scenario_run *r, const char *name)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%s/%s", r->name, name);
	return path;
}

static int check_allocated(struct scenario_run *r, const void *object)
{
	return object ? 0 : vitro_error_set(r->err, VITRO_E_IO, "out of memory", NULL);
}

static int take_text(struct scenario_run *r, char *text)
{
	TRY(check_allocated(r, text));
	scenario_run_record(r, text);
	free(text);
	return 0;
}

static int take_result(struct scenario_run *r, struct vitro_result *result)
{
	const struct vitro_error *copy = vitro_result_copy_error(result);
	int status = copy ? vitro_error_set(r->err, vitro_error_code(copy),
					    vitro_error_message(copy), NULL)
			  : take_text(r, vitro_result_to_json(result));

	vitro_result_free(result);
	return status;
}

static int open_file(struct scenario_run *r, const char *path, int flags)
{
	close_fd(&r->fd);
	r->fd = open(path, flags | O_CLOEXEC, 0600);
	return r->fd < 0 ? vitro_error_set(r->err, VITRO_E_IO, strerror(errno), NULL) : 0;
}

static void note_size(struct scenario_run *r, const char *name)
{
	struct stat info;
	char line[64];

	snprintf(line, sizeof(line), "%s: %lld", name,
		 lstat(run_path(r, name).text, &info) < 0 ? -1LL : (long long)info.st_size);
	scenario_run_record(r, line);
}

static int prepare(struct scenario_run *r, const char *script)
{
	const char *argv[] = { "sh", "-c", script, NULL };

	TRY(check_allocated(r, r->spec = vitro_spec_new()));
	TRY(vitro_spec_set_memory(r->spec, 256 << 20, r->err));
	TRY(check_allocated(r, r->command = vitro_command_new()));
	TRY(vitro_command_set_timeout(r->command, 300000, r->err));
	TRY(vitro_command_set_secret(r->command, "TOKEN", NULL, r->err));
	return script ? vitro_command_set_argv(r->command, argv, r->err) : 0;
}

static int run(struct scenario_run *r)
{
	struct vitro_result *result;

	TRY(prepare(r, "cat - /in/a; echo $TOKEN $COLOUR >&2; echo made >/made; exit 3"));
	TRY(vitro_spec_add_copy(r->spec, "tree", "/in", r->err));
	TRY(vitro_command_add_env_file(r->command, "env", r->err));
	TRY(vitro_command_set_input(r->command, "input\n", 6, r->err));
	TRY(vitro_command_add_copy_out(r->command, "/made", run_path(r, "made").text, r->err));
	TRY(vitro_run(r->spec, r->command, &result, r->err));
	TRY(take_result(r, result));
	note_size(r, "made");
	return 0;
}

static int pool(struct scenario_run *r)
{
	struct vitro_result *result;

	TRY(prepare(r, "test -e /mark || echo fresh $TOKEN; : >/mark"));
	TRY(vitro_pool_new(r->spec, r->command, 1, &r->pool, r->err));
	for (int i = 0; i < 2; i++) {
		TRY(vitro_pool_run(r->pool, r->command, &result, r->err));
		TRY(take_result(r, result));
	}
	return 0;
}

static int start_own_sandbox(struct scenario_run *r, const char *image)
{
	TRY(prepare(r, NULL));
	TRY(vitro_spec_set_image(r->spec, image, r->err));
	TRY(vitro_spec_set_pull(r->spec, "never", r->err));
	TRY(vitro_spec_set_name(r->spec, r->name, r->err));
	TRY(vitro_sandbox_start(r->spec, r->command, &r->sandbox, r->err));
	r->has_sandbox = true;
	return vitro_sandbox_write_file(r->sandbox, "/kept", "kept " SECRET, 19, r->err);
}

static int start(struct scenario_run *r)
{
	char *text;
	size_t size;

	TRY(start_own_sandbox(r, "host"));
	TRY(vitro_sandbox_restart(r->sandbox, 0, &r->restarted, r->err));
	TRY(vitro_sandbox_read_file(r->restarted, "/kept", 100, &text, &size, r->err));
	TRY(take_text(r, text));
	TRY(vitro_sandbox_diff(r->restarted, &text, r->err));
	TRY(take_text(r, text));
	TRY(vitro_sandbox_inspect(r->restarted, &text, r->err));
	TRY(take_text(r, text));
	TRY(vitro_sandbox_remove(r->restarted, r->err));
	r->has_sandbox = false;
	return 0;
}

static int exec(struct scenario_run *r)
{
	struct vitro_result *result;

	TRY(prepare(r, "echo out $TOKEN; echo error >&2; kill -TERM $$"));
	TRY(vitro_sandbox_open(SHARED_SANDBOX, &r->sandbox, r->err));
	TRY(vitro_sandbox_exec(r->sandbox, r->command, &result, r->err));
	return take_result(r, result);
}

static int copies(struct scenario_run *r)
{
	char *text;
	size_t size;

	TRY(vitro_sandbox_open(SHARED_SANDBOX, &r->sandbox, r->err));
	TRY(vitro_sandbox_copy_in(r->sandbox, "tree", r->name, r->err));
	TRY(open_file(r, "tree.tar", O_RDONLY));
	TRY(vitro_sandbox_unpack(r->sandbox, r->fd, run_path(r, "directory").text, r->err));
	TRY(vitro_sandbox_copy_out(r->sandbox, r->name, run_path(r, "out").text, r->err));
	note_size(r, "out/a");
	note_size(r, "out/link");
	note_size(r, "out/directory/twin");
	note_size(r, "out/directory/directory/twin");
	TRY(vitro_sandbox_read_file(r->sandbox, run_path(r, "link").text, 100, &text, &size,
				    r->err));
	return take_text(r, text);
}

static int note_whether_listed(struct scenario_run *r)
{
	AUTO_FREE char *list = NULL;

	TRY(vitro_image_list(NULL, &list, r->err));
	scenario_run_record(r, strstr(list, r->name) ? "listed" : "not listed");
	return 0;
}

static int images(struct scenario_run *r)
{
	TRY(vitro_image_import(NULL, "tree.tar", r->name, NULL, NULL, r->err));
	r->has_image = true;
	TRY(note_whether_listed(r));
	TRY(open_file(r, run_path(r, "saved.tar").text, O_WRONLY | O_CREAT));
	TRY(vitro_image_export(NULL, r->name, r->fd, r->err));
	note_size(r, "saved.tar");
	TRY(vitro_image_remove(NULL, r->name, r->err));
	r->has_image = false;
	return note_whether_listed(r);
}

static int commit(struct scenario_run *r)
{
	char *text;
	size_t size;

	TRY(start_own_sandbox(r, SMALL_IMAGE));
	TRY(vitro_sandbox_commit(r->sandbox, r->name, r->err));
	r->has_image = true;
	TRY(vitro_spec_set_image(r->spec, r->name, r->err));
	TRY(vitro_sandbox_remove(r->sandbox, r->err));
	r->has_sandbox = false;
	TRY(vitro_sandbox_start(r->spec, r->command, &r->restarted, r->err));
	r->has_sandbox = true;
	TRY(vitro_sandbox_read_file(r->restarted, "/kept", 100, &text, &size, r->err));
	return take_text(r, text);
}

/* A job that vitro failed at has a record which says so, and that is an error like any other. */
static bool receive(void *context, const char *json, bool is_earlier)
{
	struct scenario_run *r = context;

	(void)is_earlier;
	if (strstr(json, "\"vitro.error/1\"") && !strstr(json, "\"bad_input\""))
		vitro_error_set(r->err, VITRO_E_IO, json, NULL);
	else
		scenario_run_record(r, json);
	return true;
}

static int batch(struct scenario_run *r)
{
	TRY(prepare(r, NULL));
	TRY(check_allocated(r, r->schedule = vitro_schedule_new()));
	TRY(vitro_schedule_set_parallel(r->schedule, 1, r->err));
	TRY(vitro_schedule_set_results(r->schedule, run_path(r, "results").text, false, r->err));
	vitro_schedule_set_receiver(r->schedule, receive, r);
	TRY(open_file(r, "jobs", O_RDONLY));
	TRY(vitro_batch_run(r->spec, r->command, r->fd, r->schedule, r->err));
	return vitro_error_code(r->err);
}

static int repro(struct scenario_run *r)
{
	static const char report[] =
		"==7==ERROR: AddressSanitizer: heap-use-after-free on address 0x6020 at pc 0x1\n"
		"READ of size 4 at 0x6020 thread T0\n"
		"    #0 0x4011 in use /src/a.c:7:3\n\n"
		"freed by thread T0 here:\n"
		"    #0 0x4022 in drop /src/a.c:3:3\n\n"
		"SUMMARY: AddressSanitizer: heap-use-after-free /src/a.c:7:3 in use\n";
	char *json;

	TRY(prepare(r, "cat /poc >&2; kill -ABRT $$"));
	TRY(check_allocated(r, r->repro = vitro_repro_new()));
	vitro_repro_set_trust_stderr(r->repro, true);
	TRY(vitro_repro_add_expectation(r->repro, "site:use", r->err));
	TRY(vitro_repro_add_expectation(r->repro, "output:fre+d", r->err));
	TRY(vitro_repro_run(r->repro, r->spec, r->command, report, strlen(report), &json, r->err));
	return take_text(r, json);
}

static int audit(struct scenario_run *r)
{
	char *json;

	TRY(prepare(r, ". /target/install.sh"));
	TRY(check_allocated(r, r->audit = vitro_audit_new()));
	TRY(vitro_audit_set_target(r->audit, "target", "/target", r->err));
	TRY(vitro_audit_run(r->audit, r->spec, r->command, &json, r->err));
	/* A report may instead name what it could not cover, and why. */
	if (strstr(json, "out of memory") || strstr(json, strerror(ENOMEM)) ||
	    strstr(json, strerror(EMFILE))) {
		free(json);
		return check_allocated(r, NULL);
	}
	return take_text(r, json);
}

const struct scenario scenarios[SCENARIO_COUNT] = {
	{ "run", run },	      { "pool", pool },	    { "start", start },	  { "exec", exec },
	{ "copies", copies }, { "images", images }, { "commit", commit }, { "batch", batch },
	{ "repro", repro },   { "audit", audit },
};
