/* Marks the files that come with a new Python virtual environment, which no record lists. */
#include "base/text/affix.h"
#include "base/text/glob.h"
#include "workflow/audit/packages/package_files.h"

/* The files that venv, virtualenv and uv create in a new environment, indexed by depth. */
static const char *const venv_files[] = {
	"pyvenv.cfg .gitignore cachedir.tag .lock lib64 include",
	("bin/python bin/python3 bin/python3.[0-9] bin/python3.[0-9][0-9] bin/activate "
	 "bin/activate.* bin/activate_this.py bin/deactivate.bat bin/pydoc.bat include/python3*"),
	"lib/python3*/site-packages",
	"lib/python3*/site-packages/_virtualenv.p[yt]*",
};

/* The directory must be new, or a pyvenv.cfg in /usr would excuse replacing its Python. */
static int is_venv_file(const struct change_set *set, const char *path)
{
	size_t size = strlen(path);

	for (size_t i = 0; i < ARRAY_SIZE(venv_files) && (size = parent_size(path, size)); i++) {
		const struct file_change *top = change_set_find(set, path, size);
		AUTO_FREE char *mark = NULL;

		if (!top || top->kind != CHANGE_ADDED)
			return 0;
		if (!matches_any_nocase(path + size + 1, venv_files[i]))
			continue;
		mark = format_text("%s/pyvenv.cfg", top->path);
		return mark ? change_set_find(set, mark, strlen(mark)) != NULL : -1;
	}
	return 0;
}

int mark_venvs(const struct changes *changes)
{
	const struct change_set *set = &changes->set;
	bool has_venv = false;

	for (size_t i = 0; i < set->count && !has_venv; i++)
		has_venv = ends_with(set->items[i].path, "/pyvenv.cfg");
	for (size_t i = 0; i < set->count && has_venv; i++) {
		int is_in_venv;

		TRY(is_in_venv = is_venv_file(set, set->items[i].path));
		if (is_in_venv)
			mark_with_directories(changes, &set->items[i], NULL);
	}
	return 0;
}
