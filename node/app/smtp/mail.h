/* One mail, and how rules and alerts are shown it. */
#pragma once

#include "node/parse/transfer.h"

typedef enum { MAIL_ENVELOPE, MAIL_DATA, MAIL_COMPLETE } MailStage;

typedef enum { FIELD_FROM, FIELD_TO, FIELD_CC, FIELD_COUNT } MailField;

typedef struct Attachment {
    struct Attachment *next;
    Transfer transfer;
} Attachment;

enum { MAIL_MAX_RECIPIENTS = 1000, MAIL_MAX_ATTACHMENTS = 250 };

/* How far a mail had come at a step. Nothing that it counts changes later. */
typedef struct {
    uint64_t last_size; /* of the last attachment */
    uint16_t recipients;
    uint8_t attachments;
    uint8_t stage;  /* MailStage */
    uint8_t fields; /* a bit for each MailField */
    bool has_helo, has_sender, last_closed;
} MailProgress;

typedef struct {
    Transaction base;
    MailStage stage;
    bool has_message; /* it got past its envelope */
    Store helo, sender;
    Store recipients; /* a list of texts */
    Store fields[FIELD_COUNT];
    Attachment *first_attachment, *last_attachment;
    uint16_t recipient_count;
    uint8_t attachment_count;
    Store history; /* a MailProgress for each step, which Step.progress counts from 1 */
} Mail;

/* Makes the client's side due if there is something new. */
void mail_note_changes(Mail *mail, const Conversation *conversation);

/* As Parser has them. */
void mail_take_step(Conversation *conversation, Direction direction, bool recall, Step *step);
void mail_describe(const Transaction *transaction, Direction direction, uint32_t progress, GString *out);
void mail_record(Transaction *transaction, bool is_over, Scribe *scribe);
void mail_free(Transaction *transaction, Pool *pool);
