#include "workflow/repro/control.h"

#include <fcntl.h>

#include "fs/walk.h"
#include "sandbox/accessors/spec.h"
#include "workflow/repro/service.h"

/* Larger mounts would take too long to copy for every crash. */
#define MAX_COPIED_BYTES (UINT64_C(256) << 20)
#define MAX_COPIED_FILES 10000

struct copy_size {
	uint64_t bytes;
	uint64_t files;
};

/* A socket or a device would not work as a copy. */
static bool count_file(struct copy_size *size, const struct stat *st)
{
	size->bytes += S_ISREG(st->st_mode) ? (uint64_t)st->st_size : 0;
	return (S_ISREG(st->st_mode) || S_ISDIR(st->st_mode) || S_ISLNK(st->st_mode)) &&
	       size->bytes <= MAX_COPIED_BYTES && ++size->files <= MAX_COPIED_FILES;
}

static bool can_copy(const char *path, struct copy_size *size)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	struct stat st;
	int status;

	if (lstat(path, &st) < 0 || !count_file(size, &st))
		return false;
	if (!S_ISDIR(st.st_mode))
		return S_ISREG(st.st_mode);
	if (walk_start(&walk, AT_FDCWD, path) < 0)
		return false;
	while ((status = walk_next(&walk, &entry)) > 0)
		if (entry.event == WALK_UNREADABLE ||
		    (entry.event == WALK_ENTRY && !count_file(size, &entry.st)))
			return false;
	return status == 0;
}

static bool has_mounts_to_copy(const struct sandbox_config *config)
{
	struct copy_size size = { 0 };

	for (size_t i = 0; i < config->share_count; i++)
		if (config->shares[i].writable && !can_copy(config->shares[i].source, &size))
			return false;
	return size.files > 0;
}

static int run_trial(struct repro_target *control, struct slice input, struct trial *trial,
		     struct vitro_error *err)
{
	AUTO_TRIAL struct trial earlier_death = { 0 };
	const int status = control->repro->port
				   ? service_exchange(control, input, trial, &earlier_death, err)
				   : trial_run(control, input, trial, err);

	service_stop(control);
	return status;
}

/* The user asked for one run, so a second one should not write to their files again. */
static int run_trial_on_copies(struct repro_target control, struct slice input, struct trial *trial,
			       struct vitro_error *err)
{
	AUTO_SPEC struct vitro_spec *spec = spec_derive(control.spec);
	int status;

	if (!spec)
		return error_no_memory(err);
	vitro_spec_set_progress(spec, NULL, NULL);
	TRY(vitro_spec_set_pull(spec, "never", err));
	TRY(spec_copy_writable_mounts(spec, err));
	TRY(vitro_pool_new(spec, control.command, 0, &control.pool, err));
	status = pool_prime(control.pool, err);
	if (status == 0)
		status = run_trial(&control, input, trial, err);
	vitro_pool_free(control.pool);
	return status;
}

/* A control server replaces the usual one, which would hold the port without a network. */
int control_run(struct repro_target *target, struct slice input, struct verdict *verdict,
		struct vitro_error *err)
{
	AUTO_TRIAL struct trial trial = { 0 };
	struct repro_target control;

	service_stop(target);
	control = *target;
	control.control =
		verdict->candidate.may_be_caught ? CONTROL_JVM_HANDLER : CONTROL_BACKTRACES;
	control.linger_ms = target->repro->linger_ms;
	/* A copy fails where its destination is read-only, or --disk is too small for it. */
	if (!has_mounts_to_copy(spec_config(target->spec)) ||
	    run_trial_on_copies(control, input, &trial, &(struct vitro_error){ 0 }) < 0) {
		trial_release(&trial);
		TRY(run_trial(&control, input, &trial, err));
	}
	return verdict_apply_control(verdict, &trial, input) < 0 ? error_no_memory(err) : 0;
}
