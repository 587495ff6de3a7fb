# The test programs of this folder, and the library that they preload into picket.
saboteur = shared_module('saboteur', 'saboteur.c', include_directories: root,
                         override_options: ['b_sanitize=none'])
programs += {'fault-sweeps': files('sweeps.c', 'victim.c', '../decrypt/trial.c')}
programs += {'fault-stories': files('stories.c')}
