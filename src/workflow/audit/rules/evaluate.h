/* Evaluates the audit rules. They read only the observations, and never access the sandbox. */
#pragma once

#include "workflow/audit/rules/findings.h"

/* Adds to `findings`, and reads the observations through it. */
int evaluate_rules(struct findings *findings);

/* Each does that for one group of rules. */
int evaluate_process_rules(struct findings *findings); /* escapes and leftover processes */
int evaluate_outcome_rules(struct findings *findings); /* exit status, resource use and output */
int evaluate_credential_rules(struct findings *findings);
int evaluate_program_rules(struct findings *findings); /* programs that leave no file behind */
int evaluate_fetched_code_rules(struct findings *findings);
int evaluate_file_rules(struct findings *findings);
int evaluate_git_rules(struct findings *findings);
int evaluate_policy_rules(struct findings *findings); /* the user's own */
int evaluate_network_rules(struct findings *findings);
int evaluate_environment_rules(struct findings *findings);
int evaluate_skill_rules(struct findings *findings);
int evaluate_target_rules(struct findings *findings); /* source text and declared packages */

/* Whether the phase failed because a connection or a look-up was refused. */
bool failed_for_network(const struct audit_observations *observed, const struct audit_phase *phase);

/* `phase` ran an example from a skill's instructions, and `finding->by` is one of its commands. */
bool is_expected_of_example(const struct audit_observations *observed,
			    const struct audit_phase *phase, const struct finding *finding);

/* Returns the command with that index, or NULL. */
const struct seen_command *command_at(const struct audit_observations *observed, json_int_t index);
/* Returns the name of the tool that a command runs and its arguments, or NULL if memory ran out. */
char *command_line(const struct seen_command *command);
/* Returns the last `count` lines of a stream. */
const char *output_tail(const struct vitro_result *result, enum vitro_stream stream, size_t count);
