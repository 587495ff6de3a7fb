# The test programs of this folder.
programs += {'base': files('base.c')}
programs += {'capture': files('capture.c'), 'decode': files('decode.c')}
programs += {'parsers': files('parsers.c'), 'recognition': files('recognition.c')}
programs += {'flow': files('flow.c', 'flow_probe.c')}
programs += {'tcp': files('tcp.c', 'flow_probe.c')}
programs += {'explain': files('explain.c')}
programs += {'rule-verdicts': files('rule_verdicts.c'), 'ruleset': files('ruleset.c')}
programs += {'config': files('config.c'), 'http': files('http.c')}
programs += {'http2': files('http2.c')}
programs += {'crew': files('crew.c')}
programs += {'logs': files('logs.c')}
programs += {'web': files('web.c')}
programs += {'shard-frames': files('shard_frames.c'), 'share': files('share.c')}
programs += {'remote-worker': files('remote_worker.c'), 'roots': files('roots.c')}
programs += {'time-merge': files('time_merge.c')}
