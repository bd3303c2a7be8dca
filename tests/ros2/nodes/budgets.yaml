# A virtual board shares the host's cores with whatever else runs there, so its limits leave a lot of room.

- test: test_efficiency_ladder
  fallback: true
  limits: [cpu < 200 %, latency.mean < 50 ms]
- test: test_efficiency_ladder
  where: {measurement: cyclone}
  fallback: true
  limits: [cpu < five-processes:cpu / 2, latency.mean < 10 ms]
- test: test_efficiency_ladder
  where: {virtual: true}
  limits: [cpu < 150 %, latency.mean < 2000 ms]
- test: test_efficiency_ladder
  where: {virtual: true, measurement: cyclone}
  limits: [cpu < five-processes:cpu, latency.mean < 2000 ms]

- test: test_cost_of_recording
  fallback: true
  limits: [cpu < 200 %, latency.mean < 50 ms]
- test: test_cost_of_recording
  where: {measurement: [small-topics, all-topics]}
  fallback: true
  limits: [cpu < 200 %, recorder.cpu < 100 %, latency.mean < 50 ms]
- test: test_cost_of_recording
  where: {virtual: true}
  limits: [cpu < 150 %, latency.mean < 2000 ms]
- test: test_cost_of_recording
  where: {virtual: true, measurement: [small-topics, all-topics]}
  limits: [cpu < 150 %, recorder.cpu < 150 %, latency.mean < 2000 ms]

# The RDK's manual has a mean of 4.546 ms for the copy and 0.195 ms for zero-copy.
- test: test_perf_test_zero_copy
  where: {measurement: copy}
  fallback: true
  limits: [latency.mean < 10 ms, rate > 95 Hz]
- test: test_perf_test_zero_copy
  where: {measurement: zero-copy}
  fallback: true
  limits: [latency.mean < 1 ms, latency.mean < copy:latency.mean / 5, rate > 95 Hz]
- test: test_perf_test_zero_copy
  where: {virtual: true, measurement: copy}
  limits: [latency.mean < 2000 ms, rate > 5 Hz]
# Waiting for a core can swamp the mean, but not the minimum.
- test: test_perf_test_zero_copy
  where: {virtual: true, measurement: zero-copy}
  limits: [latency.min < copy:latency.min / 2, rate > 5 Hz]

- test: test_rclpy_executors
  fallback: true
  limits: [cpu < 100 %, latency.mean < 20 ms, lost == 0]
- test: test_rclpy_executors
  where: {virtual: true}
  limits: [cpu < 150 %, latency.mean < 2000 ms]

- test: test_sensor_chain
  fallback: true
  limits: &chain
    - topic[/imu/filtered].rate > 95 Hz
    - topic[/imu/filtered].latency.mean < 10 ms
    - jitter.max < 40 ms
    - missed_deadlines == 0
    - process[filter].cpu < 50 %
    - process[filter].rss.max < 200 MiB
    - observer.cpu < 20 %
- test: test_sensor_chain
  where: {virtual: true}
  limits: &virtual_chain
    - topic[/imu/filtered].rate > 10 Hz
    - topic[/imu/filtered].latency.mean < 1000 ms
    - jitter.max < 1500 ms
    - missed_deadlines < 35
    - process[filter].cpu < 80 %
    - process[filter].rss.max < 300 MiB
    - observer.cpu < 30 %
- test: test_launched_chain
  fallback: true
  limits: *chain
- test: test_launched_chain
  where: {virtual: true}
  limits: *virtual_chain

- test: test_chain_by_ros2cli
  fallback: true
  limits: [rate > 90 Hz]
- test: test_chain_by_ros2cli
  where: {virtual: true}
  limits: [rate > 10 Hz]

# The nodes' delays come back within 1 ms, and their drops to the message: a window may end between two skips.
- test: test_sensor_to_wheels
  fallback: true
  limits:
    - path[drive].latency.mean < 35 ms
    - path[drive].hop[/imu/raw].processing.p50 >= 20 ms
    - path[drive].hop[/imu/raw].processing.p50 < 21 ms
    - path[drive].hop[/goal].processing.p50 >= 5 ms
    - path[drive].hop[/goal].processing.p50 < 6 ms
    - path[drive].dropped == path[drive].hop[/imu/raw].dropped
    - path[drive].dropped.share >= 24 %
    - path[drive].dropped.share <= 26 %
    - node[mapper].subscription[/imu/raw].dropped == 0
    - node[mapper].callback.max < 40 ms
- test: test_sensor_to_wheels
  where: {virtual: true}
  limits:
    - path[drive].latency.mean < 1000 ms
    - path[drive].hop[/imu/raw].processing.min >= 20 ms
    - path[drive].hop[/imu/raw].processing.min < 21 ms
    - path[drive].hop[/goal].processing.min >= 5 ms
    - path[drive].hop[/goal].processing.min < 6 ms
    - path[drive].dropped == path[drive].hop[/imu/raw].dropped
    - path[drive].dropped.share >= 24 %
    - path[drive].dropped.share <= 26 %
    - node[mapper].callback.max < 1000 ms
