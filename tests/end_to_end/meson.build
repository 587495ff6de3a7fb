# The test programs of this folder.
programs += {'detection': files('detection.c')}
programs += {'cli': files('cli.c')}
programs += {'tools': files('tools.c')}
programs += {'records': files('records.c')}
programs += {'live': files('live.c')}
programs += {'agreement': files('agreement.c')}
programs += {'independent': files('independent.c')}
