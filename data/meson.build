datadir = get_option('datadir')
install_data('apparmor/load', 'apparmor/vitro', install_dir: datadir / 'vitro/apparmor')
install_data('completions/vitro.bash', rename: 'vitro', install_dir: datadir / 'bash-completion/completions')
install_data('completions/vitro.zsh', rename: '_vitro', install_dir: datadir / 'zsh/site-functions')
install_data('completions/vitro.fish', install_dir: datadir / 'fish/vendor_completions.d')
install_man('man/libvitro.3')

# The commands' pages come from the tables that parsing and --help use.
if meson.can_run_host_binaries()
  custom_target(
    'man-pages',
    input: 'man/vitro.1.in',
    output: 'man1',
    command: [executable('pages', 'man/pages.c', dependencies: front_ends_dep), '@INPUT@', '@OUTPUT@'],
    install: true,
    install_dir: get_option('mandir'),
  )

  # This page is committed, so that it can be read without a build.
  committed_flag_reference = files('../docs/reference/flags.md')
  flag_reference = custom_target(
    'flags.md',
    output: 'flags.md',
    command: executable('flag-reference', 'man/flag_reference.c', dependencies: front_ends_dep),
    capture: true,
    build_by_default: true,
  )
  run_target('update-flag-reference', command: ['cp', flag_reference, committed_flag_reference])
  test(
    'flag-reference',
    find_program('sh'),
    args: [
      '-c', 'diff -u "$1" "$2" || ! echo "flags.md is out of date: run ninja -C build update-flag-reference"',
      'sh', committed_flag_reference, flag_reference,
    ],
    suite: 'unit',
  )
else
  warning('the man pages of the commands are left out: this cross build has no exe_wrapper')
endif

docdir = datadir / 'doc/vitro'
install_subdir('../docs', install_dir: docdir, strip_directory: true)
install_subdir('../examples', install_dir: docdir, exclude_files: 'meson.build')
