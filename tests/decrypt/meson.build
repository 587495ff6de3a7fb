# The test programs of this folder.
executable('make-tls-traffic', 'make_traffic.c', dependencies: support)
programs += {'keylog': files('keylog.c')}
programs += {'tls-features': files('features.c', 'trial.c')}
programs += {'tls-faults': files('faults.c', 'trial.c')}

program = executable('test-tls-engines', 'engines.c', 'scene.c', 'trial.c', kwargs: on_stand_in)
test('tls-engines', program, protocol: 'tap', timeout: 600)
programs += {'tls-keys': files('keys.c', 'trial.c')}
programs += {'tls-rewrite': files('rewrite.c', 'trial.c')}
