#include "workflow/repro/options.h"

#include "fs/path.h"
#include "sandbox/accessors/spec.h"
#include "sandbox/spec/mount_policy.h"

#define MAX_RUNS 1000000

struct vitro_repro *vitro_repro_new(void)
{
	struct vitro_repro *repro = calloc(1, sizeof(*repro));

	if (repro)
		*repro = (struct vitro_repro){ .runs = 1, .linger_ms = DEFAULT_LINGER_MS };
	return repro;
}

void vitro_repro_free(struct vitro_repro *repro)
{
	if (!repro)
		return;
	for (size_t i = 0; i < repro->expectation_count; i++)
		expectation_release(&repro->expectations[i]);
	free(repro->expectations);
	free(repro->poc_path);
	free(repro->fixed_image);
	free(repro->fixed_program);
	free(repro->minimize_directory);
	free(repro);
}

int vitro_repro_set_delivery(struct vitro_repro *repro, enum vitro_delivery delivery,
			     struct vitro_error *err)
{
	if ((unsigned)delivery > VITRO_NO_INPUT)
		return error_set(err, VITRO_E_USAGE, "there is no delivery %d", (int)delivery);
	repro->delivery = delivery;
	return 0;
}

int vitro_repro_set_input_path(struct vitro_repro *repro, const char *path, struct vitro_error *err)
{
	AUTO_FREE char *clean = NULL;

	if (path[0] != '/')
		return with_hint(error_set(err, VITRO_E_USAGE, "'%s' is not absolute", path), err,
				 "it is the path of a file in the sandbox, such as /tmp/poc.png");
	clean = path_clean("/", path);
	if (!clean)
		return error_no_memory(err);
	TRY(mount_policy_check_target(clean, err));
	return set_text(&repro->poc_path, clean, err);
}

int vitro_repro_set_service(struct vitro_repro *repro, uint16_t port, struct vitro_error *err)
{
	if (port == 0)
		return error_set(err, VITRO_E_USAGE, "a service cannot be on port 0");
	repro->port = port;
	return 0;
}

int vitro_repro_set_sanitizer(struct vitro_repro *repro, const char *name, struct vitro_error *err)
{
	for (enum tool i = TOOL_ASAN; i <= TOOL_LSAN; i++)
		if (strcmp(name, tool_name(i)) == 0) {
			repro->sanitizer = i;
			return 0;
		}
	return with_hint(error_set(err, VITRO_E_USAGE, "'%s' is not a sanitizer", name), err,
			 "they are asan, ubsan, msan, tsan and lsan");
}

void vitro_repro_set_detect_leaks(struct vitro_repro *repro, bool detect)
{
	repro->detects_leaks = detect;
}

void vitro_repro_set_trust_stderr(struct vitro_repro *repro, bool trust)
{
	repro->trusts_stderr = trust;
}

int vitro_repro_set_runs(struct vitro_repro *repro, uint64_t runs, struct vitro_error *err)
{
	if (runs < 1 || runs > MAX_RUNS)
		return error_set(err, VITRO_E_USAGE, "the number of runs must be from 1 to %d",
				 MAX_RUNS);
	repro->runs = runs;
	return 0;
}

int vitro_repro_add_expectation(struct vitro_repro *repro, const char *text,
				struct vitro_error *err)
{
	struct expectation *added = ARRAY_ADD(repro->expectations, repro->expectation_count);
	const int status = added ? expectation_parse(added, text, err) : error_no_memory(err);

	if (added && status < 0) {
		expectation_release(added);
		repro->expectation_count--;
	}
	return status;
}

int vitro_repro_set_fixed_image(struct vitro_repro *repro, const char *image,
				struct vitro_error *err)
{
	TRY(check_image(image, err));
	return set_text(&repro->fixed_image, image, err);
}

int vitro_repro_set_fixed_program(struct vitro_repro *repro, const char *program,
				  struct vitro_error *err)
{
	if (!program[0])
		return error_set(err, VITRO_E_USAGE, "the fixed program's name is empty");
	return set_text(&repro->fixed_program, program, err);
}

int vitro_repro_set_linger(struct vitro_repro *repro, uint64_t ms, struct vitro_error *err)
{
	TRY(check_duration("the time to linger", ms, err));
	repro->linger_ms = ms;
	return 0;
}

int vitro_repro_set_minimize(struct vitro_repro *repro, const char *directory, uint64_t timeout_ms,
			     struct vitro_error *err)
{
	if (directory && !directory[0])
		return error_set(err, VITRO_E_USAGE, "the directory's name is empty");
	TRY(check_duration("the time to minimize", timeout_ms, err));
	repro->minimize_ms = timeout_ms;
	return set_text(&repro->minimize_directory, directory, err);
}

int repro_check(const struct vitro_repro *repro, struct vitro_error *err)
{
	const char *other = repro->delivery == VITRO_ON_STDIN	? "--stdin"
			    : repro->delivery == VITRO_NO_INPUT ? "--no-input"
								: NULL;

	if (other && repro->port)
		return error_set(err, VITRO_E_USAGE, "--service and %s exclude each other", other);
	if (repro->minimize_directory && repro->delivery == VITRO_NO_INPUT)
		return error_set(err, VITRO_E_USAGE,
				 "--minimize and --no-input exclude each other");
	if (repro->poc_path && (other || repro->port))
		return error_set(err, VITRO_E_USAGE, "--poc-mount and %s exclude each other",
				 other ? other : "--service");
	return 0;
}
