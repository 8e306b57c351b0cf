"""A run's life: its queue, lease, limits, handoffs and schedules."""
