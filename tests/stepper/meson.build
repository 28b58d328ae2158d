stepper = executable('stepper', 'stepper.c', override_options: ['b_sanitize=none'])
