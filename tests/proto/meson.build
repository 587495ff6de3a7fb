# The test programs of this folder.
programs += {'work_messages': files('work.c')}
