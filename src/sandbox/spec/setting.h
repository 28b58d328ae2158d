/*
 * The declaration of a sandbox setting. The command's flags and help, vitro_spec_set(), the JSON
 * form, the copying of a spec and the check of --resume all come from the one table of these.
 */
#pragma once

#include "sandbox/spec/spec.h"

/* A member of struct vitro_spec, of a type that needs no code of its own. */
struct spec_field {
	enum { FIELD_NONE, FIELD_BOOL, FIELD_U32, FIELD_U64, FIELD_TEXT, FIELD_LIST } type;
	size_t offset;
};

/* clang-format off */
#define FIELD(member)                                          \
	{ _Generic(((struct vitro_spec *)NULL)->member,        \
		   bool: FIELD_BOOL,                           \
		   uint32_t: FIELD_U32,                        \
		   uint64_t: FIELD_U64,                        \
		   char *: FIELD_TEXT,                         \
		   struct strlist: FIELD_LIST),                \
	  offsetof(struct vitro_spec, member) }
/* clang-format on */

/* What --resume compares. Zero is not a choice, so that no setting is left out by accident. */
enum resume_rule {
	RESUME_IGNORES = 1, /* it cannot change the result of a job */
	RESUME_COMPARES_VALUE,
	RESUME_COMPARES_CONTENT, /* it names files, which the scheduler reads */
};

struct vitro_setting {
	const char *name;
	char letter;		/* or 0 */
	const char *value_name; /* NULL for a switch */
	const char *help;
	const char *const *suggestions; /* ends with NULL, or is NULL */
	unsigned scope;			/* of enum vitro_scope */

	/* The type selects the parser, the JSON form and the member of `set`. */
	enum vitro_setting_type type;
	bool is_repeatable;
	/* Set on every new spec, so setting it must neither fail nor allocate. */
	const char *default_value;
	union {
		void (*on_off)(struct vitro_spec *spec, bool is_on);
		int (*text)(struct vitro_spec *spec, const char *text, struct vitro_error *err);
		int (*number)(struct vitro_spec *spec, double number, struct vitro_error *err);
		/* For a count, a port, a size in bytes or a duration in milliseconds. */
		int (*integer)(struct vitro_spec *spec, uint64_t value, struct vitro_error *err);
	} set;

	/*
	 * Where the value is. One outside `config` is copied and freed as its field's type says, or
	 * by `codec`, which is given the spec.
	 */
	struct spec_field field;
	wire_codec *codec;
	/*
	 * A value in `config` is also stored for restarts, at this position. Positions count from
	 * 1, and never change. It is 0 for those that sandbox_config_codec() names itself.
	 */
	unsigned stored_at;

	enum resume_rule resume;
	/* Does the work of setting_describe() for a value that is not a plain field. */
	int (*describe)(const struct sandbox_config *config, struct strlist *values);
};

/* In the order of the help, which is also the order in which to apply them. */
extern const struct vitro_setting setting_table[];
extern const size_t setting_count;

/* Like vitro_setting_find(), but an unknown name is an error that lists the known ones. */
int setting_lookup(const char *name, const struct vitro_setting **setting, struct vitro_error *err);
/* `value` is written as on the command line. A switch takes "true" or "false". */
int setting_apply(const struct vitro_setting *setting, struct vitro_spec *spec, const char *value,
		  struct vitro_error *err);
/* Covers the value of every setting in a spec. */
wire_codec spec_codec;
