# The test programs of this folder.
programs += {'simulation': files('simulation.c', 'world.c')}
programs += {'timelines': files('timelines.c', 'stories.c', 'world.c')}
programs += {'decrees': files('decrees.c', 'stories.c', 'world.c')}
programs += {'upkeep': files('upkeep.c', 'mock.c', 'operator.c', 'probe.c')}
programs += {'formats': files('formats.c', 'operator.c')}
programs += {'operation': files('operation.c', 'operator.c')}
programs += {'refusals': files('refusals.c', 'probe.c')}
programs += {'work': files('work.c', 'mock.c', 'probe.c')}
programs += {'shards': files('shards.c', 'mock.c', 'probe.c', '../decrypt/trial.c')}
programs += {'crashes': files('crashes.c')}
programs += {'hunts': files('hunts.c')}
programs += {'enrolment': files('enrolment.c')}
programs += {'fleet': files('fleet.c')}
programs += {'gateway': files('gateway.c')}

# These run a second time, as NAME-etcd, with every node in a fleet.
also_on_etcd = ['crashes', 'enrolment', 'hunts', 'operation', 'refusals', 'shards', 'upkeep', 'work']
