/* `rules reload`, which reads the layer again. */
#include "node/control/json_digest.h"
#include "node/control/rules/rules.h"
#include "node/control/sensor/node_sensor.h"

static bool await_layer(Request *request, GError **error)
{
    const Node *node = request->node;
    if (library_is_catching_up(node->library))
        return request_wait(request, await_layer);
    library_step(node->library);
    const Hash *layer = &cluster_sighting(node->cluster, &node->self.key).heard->use.layer;
    request->result = json_pack("{so}", "layer", json_hash(layer));
    if (hash_is_set(layer))
        request_note(request, "This node's layer is %s.", hash_text(layer).text);
    else
        request_note(request, "This node has no layer.");
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    library_warn(node->library, warnings);
    for (guint i = 0; i < warnings->len; i++)
        request_note(request, "warning: %s", (const char *)warnings->pdata[i]);
    if (warnings->len > 0)
        g_set_error(error, PICKET_ERROR, ERROR_PARTIAL, "not all of the layer is in use");
    return warnings->len == 0;
}

static bool read_layer(Request *request, G_GNUC_UNUSED GError **error)
{
    request->data = layer_read(request->node->config);
    return true;
}

static bool take_layer(Request *request, G_GNUC_UNUSED GError **error)
{
    library_set_layer(request->node->library, g_steal_pointer(&request->data));
    return request_wait(request, await_layer);
}

bool serve_rules_reload(Request *request, GError **error)
{
    if (node_sensor_has_own_rules(request->node->node_sensor))
        return FAIL(error, "this node was started with -S, and so has no layer: SIGUSR2 reloads its rules");
    request->free_data = (GDestroyNotify)layer_free;
    return request_work(request, read_layer, take_layer);
}
