/* Carries out a plan, records it, and finishes what an earlier apply left when it was killed. */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/random.h>

#include "base/clock.h"
#include "fs/path.h"
#include "sandbox/snapshot/rollback.h"
#include "workflow/project/host_file.h"
#include "workflow/project/plan.h"
#include "json/text.h"

/* A file that the host is writing is planned again this often, with a growing pause. */
#define MAX_ATTEMPTS 6
#define RETRY_PAUSE (10 * MILLISECOND)

#define EDITED_MEANWHILE "the host keeps changing it"
#define SAVED_BESIDE \
	"the host changed it during an apply; compare it with the vitro-saved file beside it"

struct applier {
	struct vitro_changes *changes;
	bool is_dry_run;
	int root;
	struct strlist applied; /* over all attempts */
	json_t *held_back;
	json_t *conflicts;
	json_t *branches;
	const char *branch; /* that has the HEAD of the project's own repository */
};

/* The record's files are the plan's steps, and borrow their paths. */
struct writer {
	struct applier *applier;
	struct plan *plan;
	struct applied_record record;
	int marks;
};

static void applier_release(struct applier *applier)
{
	/* Closing is not enough: another thread's child may hold a copy of the descriptor. */
	if (applier->root >= 0)
		flock(applier->root, LOCK_UN);
	close_fd(&applier->root);
	strlist_release(&applier->applied);
	json_decref(applier->held_back);
	json_decref(applier->conflicts);
	json_decref(applier->branches);
}

static int note(const struct applier *applier, json_t *list, const char *path, const char *reason,
		struct vitro_error *err)
{
	json_t *row =
		json_pack("{so ss}", "path", json_masked_text(path, &applier->changes->secrets),
			  "reason", reason);

	return json_array_append_new(list, row) < 0 ? error_no_memory(err) : 0;
}

static int cannot_write(const struct applier *applier, const char *path, struct vitro_error *err)
{
	return with_hint(error_from_errno(err, "cannot write %.600s in %s", path,
					  applier->changes->project.source),
			 err, "some files may have been applied; apply again to finish");
}

static bool has_result(int root, const struct applied_record *record, size_t index)
{
	const struct applied_file *file = &record->files[index];
	HOST_FILE(host);

	return host_file_read(root, file->host_path, &host) == 0 &&
	       is_same_id(version_identify(&record->key, &host.version), file->after);
}

/* Removes the directories that became empty, and closes the record. */
static int close_record(int root, int marks, const struct applied_record *record,
			struct vitro_error *err)
{
	for (size_t i = 0; i < record->count; i++)
		if (record->files[i].before.mode && !record->files[i].after.mode)
			host_remove_empty_parents(root, record->files[i].host_path);
	return applied_record_mark(marks, record, record->count, err);
}

static int recover(struct applier *applier, const struct applied_record *record,
		   struct vitro_error *err)
{
	AUTO_CLOSE int marks = applied_record_open(applier->changes->sandbox_dir, record, err);

	TRY(marks);
	for (size_t i = 0; i < record->count; i++) {
		const char *path = record->files[i].host_path;
		const int outcome =
			record->files[i].is_done ? 0 : host_file_recover(applier->root, record, i);

		if (outcome < 0)
			return cannot_write(applier, path, err);
		if (outcome == HOST_SAVED)
			TRY(note(applier, applier->conflicts, path, SAVED_BESIDE, err));
	}
	for (size_t i = 0; i < record->count; i++) {
		const struct applied_file *file = &record->files[i];

		if (!file->is_done && has_result(applier->root, record, i) &&
		    (!file->source || has_result(applier->root, record, file->source - 1)))
			TRY(applied_record_mark(marks, record, i, err));
	}
	return close_record(applier->root, marks, record, err);
}

static int load_and_recover(struct applier *applier, struct applied *applied,
			    struct vitro_error *err)
{
	const int dir = applier->changes->sandbox_dir;
	const struct applied_record *last;

	TRY(applied_load(dir, applied, err));
	last = applied->record_count ? &applied->records[applied->record_count - 1] : NULL;
	if (!last || last->is_closed || applier->is_dry_run)
		return 0;
	TRY(recover(applier, last, err));
	applied_release(applied);
	return applied_load(dir, applied, err);
}

static void writer_release(struct writer *writer)
{
	free(writer->record.files);
	close_fd(&writer->marks);
}

static int begin_record(struct writer *writer, struct vitro_error *err)
{
	const struct plan *plan = writer->plan;
	struct applied_record *record = &writer->record;
	const int dir = plan->changes->sandbox_dir;

	if (getentropy(&record->token, sizeof(record->token)) < 0)
		return error_from_errno(err, "cannot get random bytes");
	if (!(record->files = calloc(plan->count + 1, sizeof(*record->files))))
		return error_no_memory(err);
	record->key = plan->key;
	record->count = plan->count;
	for (size_t i = 0; i < plan->count; i++) {
		const struct step *step = &plan->steps[i];

		/* No file has the `after` of a step that is held back, so it is never marked. */
		record->files[i] = (struct applied_file){ .path = (char *)step->path,
							  .host_path = (char *)step->host_path,
							  .after.mode = S_IFDIR };
		if (step->hold)
			continue;
		record->files[i].version = step->new;
		record->files[i].before = step->before;
		record->files[i].after = version_identify(&plan->key, &step->result);
		record->files[i].source =
			step->source ? (uint32_t)(step->source - plan->steps) + 1 : 0;
	}
	if (dir >= 0)
		TRY(writer->marks = applied_record_create(dir, record, err));
	return 0;
}

/* Returns 1, with the step's conflict set, if the host has changed the file since the plan. */
static int replace(struct writer *writer, struct step *step, struct vitro_error *err)
{
	struct applier *applier = writer->applier;
	const size_t index = (size_t)(step - writer->plan->steps);
	int outcome;

	if (!step->writes)
		return 0;
	/* A merged file is the only copy of the host's edits, so it must survive a crash. */
	outcome = host_file_replace(applier->root, &writer->record, index, &step->result,
				    step->merged != NULL);
	if (outcome < 0)
		return cannot_write(applier, step->host_path, err);
	if (outcome == HOST_DONE)
		return strlist_add(&applier->applied, step->host_path) < 0 ? error_no_memory(err)
									   : 0;
	step->conflict = outcome == HOST_SAVED ? SAVED_BESIDE : EDITED_MEANWHILE;
	writer->plan->is_busy = outcome == HOST_EDITED;
	return 1;
}

static int mark(const struct writer *writer, const struct step *step, struct vitro_error *err)
{
	return applied_record_mark(writer->marks, &writer->record,
				   (size_t)(step - writer->plan->steps), err);
}

static int take_step(struct writer *writer, struct step *step, struct vitro_error *err)
{
	int status = replace(writer, step, err);

	if (status == 0 && step->source)
		status = replace(writer, step->source, err);
	if (status == 0 && step->source)
		status = mark(writer, step->source, err);
	return status ? status : mark(writer, step, err);
}

enum phase { CLEARING, WRITING, DELETING, IGNORE_FILES, PHASE_COUNT };

/* The ignore rules change last, so that an apply that was killed resumes with the same files. */
static enum phase phase_of(const struct step *step)
{
	if (step->is_in_the_way)
		return CLEARING;
	if (strcmp(path_last_name(step->host_path), ".gitignore") == 0)
		return IGNORE_FILES;
	return step->result.mode ? WRITING : DELETING;
}

static int write_plan(struct applier *applier, struct plan *plan, size_t number,
		      struct vitro_error *err)
{
	AUTO(writer_release)
	struct writer writer = { applier, plan, { .number = number }, -1 };
	int status = begin_record(&writer, err);

	for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
		for (struct step *step = plan->steps; !status && step < plan->steps + plan->count;
		     step++)
			if (!step->hold && !step->is_source && phase_of(step) == phase)
				status = take_step(&writer, step, err);
	return status < 0 ? status : close_record(applier->root, writer.marks, &writer.record, err);
}

static int report_plan(struct applier *applier, const struct plan *plan, struct vitro_error *err)
{
	const struct step *end = plan->steps + plan->count;

	for (const struct step *step = plan->steps; step < end; step++) {
		if (step->hold)
			TRY(note(applier, applier->held_back, step->path, step->hold, err));
		if (step->conflict)
			TRY(note(applier, applier->conflicts, step->host_path, step->conflict,
				 err));
	}
	if (!applier->is_dry_run || json_array_size(applier->conflicts) > 0)
		return 0;
	for (const struct step *step = plan->steps; step < end; step++)
		if (step->writes && strlist_add(&applier->applied, step->host_path) < 0)
			return error_no_memory(err);
	return 0;
}

static bool has_work(const struct plan *plan)
{
	bool has_step = false;

	for (size_t i = 0; i < plan->count; i++) {
		if (plan->steps[i].conflict)
			return false;
		has_step |= !plan->steps[i].hold;
	}
	return has_step;
}

/* Returns 1 if another attempt may do better. */
static int attempt(struct applier *applier, bool is_last, struct vitro_error *err)
{
	AUTO_APPLIED struct applied applied = { 0 };
	AUTO(plan_release)
	struct plan plan = { .changes = applier->changes, .root = applier->root };

	TRY(load_and_recover(applier, &applied, err));
	if (json_array_size(applier->conflicts) > 0)
		return 0;
	TRY(plan_make(&plan, &applied, err));
	if (!applier->is_dry_run && has_work(&plan))
		TRY(write_plan(applier, &plan, applied.next_number, err));
	return plan.is_busy && !is_last ? 1 : report_plan(applier, &plan, err);
}

static int report_commits(struct applier *applier, const struct fetched_repository *repository,
			  struct vitro_error *err)
{
	const struct strlist *secrets = &applier->changes->secrets;
	AUTO_FREE char *dot_git = project_path(repository->path, ".git");

	if (!dot_git)
		return error_no_memory(err);
	for (size_t i = 0; i < repository->ref_count; i++) {
		const struct fetched_ref *ref = &repository->refs[i];

		if (!*repository->path && strcmp(ref->ref, "HEAD") == 0)
			applier->branch = ref->branch;
		if (ref->branch &&
		    json_array_append_new(
			    applier->branches,
			    json_pack("{so so so}", "repository",
				      json_masked_text(*repository->path ? repository->path : ".",
						       secrets),
				      "ref", json_masked_text(ref->ref, secrets), "branch",
				      json_masked_text(ref->branch, secrets))) < 0)
			return error_no_memory(err);
	}
	return repository->refusal
		       ? note(applier, applier->held_back, dot_git, repository->refusal, err)
		       : 0;
}

static int fetch_commits(struct applier *applier, struct vitro_error *err)
{
	struct vitro_changes *changes = applier->changes;
	const struct commit_target target = { changes->sandbox_name, changes->sandbox_dir,
					      applier->is_dry_run };

	TRY(commits_publish(&changes->commits, &target, err));
	for (size_t i = 0; i < changes->commits.count; i++)
		TRY(report_commits(applier, &changes->commits.repositories[i], err));
	return 0;
}

/* The lock is on the project itself, so that it also excludes the applies of other sandboxes. */
static int open_project(struct applier *applier, struct vitro_error *err)
{
	const char *source = applier->changes->project.source;

	applier->root = open(source, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (applier->root < 0)
		return with_hint(error_from_path(err, "cannot open the project %s", source), err,
				 "if it has moved, use `vitro diff --patch` and `git apply`");
	/* NFS locks only what is open for writing. No edit is lost without the lock either. */
	if (TEMP_FAILURE_RETRY(flock(applier->root, LOCK_EX)) < 0 && errno != EBADF &&
	    errno != ENOLCK)
		return error_from_errno(err, "cannot lock the project %s", source);
	return 0;
}

int vitro_changes_apply(struct vitro_changes *changes, bool dry_run, char **json,
			struct vitro_error *err)
{
	AUTO(applier_release)
	struct applier applier = { .changes = changes,
				   .is_dry_run = dry_run,
				   .root = -1,
				   .held_back = json_array(),
				   .conflicts = json_array(),
				   .branches = json_array() };
	AUTO(rollback_allow) int lock = -1;
	int status;

	TRY(open_project(&applier, err));
	if (changes->sandbox_dir >= 0)
		TRY(rollback_exclude(changes->sandbox_dir, changes->rollback_serial, &lock, err));
	for (int tries = 1; (status = attempt(&applier, tries == MAX_ATTEMPTS, err)) > 0; tries++)
		clock_sleep((uint64_t)tries * RETRY_PAUSE);
	if (status == 0 && json_array_size(applier.conflicts) == 0)
		status = fetch_commits(&applier, err);
	if (changes->sandbox_dir >= 0 && !dry_run)
		unapplied_forget(changes->sandbox_dir);
	TRY(status);
	strlist_sort(&applier.applied);
	return json_report(json_pack("{ss so sO sO ss? sO}", "schema", "vitro.apply/1", "applied",
				     json_masked_list(&applier.applied, &changes->secrets),
				     "held_back", applier.held_back, "conflicts", applier.conflicts,
				     "branch", applier.branch, "branches", applier.branches),
			   json, err);
}
