#include "node/decrypt/channel.h"

#include "node/app/tls/hello.h"
#include "node/decrypt/delivery.h"

enum { MAX_DOUBTS = 16 }; /* so many records may fail before the keys count as wrong */

static void emit(const TlsChannel *channel, Item item)
{
    item.packet = channel->front->packet;
    item.connection = channel->connection;
    item.flow = channel->flow;
    channel->front->emit(channel->front->context, &item);
}

/* Each type is sent once. A compressed certificate that came again and again would fill the memory. */
static void reveal(TlsChannel *channel, Direction side, uint8_t type, Bytes body)
{
    ChannelSide *own = &channel->sides[side];
    uint32_t bit = type <= COMPRESSED_CERTIFICATE ? 1U << type : 0;
    if (!own->revealing || !(bit & ~own->revealed))
        return;
    own->revealed |= bit;
    Bytes message = revelation_of(type, body, channel->front->revelation);
    if (message.length > 0)
        emit(channel, (Item){ ITEM_REVELATION, .side = side, .bytes = message });
}

/* The keys of earlier epochs are wiped. */
static void enter(TlsChannel *channel, Direction side, Epoch epoch)
{
    ChannelSide *own = &channel->sides[side];
    for (Epoch past = EPOCH_HELLO; past < epoch; past++)
        g_clear_pointer(&own->keys[past], traffic_key_unref);
    own->epoch = epoch;
    own->sequence = 0;
    if (epoch >= EPOCH_DATA) {
        reveal(channel, side, FINISHED, BYTES(""));
        own->revealing = false;
    }
}

void channel_count(TlsChannel *channel, Counter reason)
{
    uint32_t bit = 1U << (reason - COUNT_TLS_NO_KEY);
    counters_raise(channel->front->counters, reason, !(channel->counted & bit));
    channel->counted |= bit;
}

void channel_lose(TlsChannel *channel, Direction side, Counter reason)
{
    if (channel_is_lost(channel, side))
        return;
    channel_count(channel, reason);
    enter(channel, side, EPOCH_LOST);
    if (!channel->sides[TO_CLIENT].has_hello)
        enter(channel, direction_opposite(side), EPOCH_LOST);
}

void channel_abandon(TlsChannel *channel, Counter reason)
{
    channel_lose(channel, TO_SERVER, reason);
    channel_lose(channel, TO_CLIENT, reason);
}

void channel_signal(TlsChannel *channel, Direction side, ItemKind kind)
{
    if (channel->proven)
        emit(channel, (Item){ kind, .side = side });
}

void channel_clear(TlsChannel *channel, bool has_packet)
{
    if (channel->doubts > 0)
        channel_count(channel, COUNT_TLS_WRONG_KEY);
    for (Direction side = TO_SERVER; side <= TO_CLIENT; side++) {
        channel->sides[side].revealing &= has_packet;
        enter(channel, side, EPOCH_LOST);
        store_clear(&channel->sides[side].message, channel->front->pool);
    }
    g_clear_pointer(&channel->flow, clear_flow_unref);
}

/* Keys */

static SecretKind secret_kind(const TlsChannel *channel, Direction side, Epoch epoch)
{
    static const SecretKind kinds[2][EPOCH_LOST] = {
        [TO_SERVER] = { 0, SECRET_CLIENT_EARLY, SECRET_CLIENT_HANDSHAKE, SECRET_CLIENT_TRAFFIC },
        [TO_CLIENT] = { 0, 0, SECRET_SERVER_HANDSHAKE, SECRET_SERVER_TRAFFIC },
    };
    return channel->suite.is_tls13 ? kinds[side][epoch] : SECRET_MASTER;
}

static bool may_wait(const TlsChannel *channel)
{
    return channel->front->keys_may_come && !channel->impatient;
}

/* NULL if the secret is not known, or memory is short, which loses the side. */
static TrafficKey *make_key(TlsChannel *channel, Direction side, Epoch epoch)
{
    Front *front = channel->front;
    SecretName name = { .kind = secret_kind(channel, side, epoch) };
    memcpy(name.random, channel->randoms.of[TO_SERVER], RANDOM_SIZE);
    TlsSecret secret;
    bool is_known = keys_find(front->keys, &name, front->packet->header.position, &secret) &&
                    secret.length >= suite_secret_size(channel->suite); /* or else its line was cut short */
    TrafficKey *key = is_known ? traffic_key_new(front->pool, front->schedule, channel->suite, &secret,
                                                 &channel->randoms, side)
                               : NULL;
    explicit_bzero(&secret, sizeof secret);
    if (is_known && !key)
        channel_lose(channel, side, COUNT_TLS_MEMCAP);
    return key;
}

static TrafficKey *key_of(TlsChannel *channel, Direction side, Epoch epoch)
{
    ChannelSide *own = &channel->sides[side];
    if (!own->keys[epoch] && own->epoch != EPOCH_LOST)
        own->keys[epoch] = make_key(channel, side, epoch);
    return own->keys[epoch];
}

/* The text is then in the front's. The first success turns the failures so far into those of tags. */
static bool try_key(TlsChannel *channel, TrafficKey *key, uint64_t sequence, Bytes record)
{
    if (!key || !traffic_key_open(key, sequence, record, channel->front->text))
        return false;
    uint64_t *counts = channel->front->counters->of;
    counts[COUNT_TLS_DECRYPTED] += !channel->proven;
    counts[COUNT_TLS_BAD_TAG] += channel->doubts;
    channel->doubts = 0;
    channel->proven = true;
    return true;
}

static void note_failure(TlsChannel *channel)
{
    if (channel->proven)
        counters_raise(channel->front->counters, COUNT_TLS_BAD_TAG, 1);
    else if (++channel->doubts == MAX_DOUBTS)
        channel_abandon(channel, COUNT_TLS_WRONG_KEY);
}

/* Leaves a record to the back. The side follows the key updates that have been found there. */
static void pass_on(TlsChannel *channel, Direction side, ItemKind kind, Bytes record)
{
    ChannelSide *own = &channel->sides[side];
    TrafficKey *former = own->keys[own->epoch];
    TrafficKey *key = own->keys[own->epoch] = traffic_key_ref(traffic_key_in_force(former, &own->sequence));
    traffic_key_unref(former);
    emit(channel, (Item){ kind, .side = side, .bytes = record, .key = key, .sequence = own->sequence++ });
}

/* The handshake's messages */

/* RFC 8446, section 4.1.3: a HelloRetryRequest has the SHA-256 of that name as its random. */
static bool asks_for_retry(const TlsHello *hello)
{
    return bytes_equal(hello->random,
                       BYTES("\xcf\x21\xad\x74\xe5\x9a\x61\x11\xbe\x1d\x8c\x02\x1e\x65\xb8\x91"
                             "\xc2\xa2\x11\x16\x7a\xbb\x8c\x5e\x07\x9e\x09\xe2\xc8\xa8\x33\x9c"));
}

static bool choose_suite(TlsChannel *channel, const TlsHello *hello)
{
    Cursor cipher = cursor_over(hello->ciphers);
    return suite_find((uint16_t)cursor_be(&cipher, 2), &channel->suite) &&
           hello->version == (channel->suite.is_tls13 ? TLS_1_3 : TLS_1_2) &&
           bytes_equal(hello->compressions, BYTES("\0"));
}

static void begin_tls13(TlsChannel *channel)
{
    enter(channel, TO_SERVER, channel->early_data == EARLY_NONE ? EPOCH_HANDSHAKE : EPOCH_EARLY);
    enter(channel, TO_CLIENT, EPOCH_HANDSHAKE);
    if (!may_wait(channel) && !key_of(channel, TO_CLIENT, EPOCH_HANDSHAKE))
        return;
    channel->sides[TO_SERVER].revealing = channel->sides[TO_CLIENT].revealing = true;
    reveal(channel, TO_CLIENT, SERVER_HELLO, BYTES(""));
}

static void read_server_hello(TlsChannel *channel, const TlsHello *hello)
{
    bool is_first = !channel->sides[TO_CLIENT].has_hello;
    if (asks_for_retry(hello)) {
        channel->early_data = channel->early_data == EARLY_NONE ? EARLY_NONE : EARLY_REFUSED;
        return;
    }
    channel->sides[TO_CLIENT].has_hello = true;
    if (!choose_suite(channel, hello) || (channel->suite.is_tls13 && !is_first))
        channel_abandon(channel, COUNT_TLS_UNSUPPORTED);
    else if (channel->suite.is_tls13)
        begin_tls13(channel);
}

/* One that comes later starts a renegotiation, whose keys count from each side's next ChangeCipherSpec. */
static void read_hello(TlsChannel *channel, Direction side, Bytes body)
{
    TlsHello hello = { 0 };
    hello_read(&hello, side, body);
    if (hello.random.length != RANDOM_SIZE) {
        channel_abandon(channel, COUNT_TLS_MALFORMED);
        return;
    }
    memcpy(channel->randoms.of[side], hello.random.at, RANDOM_SIZE);
    if (side == TO_CLIENT) {
        read_server_hello(channel, &hello);
    } else {
        channel->sides[TO_SERVER].has_hello = true;
        channel->early_data = hello.early_data ? EARLY_OFFERED : EARLY_NONE;
    }
}

static bool has_extension(Bytes body, unsigned wanted)
{
    Cursor message = cursor_over(body);
    for (Cursor list = cursor_over(cursor_counted(&message, 2)); list.left > 0; cursor_counted(&list, 2))
        if (cursor_be(&list, 2) == wanted)
            return true;
    return false;
}

static void read_tls13_message(TlsChannel *channel, Direction side, uint8_t type, Bytes body)
{
    if (type == ENCRYPTED_EXTENSIONS && side == TO_CLIENT && channel->early_data == EARLY_OFFERED)
        channel->early_data = has_extension(body, EXTENSION_EARLY_DATA) ? EARLY_ACCEPTED : EARLY_REFUSED;
    else if (type == END_OF_EARLY_DATA && channel->sides[side].epoch == EPOCH_EARLY)
        enter(channel, side, EPOCH_HANDSHAKE);
    else if (type == FINISHED)
        enter(channel, side, EPOCH_DATA);
    else if (type != SERVER_HELLO)
        reveal(channel, side, type, body);
}

/* Returns how many of the bytes belong to whole messages. */
static size_t read_whole_messages(TlsChannel *channel, Direction side, Bytes bytes)
{
    size_t used = 0;
    for (Cursor cursor = cursor_over(bytes); !channel_is_lost(channel, side);
         used = bytes.length - cursor.left) {
        uint8_t type = cursor_u8(&cursor);
        Bytes body = cursor_counted(&cursor, 3);
        if (cursor.overrun)
            break;
        if (channel->suite.is_tls13)
            read_tls13_message(channel, side, type, body);
        else if (type == (side == TO_SERVER ? CLIENT_HELLO : SERVER_HELLO))
            read_hello(channel, side, body);
    }
    return used;
}

static void read_messages(TlsChannel *channel, Direction side, Bytes fragment)
{
    Store *held = &channel->sides[side].message;
    Pool *pool = channel->front->pool;
    if (held->length == 0)
        fragment = bytes_after(fragment, read_whole_messages(channel, side, fragment));
    if (!store_append(held, pool, fragment))
        channel_lose(channel, side, COUNT_TLS_MEMCAP);
    if (held->length > 0)
        store_drop(held, read_whole_messages(channel, side, store_bytes(held)));
    if (held->length > LONGEST_MESSAGE)
        channel_lose(channel, side, COUNT_TLS_MALFORMED);
    if (held->length == 0 || channel_is_lost(channel, side))
        store_clear(held, pool);
}

/* TLS 1.2 */

static Uptake change_cipher(TlsChannel *channel, Direction side)
{
    TrafficKey *key = make_key(channel, side, EPOCH_DATA);
    if (key) {
        traffic_key_unref(channel->sides[side].keys[EPOCH_DATA]);
        channel->sides[side].keys[EPOCH_DATA] = key;
        enter(channel, side, EPOCH_DATA);
    } else if (may_wait(channel) && !channel_is_lost(channel, side)) {
        return RECORD_AWAITS_KEY;
    } else {
        channel_lose(channel, side, COUNT_TLS_NO_KEY);
    }
    return RECORD_TAKEN;
}

static void take_sealed_tls12(TlsChannel *channel, Direction side, Bytes record)
{
    ChannelSide *own = &channel->sides[side];
    TrafficKey *key = own->keys[EPOCH_DATA];
    bool is_data = record_header(record).type == APPLICATION_DATA;
    if (is_data && (channel->proven || try_key(channel, key, own->sequence, record)))
        pass_on(channel, side, ITEM_RECORD, record);
    else if (!try_key(channel, key, own->sequence++, record))
        note_failure(channel);
    else if (record_header(record).type == HANDSHAKE)
        read_messages(channel, side, traffic_key_content(key, record, channel->front->text).bytes);
}

static Uptake take_tls12(TlsChannel *channel, Direction side, Bytes record)
{
    uint8_t type = record_header(record).type;
    if (type == CHANGE_CIPHER_SPEC)
        return channel->sides[TO_CLIENT].has_hello ? change_cipher(channel, side) : RECORD_TAKEN;
    if (channel->sides[side].epoch == EPOCH_DATA)
        take_sealed_tls12(channel, side, record);
    else if (type == HANDSHAKE)
        read_messages(channel, side, bytes_after(record, RECORD_HEADER_SIZE));
    else if (type == APPLICATION_DATA)
        channel_lose(channel, side, COUNT_TLS_MALFORMED);
    return RECORD_TAKEN;
}

/* TLS 1.3 */

static void take_opened(TlsChannel *channel, Direction side, Bytes record)
{
    ChannelSide *own = &channel->sides[side];
    RecordContent content = traffic_key_content(own->keys[own->epoch], record, channel->front->text);
    if (own->epoch == EPOCH_DATA || (own->epoch == EPOCH_EARLY && content.type == APPLICATION_DATA)) {
        pass_on(channel, side, ITEM_RECORD, record);
        return;
    }
    own->sequence++;
    if (content.type == HANDSHAKE)
        read_messages(channel, side, content.bytes);
}

/* The message that ends an epoch may be damaged, or lack its key, so the later epochs' keys are tried too. */
static bool open_in_any_epoch(TlsChannel *channel, Direction side, Bytes record)
{
    ChannelSide *own = &channel->sides[side];
    for (Epoch epoch = own->epoch; epoch <= EPOCH_DATA; epoch++) {
        if (!try_key(channel, key_of(channel, side, epoch), epoch == own->epoch ? own->sequence : 0, record))
            continue;
        /* The server never saw refused data, so it is not to be read as the start of what follows. */
        if (epoch != own->epoch && own->epoch == EPOCH_EARLY && own->sequence > 0 &&
            channel->early_data == EARLY_REFUSED)
            channel_signal(channel, side, ITEM_RESTART);
        if (epoch != own->epoch)
            enter(channel, side, epoch);
        take_opened(channel, side, record);
        return true;
    }
    return false;
}

/* Why a record of the side's present epoch did not open. */
static void explain_failure(TlsChannel *channel, Direction side)
{
    ChannelSide *own = &channel->sides[side];
    own->sequence++;
    if (own->epoch == EPOCH_EARLY && channel->early_data == EARLY_REFUSED && own->keys[EPOCH_HANDSHAKE] &&
        channel->proven) /* it may be under another suite */
        counters_raise(channel->front->counters, COUNT_TLS_EARLY_REFUSED, 1);
    else if (own->keys[own->epoch])
        note_failure(channel);
    else if (own->epoch == EPOCH_EARLY && own->keys[EPOCH_HANDSHAKE])
        channel_count(channel, COUNT_TLS_NO_KEY);
    else if (!own->keys[EPOCH_DATA] || own->sequence == MAX_DOUBTS)
        channel_lose(channel, side, COUNT_TLS_NO_KEY);
}

static Uptake take_tls13(TlsChannel *channel, Direction side, Bytes record)
{
    ChannelSide *own = &channel->sides[side];
    if (record_header(record).type != APPLICATION_DATA)
        return RECORD_TAKEN;
    if (own->epoch == EPOCH_DATA && own->keys[EPOCH_DATA] && channel->proven) {
        pass_on(channel, side, ITEM_RECORD, record);
        return RECORD_TAKEN;
    }
    /* A log that has the early secret has it before the handshake's. */
    if (!key_of(channel, side, MAX(own->epoch, EPOCH_HANDSHAKE)) && may_wait(channel) &&
        !channel_is_lost(channel, side))
        return RECORD_AWAITS_KEY;
    if (!open_in_any_epoch(channel, side, record) && !channel_is_lost(channel, side))
        explain_failure(channel, side);
    return RECORD_TAKEN;
}

/* Whether a side's next record can be understood only after more of the other's. */
static bool awaits_peer(const TlsChannel *channel, Direction side)
{
    const ChannelSide *client = &channel->sides[TO_SERVER], *server = &channel->sides[TO_CLIENT];
    if (side == TO_CLIENT)
        return !client->has_hello;
    return client->has_hello &&
           (!server->has_hello || (channel->early_data == EARLY_OFFERED && server->epoch == EPOCH_HANDSHAKE));
}

Uptake channel_take(TlsChannel *channel, Direction side, Bytes record)
{
    if (awaits_peer(channel, side))
        return RECORD_AWAITS_PEER;
    return channel->suite.is_tls13 ? take_tls13(channel, side, record) : take_tls12(channel, side, record);
}

void channel_skip(TlsChannel *channel, Direction side, RecordHeader header)
{
    const ChannelSide *own = &channel->sides[side];
    if (header.type != APPLICATION_DATA || own->epoch != EPOCH_DATA || !key_of(channel, side, EPOCH_DATA)) {
        channel_lose(channel, side, COUNT_TLS_GAP);
        return;
    }
    channel_count(channel, COUNT_TLS_GAP);
    pass_on(channel, side, ITEM_LOST, (Bytes){ NULL, RECORD_HEADER_SIZE + header.length });
}
