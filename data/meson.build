datadir = get_option('datadir')
install_data('apparmor/vitro', install_dir: datadir / 'vitro/apparmor')
install_data('completions/vitro.bash', rename: 'vitro', install_dir: datadir / 'bash-completion/completions')
install_data('completions/vitro.zsh', rename: '_vitro', install_dir: datadir / 'zsh/site-functions')
install_data('completions/vitro.fish', install_dir: datadir / 'fish/vendor_completions.d')
install_man('man/libvitro.3')

# The commands' pages come from the tables that parsing and --help use.
if meson.can_run_host_binaries()
  custom_target(
    input: 'man/vitro.1.in',
    output: 'man1',
    command: [executable('pages', 'man/pages.c', dependencies: front_ends_dep), '@INPUT@', '@OUTPUT@'],
    install: true,
    install_dir: get_option('mandir'),
  )
else
  warning('the man pages of the commands are left out: this cross build has no exe_wrapper')
endif

docdir = datadir / 'doc/vitro'
install_subdir('../docs', install_dir: docdir, strip_directory: true)
install_subdir('../examples', install_dir: docdir, exclude_files: 'meson.build')
