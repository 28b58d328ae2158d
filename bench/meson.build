# bench/run drives these. See docs/development/benchmarks.md.
executable('turns', 'turns.c', 'timing.c')
executable('library-turns', 'library_turns.c', 'timing.c', dependencies: libvitro_dep)
