obj-m := spikes.o
