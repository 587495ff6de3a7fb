# The test programs of this folder.
programs += {'simulation': files('simulation.c', 'world.c')}
programs += {'timelines': files('timelines.c', 'world.c')}
programs += {'operation': files('operation.c')}
programs += {'refusals': files('refusals.c', 'probe.c')}
programs += {'work': files('work.c', 'probe.c')}
programs += {'crashes': files('crashes.c')}
