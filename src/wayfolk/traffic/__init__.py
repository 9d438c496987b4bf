"""Traffic on the streets: what each link carries, the routes that drivers settle on, and the delays."""
