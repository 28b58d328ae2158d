#include "sandbox/files/commit.h"

#include "image/extend.h"
#include "image/oci/config.h"
#include "image/oci/document.h"
#include "proto/files.h"
#include "sandbox/files/files.h"
#include "sandbox/spec/start_settings.h"

static int copy_settings_to_config(json_t *config, const struct settings *settings,
				   struct vitro_error *err)
{
	AUTO_IMAGE struct image base = { 0 };
	AUTO_STRLIST struct strlist env = { 0 };

	TRY(config_take_defaults(json_object_get(config, "config"), &base, err));
	/* Without the host image's locale, the same programs would treat text as bytes. */
	if ((settings->is_login && add_host_locale(&env) < 0) ||
	    strlist_extend(&env, &base.env) < 0 || strlist_extend(&env, &settings->env) < 0 ||
	    env_deduplicate(&env) < 0)
		return error_no_memory(err);
	return config_set_environment(config, &env, settings->workdir, err);
}

static int load_base(const struct staged_image *staging, int sandbox_dir, struct stored_image *base,
		     json_t **config, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	TRY(pin_read(sandbox_dir, "of the sandbox", base, err));
	TRY(staging_pin(staging, base, err));
	TRY(staging_read_document(staging, &base->config.digest, &bytes, err));
	return document_parse(&bytes, "the image's configuration", config, err);
}

/*
 * If the changes cannot be exported separately, one layer with the whole file system replaces the
 * base image's layers.
 */
static int pack_layer(int control_fd, bool is_own_store, struct extension *extension,
		      struct vitro_error *err)
{
	struct get_request whole = { 0 };
	int code = extension->base && !config_has_host_mark(extension->config)
			   ? files_pack_layer(control_fd, NULL, false, extension->tar, err)
			   : VITRO_E_REFUSED;

	if (code != VITRO_E_REFUSED)
		return code;
	extension->base = NULL;
	/*
	 * In a sandbox of vitro's own store, the host's directories are part of the overlay, so the
	 * layer includes them. In other sandboxes they are mounts.
	 */
	if (is_own_store)
		config_drop_host_mark(extension->config);
	config_drop_layers(extension->config);
	whole.omits_host_files = config_has_host_mark(extension->config);
	return files_pack_layer(control_fd, &whole, !is_own_store, extension->tar, err);
}

int files_commit(const char *name, int control_fd, int sandbox_dir, const struct settings *settings,
		 const struct image_overrides *overrides, const struct image_loader *loader,
		 struct vitro_error *err)
{
	struct progress_tracker tracker = PROGRESS_TRACKER_INIT(NULL, NULL);
	AUTO_STAGING struct staged_image staging = STAGING_INIT;
	AUTO_STORED_IMAGE struct stored_image base = { 0 };
	AUTO_CLOSE int tar = -1;
	json_auto_t *config = NULL;
	struct reference reference;
	struct extension extension = {
		.name = reference.name,
		.label = "the sandbox's layer",
		.verb = "committing",
		.origin = overrides ? "vitro build" : "vitro commit",
		.id = overrides && !loader ? overrides->id : NULL,
	};

	TRY(reference_parse_new(name, &reference, err));
	TRY(staging_open(&staging, err));
	staging.loader = loader;
	if (faccessat(sandbox_dir, IMAGE_PIN_FILE, F_OK, 0) == 0) {
		TRY(load_base(&staging, sandbox_dir, &base, &config, err));
		extension.base = &base;
	} else {
		config = config_new();
		if (loader && loader->defaults &&
		    json_object_set_new(config, "config", json_deep_copy(loader->defaults)) < 0)
			return error_no_memory(err);
	}
	TRY(overrides ? config_apply_overrides(config, overrides, err)
		      : copy_settings_to_config(config, settings, err));
	tar = staging_temporary(&staging, err);
	TRY(tar);
	extension.config = config;
	extension.tar = tar;
	if (overrides && overrides->is_on_host && !loader)
		TRY(files_pack(control_fd, overrides->workdir, tar, err));
	else
		TRY(pack_layer(control_fd, !loader, &extension, err));
	return extend_image(&staging, &extension, &tracker, err);
}
