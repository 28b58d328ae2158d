#include "workflow/audit/rules/evaluate.h"

int evaluate_rules(struct findings *findings)
{
	TRY(evaluate_process_rules(findings));
	TRY(evaluate_outcome_rules(findings));
	TRY(evaluate_file_rules(findings));
	TRY(evaluate_network_rules(findings));
	return evaluate_target_rules(findings);
}
