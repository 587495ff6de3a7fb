# The test programs of this folder.
programs += {'link': files('link.c')}
programs += {'gather': files('gather.c')}
programs += {'transport': files('transport.c')}
