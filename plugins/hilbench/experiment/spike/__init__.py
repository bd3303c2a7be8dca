"""From a kernel trace that stopped at a spike to the spike's causes."""
