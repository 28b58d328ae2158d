#include "init/pod/image_settings.h"

#include <fcntl.h>
#include <string.h>

#include "base/io.h"
#include "base/text/affix.h"
#include "fs/passwd.h"
#include "proto/kubelet.h"

/* Returns whether the kubelet or the runtime added this variable. */
static bool is_added(const char *variable, const struct account *own)
{
	if (is_kubelet_variable(variable) || starts_with(variable, "HOSTNAME="))
		return true;
	if (!starts_with(variable, "HOME="))
		return variable[0] == '=' || !strchr(variable, '=');
	variable += strlen("HOME=");
	return strcmp(variable, "/") == 0 || strcmp(variable, own->home) == 0;
}

static int take_environment(struct settings *settings, const struct account *own)
{
	AUTO_FREE char *spare_home = format_text("/home/%u", own->uid);
	AUTO_STRLIST struct strlist env = { 0 };
	struct strlist given = settings->env;

	/* Only root could make the account's own home, so the pod has a volume for one. */
	if (spare_home && access(own->home, W_OK) < 0 && access(spare_home, W_OK) == 0)
		TRY(strlist_take(&env, format_text("HOME=%s", spare_home)));
	for (char **variable = environ; *variable; variable++)
		if (!is_added(*variable, own))
			TRY(strlist_add(&env, *variable));
	TRY(strlist_extend(&env, &given));
	settings->env = env;
	env = given;
	return 0;
}

static int take_workdir(struct settings *settings)
{
	AUTO_FREE char *here = getcwd(NULL, 0);

	if (!here)
		return -1;
	if (strcmp(here, "/") != 0) {
		free(settings->workdir);
		settings->workdir = take_pointer(&here);
	}
	return 0;
}

int image_settings_inherit(struct settings *settings, bool uses_image_workdir,
			   struct vitro_error *err)
{
	AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);
	AUTO_FREE char *user = format_text("%u:%u", geteuid(), getegid());
	struct account own;

	if (!user)
		return error_no_memory(err);
	TRY(account_load(user, &root, 1, &own, err));
	if (take_environment(settings, &own) < 0 ||
	    (uses_image_workdir && take_workdir(settings) < 0) || chdir("/") < 0)
		return error_from_errno(
			err, "cannot apply the image's environment and working directory");
	if (own.uid == 0)
		return 0;
	free(settings->user);
	settings->user = take_pointer(&user);
	/* Children inherit it. To set their own, they would have to let their peers trace them. */
	write_text(AT_FDCWD, "/proc/self/oom_score_adj", "1000");
	return 0;
}
