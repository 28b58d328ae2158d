#include "workflow/project/commits.h"

#include <fcntl.h>

#include "base/io.h"
#include "base/text/ascii.h"
#include "base/text/glob.h"
#include "fs/path.h"
#include "fs/pending_file.h"
#include "fs/remove.h"
#include "host/home.h"
#include "host/scratch.h"
#include "project/cache.h"
#include "proto/request.h"
#include "workflow/project/sandbox_git.h"

/*
 * This file in the sandbox's directory lists what was published, as "ID BRANCH REPOSITORY". An
 * entry that starts with "+" names an earlier commit of the branch that was not from this sandbox.
 */
#define RECORD_FILE "fetched"
#define MAX_RECORD_SIZE (64U << 20)
#define MAX_BRANCH_TRIES 100
#define MAX_NAME_PART 100

struct fetch_state {
	struct gitdir host;
	struct scratch scratch;
	struct quarantine *quarantine;
};

struct publisher {
	const struct commit_target *target;
	const struct fetched_repository *repository;
	struct strlist record;
};

/* What publishing would do to a branch. */
struct branch_step {
	char now[REF_ID_SIZE]; /* "" if it does not exist */
	bool is_foreign;       /* `now` is not from this sandbox */
	bool moves;
};

static void publisher_release(struct publisher *publisher)
{
	strlist_release(&publisher->record);
}

static void drop_refs(struct fetched_repository *repository)
{
	struct fetch_state *state = take_pointer(&repository->state);

	for (; repository->ref_count > 0; repository->ref_count--) {
		free(repository->refs[repository->ref_count - 1].ref);
		free(repository->refs[repository->ref_count - 1].branch);
	}
	free(take_pointer(&repository->refs));
	if (!state)
		return;
	quarantine_free(state->quarantine);
	if (state->scratch.dir >= 0)
		remove_tree(state->scratch.parent, state->scratch.id);
	scratch_release(&state->scratch);
	gitdir_release(&state->host);
	free(state);
}

void fetched_repository_release(struct fetched_repository *repository)
{
	drop_refs(repository);
	free(repository->path);
	free(repository->git_dir);
	free(repository->refusal);
}

int fetched_repository_refuse(struct fetched_repository *repository,
			      const struct vitro_error *cause, struct vitro_error *err)
{
	if (cause->code != VITRO_E_BAD_INPUT && cause->code != VITRO_E_TOO_LARGE)
		return error_copy(err, cause);
	drop_refs(repository);
	repository->refusal = format_text("its commits cannot be fetched: %s", cause->message);
	return repository->refusal ? 0 : error_no_memory(err);
}

void commits_release(struct commits *commits)
{
	while (commits->count > 0)
		fetched_repository_release(&commits->repositories[--commits->count]);
	free(take_pointer(&commits->repositories));
}

static int load_record(int sandbox_dir, struct strlist *record, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (sandbox_dir < 0 ||
	    (read_file(sandbox_dir, RECORD_FILE, MAX_RECORD_SIZE, &bytes) < 0 && errno == ENOENT))
		return 0;
	if (wire_decode_stored(strlist_codec, record, bytes.data, bytes.size) < 0)
		return error_from_errno(err, "cannot read which commits have been fetched");
	return 0;
}

static int open_host(const char *source, struct fetched_repository *repository,
		     struct vitro_error *err)
{
	AUTO_FREE char *work_tree = path_clean(source, repository->path);
	struct gitdir *host = &repository->state->host;
	const int found = work_tree ? gitdir_open(host, work_tree) : -1;

	if (found < 0)
		return error_from_errno(err, "cannot read the project's repository");
	if (!found)
		return error_set(err, VITRO_E_BAD_INPUT, "the host's repository is gone");
	if (gitdir_has_sha256(host) || gitdir_has_reftable(host))
		return error_set(
			err, VITRO_E_BAD_INPUT,
			"vitro cannot write to a repository with SHA-256 ids or reftables");
	return 0;
}

static int open_quarantine(const struct strlist *layers, struct fetched_repository *repository,
			   struct vitro_error *err)
{
	struct fetch_state *state = repository->state;
	AUTO_FREE char *objects = path_clean(state->host.common, "objects");
	AUTO_FREE char *directory = NULL;
	AUTO_FREE char *home = NULL;
	AUTO_STRLIST struct strlist at_start = { 0 };
	struct quarantine_options options = { .objects = objects, .fallbacks = &at_start };

	TRY(home_path(&home, err));
	TRY(scratch_create(&state->scratch, err));
	options.directory = directory =
		format_text("%s/" SCRATCH_PART "/%s", home, state->scratch.id);
	if (!objects || !directory)
		return error_no_memory(err);
	for (size_t i = 0; i < layers->count; i++)
		if (strlist_take(&at_start, format_text("%s/%s/.git/objects", layers->items[i],
							repository->path)) < 0)
			return error_no_memory(err);
	for (size_t i = 0; i < state->host.config.count; i++)
		options.is_partial |=
			matches_any_nocase(state->host.config.entries[i].key,
					   "remote.*.promisor extensions.partialclone");
	return quarantine_new(&options, &state->quarantine, err);
}

static int prepare_repository(const struct commit_source *source, const struct strlist *layers,
			      struct fetched_repository *repository, struct vitro_error *err)
{
	struct fetch_state *state = repository->state = malloc(sizeof(*state));
	bool has_objects = false;

	if (!state)
		return error_no_memory(err);
	*state = (struct fetch_state){ .scratch = SCRATCH_INIT };
	TRY(open_host(source->project->source, repository, err));
	TRY(open_quarantine(layers, repository, err));
	for (struct fetched_ref *ref = repository->refs;
	     ref < repository->refs + repository->ref_count; ref++) {
		const bool is_tag = starts_with(ref->ref, "refs/tags/");
		int is_new;

		if (strlen(ref->id) != OBJECT_ID_SIZE - 1)
			return error_set(err, VITRO_E_BAD_INPUT, "it has changed to SHA-256 ids");
		if (!has_objects && !quarantine_is_known(state->quarantine, ref->id)) {
			TRY(sandbox_git_copy_objects(source->client, layers, repository->git_dir,
						     state->quarantine, state->scratch.dir, err));
			has_objects = true;
		}
		memcpy(ref->commit, ref->id, OBJECT_ID_SIZE);
		TRY(is_new = is_tag ? quarantine_peel(state->quarantine, ref->commit, err) : 1);
		if (is_new)
			TRY(is_new = quarantine_check(state->quarantine, ref->commit, err));
		ref->needs_branch = is_new || !is_tag;
	}
	return 0;
}

int commits_prepare(struct commits *commits, const struct commit_source *source,
		    struct vitro_error *err)
{
	AUTO_STRLIST struct strlist layers = { 0 };

	TRY(project_layer_paths(source->project, &layers, err));
	TRY(sandbox_git_find(source, &layers, commits, err));
	for (size_t i = 0; i < commits->count; i++) {
		struct fetched_repository *repository = &commits->repositories[i];
		struct vitro_error cause;

		if (!repository->refusal &&
		    prepare_repository(source, &layers, repository, &cause) < 0)
			TRY(fetched_repository_refuse(repository, &cause, err));
	}
	return 0;
}

bool commits_lack_branches(const struct commits *commits)
{
	for (size_t i = 0; i < commits->count; i++) {
		const struct fetched_repository *repository = &commits->repositories[i];

		if (repository->refusal)
			return true;
		for (size_t r = 0; r < repository->ref_count; r++)
			if (repository->refs[r].needs_branch && !repository->refs[r].branch)
				return true;
	}
	return false;
}

static bool is_recorded(const struct strlist *record, const char *id)
{
	for (size_t i = 0; i < record->count; i++)
		if (starts_with(record->items[i], id))
			return true;
	return false;
}

int commits_are_unfetched(const struct commit_source *source, int sandbox_dir,
			  struct vitro_error *err)
{
	AUTO_STRLIST struct strlist layers = { 0 };
	AUTO_STRLIST struct strlist record = { 0 };
	AUTO_COMMITS struct commits commits = { 0 };
	bool has_any = false;

	TRY(project_layer_paths(source->project, &layers, err));
	TRY(sandbox_git_find(source, &layers, &commits, err));
	TRY(load_record(sandbox_dir, &record, err));
	for (size_t i = 0; i < commits.count; i++) {
		has_any |= commits.repositories[i].refusal != NULL;
		for (size_t r = 0; r < commits.repositories[i].ref_count; r++)
			has_any |= !is_recorded(&record, commits.repositories[i].refs[r].id);
	}
	return has_any;
}

static char *format_entry(const struct publisher *publisher, const char *sign, const char *id,
			  const char *branch)
{
	return format_text("%s%s %s %s", sign, id, branch, publisher->repository->path);
}

static int add_entry(struct publisher *publisher, const char *sign, const char *id,
		     const char *branch, struct vitro_error *err)
{
	AUTO_FREE char *entry = format_entry(publisher, sign, id, branch);
	AUTO_BUFFER struct buffer bytes = { 0 };
	const int dir = publisher->target->sandbox_dir;

	if (dir < 0 || (entry && strlist_has(&publisher->record, entry)))
		return 0;
	if (strlist_take(&publisher->record, take_pointer(&entry)) < 0 ||
	    wire_encode(strlist_codec, &publisher->record, &bytes) < 0 ||
	    replace_file(dir, RECORD_FILE, bytes.data, bytes.size) < 0)
		return error_from_errno(err, "cannot record which commits have been fetched");
	return 0;
}

static bool was_published(const struct publisher *publisher, const char *id, const char *branch)
{
	AUTO_FREE char *entry = format_entry(publisher, "", id, branch);

	return entry && strlist_has(&publisher->record, entry);
}

/* Returns whether `id` still has the commits that the branch had before this sandbox moved it. */
static bool keeps_earlier_commits(const struct publisher *publisher, const char *id,
				  const char *branch)
{
	AUTO_FREE char *place = format_entry(publisher, "", "", branch);

	for (size_t i = 0; place && i < publisher->record.count; i++) {
		const char *entry = publisher->record.items[i];

		if (*entry == '+' && strcmp(strchrnul(entry, ' '), place) == 0 &&
		    !quarantine_reaches(publisher->repository->state->quarantine, id, entry + 1))
			return false;
	}
	return place;
}

/* Appends `text` with a hyphen for whatever Git, or a shell, would not take in a branch's name. */
static int append_name(struct buffer *name, const char *text)
{
	const size_t size = strnlen(text, MAX_NAME_PART);

	for (size_t i = 0; i < size; i++) {
		const bool is_inner_dot = text[i] == '.' && i > 0 && i + 1 < size &&
					  text[i + 1] != '.' && !starts_with(text + i, ".lock");

		TRY(buffer_append(
			name, is_inner_dot || is_one_of(text[i], ALPHANUMERIC "_") ? text + i : "-",
			1));
	}
	return 0;
}

/* A branch cannot also be a directory, so the others are vitro/NAME+OTHER. */
static int name_branch(const char *sandbox, const char *ref, unsigned number, struct buffer *name)
{
	struct slice other = slice_of(ref);

	TRY(buffer_printf(name, "vitro/"));
	TRY(append_name(name, sandbox));
	if (strcmp(ref, "HEAD") != 0) {
		slice_skip(&other, "refs/");
		slice_skip(&other, "heads/");
		TRY(buffer_printf(name, "+"));
		TRY(append_name(name, other.at));
	}
	return number > 1 ? buffer_printf(name, "+%u", number) : 0;
}

/* Returns 1 if `branch` already has the commit, or can take it without losing anyone else's. */
static int try_branch(const struct publisher *publisher, const struct fetched_ref *ref,
		      const char *branch, struct branch_step *step)
{
	const struct fetch_state *state = publisher->repository->state;
	int is_fixed;

	for (const struct fetched_ref *other = publisher->repository->refs; other < ref; other++)
		if (other->branch && strcmp(other->branch, branch) == 0)
			return 0;
	TRY(is_fixed = branch_read(&state->host, branch, step->now));
	step->is_foreign = *step->now && !was_published(publisher, step->now, branch);
	step->moves = strcmp(step->now, ref->commit) != 0 &&
		      !(step->is_foreign && was_published(publisher, ref->commit, branch));
	if (!step->moves || is_fixed)
		return !step->moves;
	if (step->is_foreign)
		return quarantine_reaches(state->quarantine, ref->commit, step->now);
	return !*step->now || keeps_earlier_commits(publisher, ref->commit, branch);
}

static int choose_branch(const struct publisher *publisher, struct fetched_ref *ref,
			 struct branch_step *step, struct vitro_error *err)
{
	free(take_pointer(&ref->branch));
	for (unsigned number = 1; number <= MAX_BRANCH_TRIES; number++) {
		AUTO_BUFFER struct buffer name = { 0 };
		int fits = name_branch(publisher->target->name, ref->ref, number, &name);

		if (fits < 0 || (fits = try_branch(publisher, ref, name.data, step)) < 0)
			return error_from_errno(err, "cannot read the branches in %s",
						publisher->repository->state->host.common);
		if (fits) {
			ref->branch = take_pointer(&name.data);
			return 0;
		}
	}
	return error_set(err, VITRO_E_BAD_INPUT,
			 "no branch can be made below vitro/, as when a branch is named vitro");
}

/* In this order, a kill can only make a later call more careful than it needs to be. */
static int publish_ref(struct publisher *publisher, struct fetched_ref *ref,
		       struct vitro_error *err)
{
	struct branch_step step = { 0 };

	if (ref->needs_branch)
		TRY(choose_branch(publisher, ref, &step, err));
	if (publisher->target->is_dry_run)
		return 0;
	if (step.is_foreign && step.moves)
		TRY(add_entry(publisher, "+", step.now, ref->branch, err));
	if (step.moves)
		TRY(branch_move(&publisher->repository->state->host, ref->branch, step.now,
				ref->commit, err));
	return add_entry(publisher, "", ref->id, ref->branch ? ref->branch : "-", err);
}

int commits_publish(struct commits *commits, const struct commit_target *target,
		    struct vitro_error *err)
{
	AUTO(publisher_release) struct publisher publisher = { .target = target };

	TRY(commits->count > 0 ? load_record(target->sandbox_dir, &publisher.record, err) : 0);
	for (size_t i = 0; i < commits->count; i++) {
		struct fetched_repository *repository = &commits->repositories[i];
		struct vitro_error cause;

		publisher.repository = repository;
		if (!repository->state)
			continue;
		if (!target->is_dry_run)
			TRY(quarantine_write(repository->state->quarantine, err));
		for (size_t r = 0; repository->state && r < repository->ref_count; r++)
			if (publish_ref(&publisher, &repository->refs[r], &cause) < 0)
				TRY(fetched_repository_refuse(repository, &cause, err));
	}
	return 0;
}
