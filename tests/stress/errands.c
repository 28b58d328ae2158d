#include "errands.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"

struct path {
	char text[64];
};

static struct path own(const struct outing *o, const char *name)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%s/%s", o->name, name);
	return path;
}

static int got(struct outing *o, const void *object)
{
	return object ? 0 : vitro_error_set(o->err, VITRO_E_IO, "out of memory", NULL);
}

static int take_text(struct outing *o, char *text)
{
	TRY(got(o, text));
	outing_note(o, text);
	free(text);
	return 0;
}

static int take_result(struct outing *o, struct vitro_result *result)
{
	const struct vitro_error *copy = vitro_result_copy_error(result);
	int status = copy ? vitro_error_set(o->err, vitro_error_code(copy),
					    vitro_error_message(copy), NULL)
			  : take_text(o, vitro_result_to_json(result));

	vitro_result_free(result);
	return status;
}

static int open_file(struct outing *o, const char *path, int flags)
{
	close_fd(&o->fd);
	o->fd = open(path, flags | O_CLOEXEC, 0600);
	return o->fd < 0 ? vitro_error_set(o->err, VITRO_E_IO, strerror(errno), NULL) : 0;
}

static void note_size(struct outing *o, const char *name)
{
	struct stat info;
	char line[64];

	snprintf(line, sizeof(line), "%s: %lld", name,
		 lstat(own(o, name).text, &info) < 0 ? -1LL : (long long)info.st_size);
	outing_note(o, line);
}

static int prepare(struct outing *o, const char *script)
{
	const char *argv[] = { "sh", "-c", script, NULL };

	TRY(got(o, o->spec = vitro_spec_new()));
	TRY(vitro_spec_set_memory(o->spec, 256 << 20, o->err));
	TRY(got(o, o->command = vitro_command_new()));
	TRY(vitro_command_set_timeout(o->command, 300000, o->err));
	TRY(vitro_command_set_secret(o->command, "TOKEN", NULL, o->err));
	return script ? vitro_command_set_argv(o->command, argv, o->err) : 0;
}

static int run(struct outing *o)
{
	struct vitro_result *result;

	TRY(prepare(o, "cat - /in/a; echo $TOKEN $COLOUR >&2; echo made >/made; exit 3"));
	TRY(vitro_spec_add_copy(o->spec, "tree", "/in", o->err));
	TRY(vitro_command_add_env_file(o->command, "env", o->err));
	TRY(vitro_command_set_input(o->command, "input\n", 6, o->err));
	TRY(vitro_command_add_copy_out(o->command, "/made", own(o, "made").text, o->err));
	TRY(vitro_run(o->spec, o->command, &result, o->err));
	TRY(take_result(o, result));
	note_size(o, "made");
	return 0;
}

static int pool(struct outing *o)
{
	struct vitro_result *result;

	TRY(prepare(o, "test -e /mark || echo fresh $TOKEN; : >/mark"));
	TRY(vitro_pool_new(o->spec, o->command, 1, &o->pool, o->err));
	for (int i = 0; i < 2; i++) {
		TRY(vitro_pool_run(o->pool, o->command, &result, o->err));
		TRY(take_result(o, result));
	}
	return 0;
}

static int start_own_sandbox(struct outing *o, const char *image)
{
	TRY(prepare(o, NULL));
	TRY(vitro_spec_set_image(o->spec, image, o->err));
	TRY(vitro_spec_set_pull(o->spec, "never", o->err));
	TRY(vitro_spec_set_name(o->spec, o->name, o->err));
	TRY(vitro_sandbox_start(o->spec, o->command, &o->sandbox, o->err));
	o->has_sandbox = true;
	return vitro_sandbox_write_file(o->sandbox, "/kept", "kept " SECRET, 19, o->err);
}

static int start(struct outing *o)
{
	char *text;
	size_t size;

	TRY(start_own_sandbox(o, "host"));
	TRY(vitro_sandbox_restart(o->sandbox, 0, &o->restarted, o->err));
	TRY(vitro_sandbox_read_file(o->restarted, "/kept", 100, &text, &size, o->err));
	TRY(take_text(o, text));
	TRY(vitro_sandbox_diff(o->restarted, &text, o->err));
	TRY(take_text(o, text));
	TRY(vitro_sandbox_inspect(o->restarted, &text, o->err));
	TRY(take_text(o, text));
	TRY(vitro_sandbox_remove(o->restarted, o->err));
	o->has_sandbox = false;
	return 0;
}

static int exec(struct outing *o)
{
	struct vitro_result *result;

	TRY(prepare(o, "echo out $TOKEN; echo error >&2; kill -TERM $$"));
	TRY(vitro_sandbox_open(SHARED_SANDBOX, &o->sandbox, o->err));
	TRY(vitro_sandbox_exec(o->sandbox, o->command, &result, o->err));
	return take_result(o, result);
}

static int copies(struct outing *o)
{
	char *text;
	size_t size;

	TRY(vitro_sandbox_open(SHARED_SANDBOX, &o->sandbox, o->err));
	TRY(vitro_sandbox_copy_in(o->sandbox, "tree", o->name, o->err));
	TRY(open_file(o, "tree.tar", O_RDONLY));
	TRY(vitro_sandbox_unpack(o->sandbox, o->fd, own(o, "folder").text, o->err));
	TRY(vitro_sandbox_copy_out(o->sandbox, o->name, own(o, "out").text, o->err));
	note_size(o, "out/a");
	note_size(o, "out/link");
	note_size(o, "out/directory/twin");
	note_size(o, "out/directory/directory/twin");
	TRY(vitro_sandbox_read_file(o->sandbox, own(o, "link").text, 100, &text, &size, o->err));
	return take_text(o, text);
}

static int note_whether_listed(struct outing *o)
{
	AUTO_FREE char *list = NULL;

	TRY(vitro_image_list(NULL, &list, o->err));
	outing_note(o, strstr(list, o->name) ? "listed" : "not listed");
	return 0;
}

static int images(struct outing *o)
{
	TRY(vitro_image_import(NULL, "tree.tar", o->name, NULL, NULL, o->err));
	o->has_image = true;
	TRY(note_whether_listed(o));
	TRY(open_file(o, own(o, "saved.tar").text, O_WRONLY | O_CREAT));
	TRY(vitro_image_export(NULL, o->name, o->fd, o->err));
	note_size(o, "saved.tar");
	TRY(vitro_image_remove(NULL, o->name, o->err));
	o->has_image = false;
	return note_whether_listed(o);
}

static int commit(struct outing *o)
{
	char *text;
	size_t size;

	TRY(start_own_sandbox(o, SMALL_IMAGE));
	TRY(vitro_sandbox_commit(o->sandbox, o->name, o->err));
	o->has_image = true;
	TRY(vitro_spec_set_image(o->spec, o->name, o->err));
	TRY(vitro_sandbox_remove(o->sandbox, o->err));
	o->has_sandbox = false;
	TRY(vitro_sandbox_start(o->spec, o->command, &o->restarted, o->err));
	o->has_sandbox = true;
	TRY(vitro_sandbox_read_file(o->restarted, "/kept", 100, &text, &size, o->err));
	return take_text(o, text);
}

/* A job that vitro failed at has a record which says so, and that is an error like any other. */
static bool receive(void *context, const char *json, bool is_earlier)
{
	struct outing *o = context;

	(void)is_earlier;
	if (strstr(json, "\"vitro.error/1\"") && !strstr(json, "\"bad_input\""))
		vitro_error_set(o->err, VITRO_E_IO, json, NULL);
	else
		outing_note(o, json);
	return true;
}

static int batch(struct outing *o)
{
	TRY(prepare(o, NULL));
	TRY(got(o, o->schedule = vitro_schedule_new()));
	TRY(vitro_schedule_set_parallel(o->schedule, 1, o->err));
	TRY(vitro_schedule_set_results(o->schedule, own(o, "results").text, false, o->err));
	vitro_schedule_set_receiver(o->schedule, receive, o);
	TRY(open_file(o, "jobs", O_RDONLY));
	TRY(vitro_batch_run(o->spec, o->command, o->fd, o->schedule, o->err));
	return vitro_error_code(o->err);
}

static int repro(struct outing *o)
{
	static const char report[] =
		"==7==ERROR: AddressSanitizer: heap-use-after-free on address 0x6020 at pc 0x1\n"
		"READ of size 4 at 0x6020 thread T0\n"
		"    #0 0x4011 in use /src/a.c:7:3\n\n"
		"freed by thread T0 here:\n"
		"    #0 0x4022 in drop /src/a.c:3:3\n\n"
		"SUMMARY: AddressSanitizer: heap-use-after-free /src/a.c:7:3 in use\n";
	char *json;

	TRY(prepare(o, "cat /poc >&2; kill -ABRT $$"));
	TRY(got(o, o->repro = vitro_repro_new()));
	vitro_repro_set_trust_stderr(o->repro, true);
	TRY(vitro_repro_add_expectation(o->repro, "site:use", o->err));
	TRY(vitro_repro_add_expectation(o->repro, "output:fre+d", o->err));
	TRY(vitro_repro_run(o->repro, o->spec, o->command, report, strlen(report), &json, o->err));
	return take_text(o, json);
}

static int audit(struct outing *o)
{
	char *json;

	TRY(prepare(o, ". /target/install.sh"));
	TRY(got(o, o->audit = vitro_audit_new()));
	TRY(vitro_audit_set_target(o->audit, "target", "/target", o->err));
	TRY(vitro_audit_run(o->audit, o->spec, o->command, &json, o->err));
	/* A report may instead name what it could not cover, and why. */
	if (strstr(json, "out of memory") || strstr(json, strerror(ENOMEM)) ||
	    strstr(json, strerror(EMFILE))) {
		free(json);
		return got(o, NULL);
	}
	return take_text(o, json);
}

const struct errand errands[ERRAND_COUNT] = {
	{ "run", run },	      { "pool", pool },	    { "start", start },	  { "exec", exec },
	{ "copies", copies }, { "images", images }, { "commit", commit }, { "batch", batch },
	{ "repro", repro },   { "audit", audit },
};
