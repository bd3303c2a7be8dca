// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Keeps CPU 1 of the QEMU machine busy in a chosen context, for benchmarks/spike_causes.py:
 *
 *     echo "irq 300" >/sys/module/spikes/parameters/busy
 *
 * The interrupts are real ones of the GIC, taken from virtio slots that no driver uses.
 */
#include <linux/interrupt.h>
#include <linux/module.h>
#include <linux/of_irq.h>
#include <linux/timekeeping.h>
#include <uapi/linux/sched/types.h>

#define CPU 1

static unsigned int milliseconds;

static void spin(void)
{
	u64 end = ktime_get_mono_fast_ns() + (u64)milliseconds * NSEC_PER_MSEC;

	while (ktime_get_mono_fast_ns() < end)
		barrier();
}

static void spin_in_tasklet(struct tasklet_struct *unused)
{
	spin();
}

static DECLARE_TASKLET(tasklet, spin_in_tasklet);

static irqreturn_t spin_in_handler(int irq, void *unused)
{
	spin();
	return IRQ_HANDLED;
}

static irqreturn_t defer_to_tasklet(int irq, void *unused)
{
	tasklet_schedule(&tasklet);
	return IRQ_HANDLED;
}

/* PREEMPT_RT moves the last two handlers into threads. */
static struct source {
	const char *kind, *device;
	irq_handler_t handler;
	unsigned long flags;
	int irq;
} sources[] = {
	{ "irq", "slow-hard", spin_in_handler, IRQF_NO_THREAD },
	{ "irq-thread", "slow", spin_in_handler, 0 },
	{ "softirq", "defers", defer_to_tasklet, 0 },
};

/* For "fifo PRIORITY": the machine has no chrt. */
static int make_writer_real_time(unsigned int priority)
{
	struct sched_attr attr = { .sched_policy = SCHED_FIFO, .sched_priority = priority };

	return sched_setattr_nocheck(current, &attr);
}

static int keep_busy(const char *text, const struct kernel_param *unused)
{
	char kind[16];
	unsigned int number;
	int i;

	if (sscanf(text, "%15s %u", kind, &number) != 2)
		return -EINVAL;
	if (!strcmp(kind, "fifo"))
		return make_writer_real_time(number);
	milliseconds = number;
	for (i = 0; i < ARRAY_SIZE(sources); i++)
		if (!strcmp(kind, sources[i].kind))
			return irq_set_irqchip_state(sources[i].irq, IRQCHIP_STATE_PENDING, true);
	/* These run in the writer, on its CPU. */
	if (!strcmp(kind, "irqs-off")) {
		local_irq_disable();
		spin();
		local_irq_enable();
	} else if (!strcmp(kind, "preempt-off")) {
		preempt_disable();
		spin();
		preempt_enable();
	} else {
		return -EINVAL;
	}
	return 0;
}

static const struct kernel_param_ops busy_ops = { .set = keep_busy };
module_param_cb(busy, &busy_ops, NULL, 0200);

static int __init spikes_init(void)
{
	struct device_node *slot = NULL;
	struct source *source;

	for (source = sources; source < sources + ARRAY_SIZE(sources); source++) {
		int error;

		slot = of_find_compatible_node(slot, NULL, "virtio,mmio");
		if (!slot)
			return -ENODEV;
		source->irq = irq_of_parse_and_map(slot, 0);
		error = request_irq(source->irq, source->handler, source->flags, source->device, NULL) ?:
			irq_set_affinity(source->irq, cpumask_of(CPU));
		if (error)
			return error;
	}
	return 0;
}

module_init(spikes_init);
MODULE_LICENSE("Dual MIT/GPL");
MODULE_DESCRIPTION("Causes latency spikes of known kinds");
