// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasnoop --help, and --version */
#include "cli/commands.h"
#include "cli/run.h"

static const char help[] =
	"Show which process, queue pair and container moves which RDMA traffic.\n"
	"\n"
	"Usage:\n"
	"  rdmasnoop [OPTIONS] [INTERVAL [COUNT]]  traffic, every INTERVAL seconds (1)\n"
	"  rdmasnoop hist [OPTIONS] [SECONDS]      request sizes, printed at the end\n"
	"  rdmasnoop events [OPTIONS] [SECONDS]    set-up steps and failures, with hints\n"
	"  rdmasnoop qps [OPTIONS]                 the QPs that exist now; needs no root\n"
	"  rdmasnoop serve [OPTIONS] [INTERVAL]    Prometheus metrics, at /metrics\n"
	"  rdmasnoop doctor [OPTIONS]              what can be seen here, and the fixes\n"
	"\n"
	"What to watch:\n"
	"  -p, --pid PID[,PID]      these processes; ends when they all have\n"
	"      --children           with -p: their descendants too, present and future\n"
	"      --comm NAME          processes or kernel users of this name, now or later\n"
	"  -c, --container NAME|ID  a container's processes, now or later\n"
	"      --pod [NS/]NAME      a Kubernetes pod's, in any namespace or in that one\n"
	"      --job ID[.STEP]      a Slurm job's, or one step's\n"
	"      --cgroup PATH        those in this cgroup or below it\n"
	"  -d, --device DEV[/PORT]  one device or port\n"
	"      --state STATE        for qps: only those in this state, such as RTS\n"
	"      --failed             for events: only failures\n"
	"\n"
	"Output:\n"
	"      --view VIEW          traffic (default); control: QPs, MRs and calls;\n"
	"                           stalls: outstanding requests, longest stuck first\n"
	"      --of MEASURE         for hist: size (default), mr-size or reg-latency\n"
	"      --by KEY[,KEY]       a row for each qp, process, container, pod, job,\n"
	"                           user, peer or device (default: process; qp for qps,\n"
	"                           stalls and -p; container,pod,job for serve)\n"
	"      --sort COLUMN        by this heading (default: bytes, highest first)\n"
	"      --max-events N       for events: fold an owner's like events past N a\n"
	"                           second, and failures past N/10 (default: 500)\n"
	"  -a, --all                show idle rows in the table too\n"
	"      --format FORMAT      text, json (an object a line) or csv\n"
	"  -j, --json, --csv        short for those\n"
	"\n"
	"For serve:\n"
	"      --listen HOST:PORT   default: 127.0.0.1:9877; :9877 is every address\n"
	"      --expire SECONDS     drop an owner's series this long after it ends (300)\n"
	"      --max-owners N       sum any more than this into one (default: 500)\n"
	"\n"
	"Tracing:\n"
	"      --host-root DIR      in a container: where the host's files are mounted\n"
	"      --duration SECONDS   stop after this long\n"
	"      --ready-file PATH    create this file once tracing has begun\n"
	"      --source SOURCE      auto: read mlx5's queues; probe others on a budget\n"
	"                           probe: count every post, whatever it costs\n"
	"                           ring: read mlx5's queues, and probe nothing\n"
	"      --overhead PERCENT   that budget, of one CPU for each process (default: 1)\n"
	"      --no-return-probes   use no uretprobes; refused posts are then counted too\n"
	"      --max-qps N          make room for this many QPs (default: 16384)\n"
	"      --max-queries N      query at most N QPs a second (default: 200)\n"
	"  -v, --verbose            say what is loaded and probed, and why it fails\n"
	"  -h, --help, -V, --version\n"
	"\n"
	"Examples:\n"
	"  sudo rdmasnoop                       every process on this host\n"
	"  sudo rdmasnoop -p 4121               each QP of one process\n"
	"  sudo rdmasnoop -p 4100 --children    a launcher's workers\n"
	"  sudo rdmasnoop --by container 5      each container, every 5 seconds\n"
	"  sudo rdmasnoop --job 42              each rank of a Slurm job\n"
	"  sudo rdmasnoop serve --listen :9877  metrics for each pod, container and job\n"
	"  sudo rdmasnoop hist -p 4121 10       request sizes over 10 seconds\n"
	"  sudo rdmasnoop events --failed       why RDMA fails, as it happens\n"
	"  sudo rdmasnoop --view control        who churns MRs and QPs\n"
	"  sudo rdmasnoop --view stalls 5 1     which QPs a hung job waits on\n"
	"  sudo rdmasnoop doctor -p 4121        why a process shows nothing\n"
	"  sudo rdmasnoop -j -d mlx5_0/1 1 60   a minute of JSON for one port\n"
	"  rdmasnoop qps --state RTS            who is connected\n";

int command_help(const struct options *options, struct view *view)
{
	(void)options;
	fputs(help, view->out);
	return run_flush(view);
}

int command_version(const struct options *options, struct view *view)
{
	(void)options;
	fputs("rdmasnoop " VERSION "\n", view->out);
	return run_flush(view);
}
