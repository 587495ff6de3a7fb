/* What the commands say, and how they exit, when their GPU fails or never answers. */
#include <glib.h>

#include "tests/support/script.h"

#define PICKET "\"$PICKET_BUILD/tests/gpu/picket-stand-in\" -S good.rules --threads 1 "
#define SCAN PICKET "-r capture --engine gpu"

/* Each waits ten seconds for the GPU, so they run side by side. */
#define STALLED(name, flags)                                                                              \
    "CUDA_FAULT=stall " PICKET "--engine gpu --pidfile " name ".pid " flags " >" name ".log 2>&1 & " name \
    "=$!;"

/* clang-format off */
static const ScriptRow rows[] = {
    { "gpu-that-does-not-start", "CUDA_FAULT=cudaMalloc " SCAN, 1, "*error: no usable GPU: the stand-in failed\n" },
    { "gpu-that-fails", "CUDA_FAULT=kernels_launch " SCAN, 0, "*Stand-in 0 is no longer used*the stand-in failed*: 1 alert.*" },
    { "auto-tells-of-a-gpu-that-does-not-start", "mkdir in; CUDA_FAULT=cudaMalloc " PICKET "-r in --pcap-file-continuous --pidfile p.pid >log 2>&1 &"
      "await 'grep started log && grep \"GPU 0 is not used: the stand-in failed\" log'; kill $!; wait $!", 0, "" },
    { "gpu-that-never-answers", "mkdir in;"
      STALLED("scan", "-r capture -l scan") STALLED("watch", "-r in --pcap-file-continuous -l watch")
      STALLED("serve", "--unix-socket=$PWD/sock") STALLED("node", "--state state")
      "await 'grep started watch.log && grep started serve.log && grep started node.log';"
      "cp capture copy; mv copy in; ask sock pcap-file filename=capture output-dir=serve >/dev/null;"
      "picketctl --state state scan capture -S good.rules -l node >/dev/null 2>&1;"
      "await 'test -s watch/eve.json -a -s serve/eve.json'; kill $watch $serve $node; await '! ls ./*.pid';"
      "for pid in $scan $watch $serve $node; do wait $pid; echo $?; done;"
      "cat ./*/eve.json | wc -l; cat ./*.log | grep -c 'Stand-in 0 has stopped answering'", 0, "0\n0\n0\n0\n4\n4\n" },
};
/* clang-format on */

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    script_rows_add("gpu-commands", rows, G_N_ELEMENTS(rows));
    return g_test_run();
}
