# The test programs of this folder.
executable('make-tls-traffic', 'make_traffic.c', dependencies: support)
programs += {'keylog': files('keylog.c')}
programs += {'tls-features': files('features.c', 'trial.c')}
programs += {'tls-faults': files('faults.c', 'trial.c')}
