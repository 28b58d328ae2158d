/* Fills in the fields of a form with plausible values, and encodes them. */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"
#include "workflow/probe/web/parse/links.h"

#define FORM_MAX_FIELDS 500

struct form_field {
	char *name;
	char *value;
	bool is_file;
};

/* A zeroed form has no fields. */
struct form {
	struct form_field *fields;
	size_t count;
	size_t size; /* of all names and values */
	bool is_multipart;
	bool has_password;
};

#define AUTO_FORM AUTO(form_release)

void form_release(struct form *form);
bool form_has(const struct form *form, const char *name);
/* Fields beyond FORM_MAX_FIELDS are dropped. */
int form_add(struct form *form, const char *name, const char *value, bool is_file);
/* Appends the fields to `url` as its query. */
int form_append_query(const struct form *form, struct buffer *url);
/* Sets the members of `link` that describe a body. */
int form_set_body(const struct form *form, struct link *link);

/* Returns a static value for a field. `type` is an HTML input type or a JSON Schema format. */
const char *sample_value(const char *name, const char *type);
bool is_password_field(const char *name, const char *type);
/* Appends `text`, percent-encoded for any part of a URL. */
int append_url_encoded(struct buffer *buffer, const char *text);
