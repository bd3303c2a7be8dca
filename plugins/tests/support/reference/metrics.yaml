# The sections of docs/reference/metrics.md. A row of `metrics` has the names, the kind of unit, and the meaning.
# test_reference.py holds them against the package's catalogue of names, and against what each reader gives.
- title: Every measurement
  text: >-
    The power metrics need a place with a [power meter](../power.md). The temperatures need a board with
    [thermal zones](../tuning-and-health.md).
  metrics:
    - [temperature.max, temperature, The hottest reading of any watched thermal zone]
    - ["temperature[ZONE].max", temperature, "The hottest reading of one zone, named by its type"]
    - ["power.mean, power.max", power, The board's mean power and its highest reading]
    - [energy, energy, The energy that the board used during the window]

- title: Comparisons and searches
  text: The result of a [comparison](../comparisons.md) or a [search](../searches.md) adds these to its workload's metrics.
  metrics:
    - [change(METRIC), ratio, "The candidate's figure over the base's, less one, as a 95 % interval"]
    - [search.highest, yours, The highest value that met the limits]
    - [search.cost, yours, The cost of the cheapest variant that met the limits]
    - [search.position, count, "The winner's position among the variants, from 1"]

- title: cyclictest and oslat
  workloads: [Cyclictest, Oslat]
  tools: [cyclictest, oslat]
  text: See [real-time workloads](../rt-tests.md). oslat gives each sample as the upper edge of its bucket.
  metrics:
    - [latency.*, time, "How late a thread woke, or how long oslat's loop was interrupted, over all threads"]
    - ["latency[N].*", time, The same for one thread or core]
    - ["jitter.max, jitter[N].max", time, "The worst departure from the schedule, pooled and for each thread"]
  invalid:
    - - cyclictest's shares and percentiles, without `-h` or `-v`
      - >-
        The log has no distribution. That is also so for a footer without its rows, and for `-v` samples that the
        summary contradicts.
      - "`-h`"
    - - "`latency.mean`, if the histogram contradicts it, as with oslat's `-W`"
      - The tool's own figure is wrong
      - A percentile

- title: signaltest and the pair tests
  workloads: [Signaltest, Sigwaittest, Svsematest, Ptsematest, Pmqtest]
  tools: [signaltest, sigwaittest, svsematest, ptsematest, pmqtest]
  text: See [real-time workloads](../rt-tests.md). The figures of signaltest are those of its thread 0.
  metrics:
    - ["latency.min, latency.mean, latency.max", time, "How long one thread took to wake another, over all pairs"]
    - ["latency[N].min, latency[N].mean, latency[N].max", time, The same for one pair]
    - ["latency.count, latency[N].count", count, The number of samples]
    - ["jitter.max, jitter[N].max", time, The largest latency less the smallest]
  invalid:
    - [Shares and percentiles, These tools keep no distribution, "`latency.max`"]
    - ["signaltest's `latency[N]` beyond 0", Those threads' figures include the sleeps of thread 0, "`latency.max`"]

- title: rtla timerlat
  workloads: [Timerlat]
  tools: [rtla]
  text: See [real-time workloads](../rt-tests.md).
  metrics:
    - [latency.*, time, "How late the timer's thread woke, over all CPUs"]
    - ["latency[N].*", time, The same for one CPU]
    - [jitter.max, time, The worst departure from the schedule]
    - [irq.latency.*, time, How late the timer's interrupt was handled]
    - [user.latency.*, time, How late the thread returned to user space. It needs rtla's `-u`.]
  invalid:
    - [Shares and percentiles of `rtla timerlat top`, The log has no distribution, "`rtla timerlat hist`"]

- title: Interrupt latency
  workloads: [InterruptLatency]
  text: See [interrupt latency](../interrupt-latency.md).
  metrics:
    - [latency.*, time, From the generator's edge to the board's answer]
    - [jitter.max, time, The largest latency less the smallest]

- title: Boot time
  workloads: [Boot]
  text: >-
    See [boot time](../boot-time.md). Each time counts from power-on, and is that of the slowest boot. Add `.min`,
    `.mean` or `.max` for the statistics over all boots.
  metrics:
    - [boot.loader, time, Until the boot loader's first line on the console]
    - [boot.kernel, time, Until the kernel starts]
    - [boot.login, time, "Until the login prompt or, without a console, hilbench's first login"]
    - [boot.ready, time, Until your `ready` command has exited with 0]
    - ["boot[N].loader, boot[N].kernel, boot[N].login, boot[N].ready", time, The same for one boot]
    - [boot.count, count, The number of boots]

- title: Your own program
  workloads: [Program]
  tools: [google-benchmark]
  text: >-
    The metrics have the names that [your program](../programs.md) prints, or that you give to `board.record`.
  metrics:
    - ["benchmark[NAME].real_time, benchmark[NAME].cpu_time", time, Google Benchmark's times for one iteration]
    - ["benchmark[NAME].iterations", count, How often the benchmark ran]
    - ["benchmark[NAME].COUNTER", yours, "Each of its counters, such as `items_per_second`"]
    - [NAME.*, yours, A list of samples]
    - [NAME, yours, A single figure]

- title: Process cost
  workloads: [ProcessCost]
  text: See [process cost](../process-cost.md). With perf on the board, there are also [perf's events](#perf-stat).
  metrics:
    - [cpu, ratio, "The CPU time of all the processes, in percent of one core"]
    - [rss.max, size, The sum of the processes' peak resident memory]
    - [rss.growth, data rate, "The trend in resident memory, as in `5 MiB/h`"]
    - ["process[NAME].cpu, thread[NAME].cpu", ratio, The CPU time of one process or thread]
    - ["process[NAME].rss.max", size, The peak resident memory of one process]
    - ["process[NAME].rss.growth", data rate, The trend in memory of one process]
    - ["faults.minor, faults.major", count, Page faults within the window]
    - ["switches.voluntary, switches.forced", count, Context switches within the window]
    - ["threads, processes", count, The most that were seen at one time]

- title: perf stat
  tools: [perf]
  text: An event's name is written in lower case, with `_` for `-`.
  metrics:
    - [cpu, ratio, "CPU time, in percent of one core"]
    - [elapsed, time, How long perf counted]
    - ["perf.task_clock, perf.cpu_clock", time, The CPU time that perf counted]
    - ["perf.duration_time, perf.user_time, perf.system_time", time, perf's own events for time]
    - [perf.EVENT, count, "Any other event, such as `perf.context_switches` or `perf.cpu_core.cycles`"]
  invalid:
    - ["An event that is `<not supported>` or `<not counted>`", That does not mean 0, ""]
    - - An event with `:u`
      - It leaves the kernel out, so switches and migrations always read 0
      - "`perf.cycles.user`, or run perf as root"
    - ["`cpu`, with `-a`", Idle time counts too, mpstat]

- title: iperf3
  workloads: [Iperf3]
  tools: [iperf3]
  text: See [network](../network.md). The workload uses TCP, and also gives the [load of each core](#mpstat-and-sar).
  metrics:
    - [throughput, data rate, The rate at the receivers together]
    - ["throughput[N]", data rate, The rate of one receiver or stream]
    - [throughput.slowest, data rate, The rate of the slowest receiver. Only the workload gives it.]
    - [throughput.sent, data rate, The rate at the sender]
    - [retransmits, count, TCP segments that were sent again]
    - [retransmits.share, ratio, The same as a share of all segments. Only the workload gives it.]
    - [cpu, ratio, "iperf3's CPU time, in percent of one core. A saved log must be JSON."]
    - [elapsed, time, The length of the transfer]
    - ["packets, lost", count, "UDP: datagrams sent, and datagrams lost"]
    - [lost.share, ratio, "UDP: the share of the datagrams that was lost"]
    - [rate, frequency, "UDP: datagrams that arrived each second"]
    - [udp.jitter, time, "UDP: iperf3's own figure for jitter"]
    - ["reverse.throughput, reverse.throughput[N], reverse.throughput.sent", data rate, "TCP with `--bidir`: the other direction"]
    - [reverse.retransmits, count, "TCP with `--bidir`: segments sent again in the other direction"]
  invalid:
    - ["`lost`, for TCP", TCP sends again what it loses, "`retransmits`"]
    - - "`lost`, if over 2 % of the datagrams, or 0.2 s of them, were sent after the last that arrived"
      - The receiver counts only gaps
      - "`rate`"

- title: ping
  workloads: [Ping]
  tools: [ping]
  text: See [network](../network.md).
  metrics:
    - ["latency.*, latency[0].*", time, The round trip]
    - [jitter.max, time, The longest round trip less the shortest]
    - ["sent, received, lost", count, "Requests sent, answered and not answered"]
    - [lost.share, ratio, The share of the requests that was not answered]
    - [duplicates, count, Replies that came more than once]
    - [errors, count, ICMP errors. Only iputils gives it.]
    - [elapsed, time, The length of the run. Only iputils gives it.]
  invalid:
    - ["Shares and percentiles, without a line for every reply", The log has no distribution, Leave out `-q` and `-f`]
    - ["A time within 1 ms of the limit, from toybox", toybox prints whole milliseconds, Another ping]

- title: mpstat and sar
  tools: [mpstat, sar]
  text: >-
    `STATE` is `user`, `nice`, `system`, `iowait`, `irq`, `softirq`, `steal`, `idle` or `busy`. Only sar gives the
    TCP metrics.
  metrics:
    - ["core[N].STATE", ratio, The share of one core's time in that state]
    - ["core.busy.max, core.softirq.max", ratio, The share on the core where it is highest]
    - [core.STATE, ratio, The mean of all cores]
    - [tcp.COLUMN, frequency, "A column of `sar -n TCP,ETCP`, such as `tcp.oseg` or `tcp.retrans`"]
    - [retransmits.share, ratio, The segments that were sent again over those that were sent]
  invalid:
    - ["`core.busy.max`, without `-P ALL`", The mean hides a saturated core, "`-P ALL`"]

- title: fio
  workloads: [Fio]
  tools: [fio]
  text: See [disk latency](../disk.md).
  metrics:
    - [latency.*, time, From a request's submission to its completion]
    - ["latency[N].*", time, "The same for one series of samples"]
    - [jitter.max, time, The largest latency less the smallest]
    - [iops, frequency, Requests each second]
    - [throughput, data rate, Data each second]
    - ["read.latency.*, write.latency.*, trim.latency.*, job[NAME].latency.*", time, "The latency of one direction, or of one of several jobs"]
    - ["read.iops, write.iops, trim.iops, job[NAME].iops", frequency, The same for requests each second]
    - ["read.throughput, write.throughput, trim.throughput, job[NAME].throughput", data rate, The same for data each second]
    - [clat.*, time, "The completion alone, without the submission"]
    - [sync.latency.*, time, Each `fsync`]
    - [elapsed, time, The length of the run]
  invalid:
    - ["`iops` and `throughput` over several groups", The groups may not have run together, "`job[NAME].iops`"]
    - - Shares and percentiles of `latency`, if the submission takes over a quarter of the mean
      - fio's own percentiles leave the submission out
      - "`--lat_percentiles=1`, or `clat.p99`"

- title: ROS probes
  workloads: [Probe, Ros1Probe]
  text: See [ROS 2](../ros2.md).
  metrics:
    - [latency.*, time, From just before publishing until the subscriber has the message]
    - ["latency[N].*", time, The same for one subscriber]
    - [jitter.max, time, The largest latency less the smallest]
    - ["sent, missed", count, "Messages published, and periods that a late publisher skipped"]
    - [lost, count, "Messages that did not arrive, over all subscribers"]
    - [lost.share, ratio, The same as a share]
    - [rate, frequency, Messages each second at the subscriber that received least]
    - [throughput, data rate, Data each second at that subscriber]
    - [cpu, ratio, "The CPU time of the probe's processes, in percent of one core"]
    - [rss.max, size, Their peak resident memory]
    - ["threads, process[NAME].threads", count, "`Probe`: their threads"]
    - ["process[NAME].cpu", ratio, "`Probe`: the CPU time of one process, such as `publisher`"]
    - ["process[NAME].rss.max", size, "`Probe`: the peak resident memory of one process"]
    - [out_of_order, count, "`Probe`: messages that came late or twice"]
    - [zero_copy.share, ratio, "`Probe`: the messages that are proven not to have been copied"]
    - [network.sent, size, "`Probe`: what the board's interfaces sent during the window"]

- title: Your ROS 2 nodes
  workloads: [Nodes]
  text: >-
    See [your own nodes](../ros2-nodes.md). `Nodes` also gives the metrics of [process cost](#process-cost), by each
    node's name or executable.
  metrics:
    - ["topic[/TOPIC].latency.*, latency[/TOPIC].*", time, From the header stamp until the observer has the message]
    - ["topic[/TOPIC].rate", frequency, Messages each second]
    - ["topic[/TOPIC].throughput", data rate, Data each second]
    - ["topic[/TOPIC].lost", count, "Messages that were lost, with those that the nodes' subscriptions dropped"]
    - ["topic[/TOPIC].period.min, topic[/TOPIC].period.max", time, The shortest and the longest gap between messages]
    - ["topic[/TOPIC].jitter.max", time, "The worst departure from `period`, or from the mean period"]
    - ["topic[/TOPIC].missed_deadlines", count, How often the topic's `deadline` passed without a message]
    - ["topic[/TOPIC].first_message", time, From the start of the first node until the topic's first message]
    - ["latency.*, jitter.max, first_message", time, The same over all watched topics]
    - ["latency[N].*, jitter[N].max", time, The same for watched topic N]
    - ["lost, missed_deadlines", count, The sum over all watched topics]
    - [throughput, data rate, The sum over all watched topics]
    - [rate, frequency, "The rate, if only one topic is watched"]
    - [parameters.undeclared, count, Given parameters that the nodes never declared]
    - [observer.cpu, ratio, "The CPU time of hilbench's observer, which is not part of `cpu`"]
    - [observer.rss.max, size, The observer's peak resident memory]

- title: Paths through your ROS 2 nodes
  workloads: [Nodes]
  text: These metrics come from the tracer. See [paths through your nodes](../ros2-paths.md).
  metrics:
    - ["path[NAME].latency.*", time, From publishing on the path's first topic to publishing the result on its last]
    - ["path[NAME].sent", count, Messages on the first topic]
    - ["path[NAME].dropped", count, Those messages that led to no message on the last topic]
    - ["path[NAME].dropped.share", ratio, The same as a share]
    - ["path[NAME].hop[/TOPIC].latency.*", time, From publishing on this topic to publishing on the next]
    - ["path[NAME].hop[/TOPIC].transport.*", time, The part until the message reached the subscription's queue]
    - ["path[NAME].hop[/TOPIC].waiting.*", time, The part from there until the callback began]
    - ["path[NAME].hop[/TOPIC].processing.*", time, The part from there until the node published]
    - ["path[NAME].hop[/TOPIC].delivery.*", time, Transport and waiting together. Cyclone DDS gives only this sum.]
    - ["path[NAME].hop[/TOPIC].dropped", count, The path's messages that ended at this hop]
    - ["node[NAME].callback.*", time, How long the node's subscription and timer callbacks ran]
    - ["node[NAME].subscription[/TOPIC].dropped", count, Messages that the node never took]
    - ["node[NAME].subscription[/TOPIC].dropped.share", ratio, The same as a share]
    - ["service[/NAME].round_trip.*", time, From a traced client's request until it takes the response]
    - ["service[/NAME].unanswered", count, Calls that got no response]
    - ["topic[/TOPIC].zero_copy.share", ratio, The messages that are proven not to have been copied]
    - [tracer.cpu, ratio, "The CPU time of the process that collects the events, which is not part of `cpu`"]
    - [tracer.rss.max, size, That process's peak resident memory]
    - [tracer.events, count, Events in the window]

- title: ROS 2 bags
  text: A `Bag` adds the player's metrics, and a `Recorder` adds the recorder's. See [bags](../ros2-bags.md).
  metrics:
    - ["player.sent, topic[/TOPIC].played", count, "Messages that were published in the window, in all and on one topic"]
    - [player.lateness.*, time, How long after its time each message was published]
    - ["player.cpu, recorder.cpu", ratio, "Their CPU time, which is not part of `cpu`"]
    - ["player.rss.max, recorder.rss.max", size, Their peak resident memory]
    - [recorder.rate, frequency, Messages recorded each second]
    - [recorder.throughput, data rate, Data recorded each second]

- title: The example pipeline and rclpy executors
  workloads: [Pipeline, RclpyExecutor]
  text: See [ROS 2 nodes and experiments](../ros2-nodes.md). Both also give the metrics of [process cost](#process-cost).
  metrics:
    - [latency.*, time, "From the camera's stamp to the control node, or from a talker to its listener"]
    - [jitter.max, time, The largest latency less the smallest]
    - [rate.share, ratio, The rate that was reached over the rate that was asked for. `Pipeline` gives its slowest topic's.]
    - ["topic[NAME].rate", frequency, "`Pipeline`: the rate of one topic, such as `imu`"]
    - [rate, frequency, "`RclpyExecutor`: messages each second"]
    - [lost, count, "`RclpyExecutor`: messages that did not arrive"]

- title: performance_test
  workloads: [PerfTest]
  tools: [perf_test]
  text: See [ROS 2 nodes and experiments](../ros2-nodes.md).
  metrics:
    - ["latency.min, latency.mean, latency.max", time, From publishing to receiving]
    - ["latency[0].min, latency[0].mean, latency[0].max", time, The same]
    - ["latency.count, latency[0].count", count, The number of samples]
    - [jitter.max, time, The largest latency less the smallest]
    - [rate, frequency, Messages received each second]
    - [throughput, data rate, Data received each second]
    - [lost, count, "Messages lost, which the log gives only as a range"]
    - [lost.at_least, count, The lower end of that range]
    - [cpu, ratio, "CPU time, in percent of one core"]
    - ["cpu.time.user, cpu.time.system", time, CPU time in user space and in the kernel]
    - [rss.max, size, Peak resident memory]
    - ["faults.minor, faults.major", count, Page faults]
    - ["switches.voluntary, switches.forced", count, Context switches]
    - [zero_copy.share, ratio, "The workload with `transport=\"loaned\"`: messages that are proven not to have been copied"]
  invalid:
    - [Shares and percentiles, The tool keeps no distribution, "`latency.max`"]
    - - "`lost`, near the losses that the log shows"
      - >-
        Each second's losses are cut down to a whole rate, so one loss reads 0. `lost == 0` fails on a log that shows
        any loss, and is invalid on a log that shows none.
      - "`lost.at_least == 0`, which catches losses of two a second or more"
    - - Latency and rates in a copy from the screen
      - They are shown, but they cover only the last second
      - "`--logfile`"

- title: ros2 topic hz
  tools: [ros2]
  text: >-
    `ros2cli.topic_rate` gives these too. With several topics, the names have an index, and a note says which topic
    each index is.
  metrics:
    - ["rate, rate[N]", frequency, The mean rate in the tool's last report]
    - ["period.min, period.max, period[N].min, period[N].max", time, The shortest and the longest gap between messages]
    - ["period.stddev, period[N].stddev", time, The standard deviation of the gaps]
    - ["window, window[N]", count, The number of messages that the last report covers]

- title: Launch tests
  workloads: [LaunchTest]
  text: The `launch_test` fixture checks `cases.failed == 0` for you.
  metrics:
    - ["cases.passed, cases.failed, cases.error, cases.skipped", count, The number of cases with that outcome]
