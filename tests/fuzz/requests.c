/*
 * A node of its own for each input, which founds a cluster and is then asked things. Each part is one of
 * these:
 *
 *     C   a request on the control socket
 *     B   a bundle for the next of those
 *     D   a file for the next of those: the body of its frame. It holds a capture if it is to be one
 *     M   a member's request
 *     S   a request on the socket of `suricatasc`
 */
#include <signal.h>

#include "net/socket.h"
#include "node/command/requests.h"
#include "node/control/requests.h"
#include "node/daemon/daemon.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/site.h"
#include "tests/fuzz/targets.h"
#include "tests/support/folder.h"
#include "tests/support/rules.h"

#define RULE "alert ip any any -> any any (sid:1;)"

static struct {
    Config *config;
    Service *service;
    Node *node;
    Parts parts;
    GArray *files; /* of Input, which were sent */
} caller;

static void send_file(Link *link, Bytes body)
{
    g_autoptr(Traffic) traffic = sample_traffic();
    g_autoptr(GBytes) capture = traffic_pcap(traffic);
    bool is_capture = body.length > 0 && body.at[0] == DESCRIPTOR_CAPTURE;
    link_send_descriptor(link, 0, body,
                         inputs_add(caller.files, is_capture ? bytes_of_block(capture) : BYTES("")));
}

static void ask_as_suricatasc(Bytes body)
{
    json_auto_t *request = json_loadb((const char *)body.at, body.length, 0, NULL);
    g_autoptr(Backlog) backlog = backlog_new(caller.config, caller.service, NULL);
    Sequel sequel;
    json_auto_t *reply = request_answer(&(CommandTarget){ caller.config, NULL, backlog }, request, &sequel);
    g_assert_nonnull(reply);
}

/* Returns whether a reply will come. */
static bool ask(Link *link, uint8_t kind, Bytes body)
{
    if (kind == 'C') {
        link_send(link, FRAME_REQUEST, 0, body);
        return true;
    }
    if (kind == 'B')
        link_send(link, FRAME_BUNDLE, 0, body);
    else if (kind == 'D')
        send_file(link, body);
    else if (kind == 'M')
        requests_receive(caller.node->requests, &caller.node->self.key,
                         &(FrameHeader){ .type = FRAME_REQUEST }, body);
    else if (kind == 'S')
        ask_as_suricatasc(body);
    return false;
}

static void stop_node(void)
{
    caller.parts.rest.length = 0;
    parts_next(&caller.parts);
    raise(SIGTERM);
}

static void on_frame(Link *link, const FrameHeader *header, Bytes body, G_GNUC_UNUSED void *context)
{
    assert_json_lines(body);
    if (header->type != FRAME_REPLY)
        return;
    while (parts_next(&caller.parts))
        if (ask(link, caller.parts.kind, caller.parts.body))
            return;
    link_close(link, NULL);
    stop_node();
}

static void on_closed(G_GNUC_UNUSED Link *link, G_GNUC_UNUSED LinkEnd end, G_GNUC_UNUSED const char *reason,
                      G_GNUC_UNUSED void *context)
{
    stop_node();
}

static void on_started(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what,
                       G_GNUC_UNUSED void *context)
{
    static const LinkHandlers handlers = { .frame = on_frame, .closed = on_closed };
    int socket = socket_connect_local(caller.node->state_folder, NULL);
    ask(link_new_local(caller.node->loop, socket, &handlers, NULL), 'C', BYTES("{\"command\":\"init\"}"));
}

__typeof__(requests_new) __real_requests_new, __wrap_requests_new;

/* The linker puts this between the node and its requests, which gives the caller a place on the node's loop.
 */
Requests *__wrap_requests_new(Node *node, const RequestKind *local, const RequestKind *remote)
{
    caller.node = node;
    event_base_once(node->loop, -1, EV_TIMEOUT, on_started, NULL, NULL);
    return __real_requests_new(node, local, remote);
}

__typeof__(socket_connect) __wrap_socket_connect;

/* An input can name any address, in a token for one. So the node dials none. */
int __wrap_socket_connect(G_GNUC_UNUSED const char *address, G_GNUC_UNUSED unsigned timeout_ms,
                          G_GNUC_UNUSED int cancel_fd, GError **error)
{
    g_set_error_literal(error, PICKET_ERROR, ERROR_FAILED, "there is no network");
    return -1;
}

static void configure(void)
{
    static GArray *rules;
    rules = inputs_of(BYTES(RULE));
    caller.config = config_load(NULL, (const char *[]){ "cluster.name=a", NULL }, NULL);
    caller.config->engine = ENGINE_CPU;
    caller.config->scan = site_get()->settings;
    g_ptr_array_add(caller.config->rule_files, path_of(rules));
    caller.service = service_new(&caller.config->service, NULL);
    assert_messages_from_now();
}

void fuzz_requests(Bytes input)
{
    if (!caller.config)
        configure();
    g_autofree char *folder = g_dir_make_tmp("picket-fuzz-XXXXXX", NULL);
    caller.parts = (Parts){ input };
    caller.files = inputs_new();
    g_assert_true(daemon_run(folder, caller.config, caller.service, NULL, NULL));
    g_array_unref(caller.files);
    folder_remove(folder);
}

/* clang-format off */
#define ASK(command, arguments, options) "C{'command':'" command "','arguments':[" arguments "],'options':{" options "}}"
#define DIGITS "0123456789abcdef0123456789abcdef"

static const char *const stories[][8] = {
    { ASK("invite", "", "'role':'worker','ttl':'5m','uses':'2'"), ASK("revoke", "'00'", ""), ASK("prune", "'1h'", "") },
    { ASK("role", "'a','admin'", ""), ASK("status", "'a'", ""), ASK("leave", "", "'force':'yes'") },
    { "B", ASK("rules push", "'a'", "'only':'a'"), ASK("rules promote", "", ""), ASK("rules rollback", "'00'", ""),
      "B", ASK("rules diff", "'a'", "") },
    { ASK("rules suppress", "'1:1'", "'ip':'10.0.0.0/8,::1','on':'a','for':'1h','reason':'b'"),
      ASK("rules overrides", "", ""), ASK("rules enable", "'1'", "'on':'all'") },
    { "B", "Dra.pcap", "Dweve.json", ASK("scan", "'a'", "'checksums':'none'"),
      ASK("alerts", "", "'since':'2023-11-14T22:13:20','sid':'1','on':'a'") },
    { "Dweve.json", ASK("scan", "'a'", "'on':'a'") },
    { "M{'command':'errand','id':1,'size':9,'given':0,'parts':0,'taken':0,'cancel':false}",
      "M{'command':'recent-alerts','cursor':1,'since_us':1,'sid':1}",
      "M{'command':'replace-key','arguments':['" DIGITS DIGITS "']}" },
    { "S{'command':'conf-get','arguments':{'variable':'cluster.name'}}", "S{'command':'dump-counters'}",
      "S{'command':'pcap-file','arguments':{'filename':'.','output-dir':'a','continuous':true,'tenant':0}}" },
#define AS_STORY(id, name, ...) { ASK(name, "'a','b'", "") },
    COMMANDS(AS_STORY)
};
/* clang-format on */

void sow_requests(void)
{
    g_autoptr(Bundle) bundle = bundle_of_files((const char *[]){ "a.rules", RULE, NULL });
    Bytes encoded = bytes_of_block(bundle->encoded);
    for (size_t i = 0; i < G_N_ELEMENTS(stories); i++) {
        g_autoptr(GByteArray) seed = g_byte_array_new();
        for (const char *const *part = stories[i]; *part; part++) {
            g_autofree char *text = g_strdelimit(g_strdup(*part), "'", '"');
            seed_add_part(seed, bytes_of_text(text));
            if (**part == 'B')
                g_byte_array_append(seed, encoded.at, encoded.length);
        }
        seed_keep("requests", bytes_of_array(seed));
    }
}
