#include "node/control/json_digest.h"

#include "proto/messages.h"

json_t *json_hash(const Hash *hash)
{
    return hash_is_set(hash) ? json_string(hash_text(hash).text) : json_null();
}

json_t *json_key(const PublicKey *key)
{
    Hash same;
    memcpy(&same, key, sizeof same);
    return json_hash(&same);
}
